// SPDX-License-Identifier: Apache-2.0
#include "cli/health/volume_names.h"

#include "etcd/scan.h"
#include "etcd/schema.h"

struct search {
	struct arena *arena;
	const char *prefix;
	struct etcd_span rest; /* .key is NULL at the end */
	const char *name;      /* NULL if the key that was found is no volume's */
};

static void search_take_key(void *arg, const struct etcd_result *result)
{
	struct search *search = arg;
	const struct etcd_kv *kv = result->results->kvs;
	struct node_name name;
	struct scan key;

	search->name = search->rest.key = NULL;
	if (!result->results->count)
		return;
	key = scan_key(kv, search->prefix);
	scan_name(&key, name.text, sizeof(name.text));
	if (scan_accept(&key, "/")) {
		search->name = arena_printf(search->arena, "%s", name.text);
		search->rest.key =
			arena_printf(search->arena, "%s%s%c", search->prefix, name.text, '/' + 1);
	} else {
		search->rest.key = arena_printf(search->arena, "%s\1", kv->key);
	}
}

int volume_names_visit(struct client *client, volume_name_fn *visit, void *arg)
{
	struct arena *arena = client->arena;
	const char *prefix =
		arena_printf(arena, "%sls/", schema_cluster_prefix(arena, client->config->cluster));
	struct search search = { arena, prefix, etcd_prefix(arena, prefix), NULL };
	int error = 0;

	while (search.rest.key && !error) {
		struct etcd_txn *txn = etcd_txn_new(arena);

		etcd_get(&txn->then, search.rest)->limit = 1;
		error = client_txn(client, txn, search_take_key, &search);
		if (!error && search.name)
			error = visit(arg, client, search.name);
	}
	return error;
}
