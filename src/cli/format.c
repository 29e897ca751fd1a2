// SPDX-License-Identifier: Apache-2.0
#include "cli/format.h"

#include <errno.h>

#include "tool/text.h"

enum { FORMAT_KEY, ANY_KEY };

struct etcd_txn *format_ask(struct arena *arena, const char *cluster)
{
	struct etcd_txn *txn = etcd_txn_new(arena);

	schema_ask_or_any(txn, cluster, schema_format_key(arena, cluster));
	return txn;
}

static const char *explain_absence(struct arena *arena, const char *cluster,
				   const struct etcd_result *any)
{
	if (!any->count)
		return arena_printf(
			arena, "etcd has no cluster \"%s\"; if it is new, run \"etlm init\" once",
			cluster);
	return arena_printf(arena,
			    "cluster \"%s\" has no format key, but keys such as %s are left; "
			    "unmount its volumes on every node before you delete them",
			    cluster, text_escape(arena, any->kvs->key, any->kvs->key_size));
}

struct format format_judge(struct arena *arena, const char *cluster,
			   const struct etcd_result *reads)
{
	const struct etcd_kv *kv = reads[FORMAT_KEY].kvs;
	struct format format = { 0 };
	int error;

	if (!reads[FORMAT_KEY].count)
		return (struct format){ .problem =
						explain_absence(arena, cluster, &reads[ANY_KEY]) };
	error = schema_parse_format(kv, &format.version, format.uuid);
	if (error == -EPROTONOSUPPORT)
		format.problem = arena_printf(arena,
					      "cluster \"%s\" has schema version %u and this etlm "
					      "reads up to %d; upgrade etlm",
					      cluster, format.version, SCHEMA_VERSION);
	else if (error)
		format.problem = arena_printf(arena, "etcd key %s is unreadable: \"%s\"", kv->key,
					      text_escape(arena, kv->value, kv->value_size));
	return format;
}

struct reading {
	struct format *format;
	struct arena *arena;
	const char *cluster;
};

static void reading_take_result(void *arg, const struct etcd_result *result)
{
	const struct reading *reading = arg;

	*reading->format = format_judge(reading->arena, reading->cluster, result->results);
}

int format_read(struct format *format, struct client *client, const char *cluster)
{
	return client_txn(client, format_ask(client->arena, cluster), reading_take_result,
			  &(struct reading){ format, client->arena, cluster });
}
