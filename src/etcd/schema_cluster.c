// SPDX-License-Identifier: Apache-2.0
/* The keys of the cluster and its nodes. */
#include <errno.h>
#include <inttypes.h>
#include <limits.h>

#include "base/log.h"
#include "etcd/scan.h"
#include "etcd/schema.h"

#define REMOVED " removed=yes"

bool schema_name_valid(const char *name)
{
	struct scan scan = { name, name + strlen(name), false };
	struct node_name copy;

	scan_name(&scan, copy.text, sizeof(copy.text));
	return scan_finished(&scan);
}

void schema_report(const struct etcd_kv *kv)
{
	log_line(LOG_ERROR,
		 "unreadable key; what it may cover waits until it is mended or deleted "
		 "key=%.200s value=%.200s",
		 kv->key, kv->value);
}

const char *schema_cluster_prefix(struct arena *arena, const char *cluster)
{
	return arena_printf(arena, "/etlm/%s/", cluster);
}

const char *schema_format_key(struct arena *arena, const char *cluster)
{
	return arena_printf(arena, "%sformat", schema_cluster_prefix(arena, cluster));
}

void schema_ask_or_any(struct etcd_txn *txn, const char *cluster, const char *key)
{
	const char *prefix = schema_cluster_prefix(txn->arena, cluster);

	etcd_if_exists(txn, key);
	etcd_get(&txn->then, etcd_key(key));
	etcd_get(&txn->otherwise, etcd_key(key));
	etcd_get(&txn->otherwise, etcd_prefix(txn->arena, prefix))->limit = 1;
}

const char *schema_halted_key(struct arena *arena, const char *cluster)
{
	return arena_printf(arena, "%shalted", schema_cluster_prefix(arena, cluster));
}

const char *schema_node_key(struct arena *arena, const char *cluster, const char *kind,
			    const struct node_name *node)
{
	return arena_printf(arena, "%s%s/%s", schema_cluster_prefix(arena, cluster), kind,
			    node->text);
}

const char *schema_space_prefix(struct arena *arena, const char *cluster, const char *name)
{
	return arena_printf(arena, "%sls/%s/", schema_cluster_prefix(arena, cluster), name);
}

const char *schema_format_value(struct arena *arena, const char *uuid)
{
	return arena_printf(arena, "version=%d uuid=%s", SCHEMA_VERSION, uuid);
}

int schema_parse_format(const struct etcd_kv *kv, unsigned *version, char uuid[UUID_TEXT_BYTES])
{
	struct scan scan = scan_value(kv);

	scan_expect(&scan, "version=");
	*version = scan_decimal(&scan, UINT_MAX);
	if (*version > SCHEMA_VERSION)
		return -EPROTONOSUPPORT;
	scan_expect(&scan, " uuid=");
	scan_name(&scan, uuid, UUID_TEXT_BYTES);
	return *version && scan_finished(&scan) ? 0 : -EINVAL;
}

const char *schema_node_generation_value(struct arena *arena, uint64_t generation,
					 const struct identity *boot)
{
	return arena_printf(arena, "generation=%" PRIu64 " boot=%s machine=%s", generation,
			    boot->boot, boot->machine);
}

const char *schema_removal_value(struct arena *arena, uint64_t generation,
				 const struct identity *boot)
{
	return arena_printf(arena, "%s" REMOVED,
			    schema_node_generation_value(arena, generation, boot));
}

bool schema_is_removal(const struct etcd_kv *kv)
{
	return strstr(kv->value, REMOVED);
}

bool schema_parse_node_generation(const struct etcd_kv *kv, uint64_t *generation,
				  struct identity *boot)
{
	struct scan scan = scan_value(kv);

	scan_expect(&scan, "generation=");
	*generation = scan_decimal(&scan, INT64_MAX);
	scan_expect(&scan, " boot=");
	scan_name(&scan, boot->boot, sizeof(boot->boot));
	scan_field(&scan, " machine=", boot->machine, sizeof(boot->machine));
	scan_accept(&scan, REMOVED);
	return *generation && scan_finished(&scan);
}

const char *schema_halted_value(struct arena *arena, const struct node_name *witness)
{
	return arena_printf(arena, "witness=%s", witness->text);
}

bool schema_parse_halted(const struct etcd_kv *kv, struct node_name *witness)
{
	struct scan scan = scan_value(kv);

	scan_expect(&scan, "witness=");
	scan_name(&scan, witness->text, sizeof(witness->text));
	return scan_finished(&scan);
}

const char *schema_sequence_value(struct arena *arena, uint64_t sequence, uint64_t run)
{
	return arena_printf(arena, "commits=%" PRIu64 " run=%016" PRIx64, sequence, run);
}

bool schema_parse_sequence(const struct etcd_kv *kv, uint64_t *sequence)
{
	struct scan scan = scan_value(kv);

	scan_expect(&scan, "commits=");
	*sequence = scan_decimal(&scan, INT64_MAX);
	scan_expect(&scan, " run=");
	scan_hex(&scan, 16);
	return scan_finished(&scan);
}
