// SPDX-License-Identifier: Apache-2.0
#include "cli/volume_names.h"

#include "etcd/scan.h"
#include "etcd/schema.h"

void volume_search_init(struct volume_search *search, struct arena *arena, const char *cluster)
{
	const char *prefix = arena_printf(arena, "%sls/", schema_cluster_prefix(arena, cluster));

	*search = (struct volume_search){ arena, prefix, etcd_prefix(arena, prefix), NULL, NULL };
}

struct etcd_txn *volume_search_ask(struct volume_search *search, const char *known)
{
	struct etcd_span gap = { search->rest.key, known ? known : search->rest.end };
	struct etcd_txn *txn = etcd_txn_new(search->arena);

	search->known = known;
	etcd_get(&txn->then, gap)->limit = 1;
	return txn;
}

void volume_search_take(void *arg, const struct etcd_result *result)
{
	struct volume_search *search = arg;
	struct arena *arena = search->arena;
	const struct etcd_kv *kv = result->results->kvs;
	struct node_name name;
	struct scan key;

	search->found = NULL;
	if (!result->results->count) {
		search->rest.key = search->known ? etcd_prefix(arena, search->known).end : NULL;
		return;
	}
	key = scan_key(kv, search->prefix);
	scan_name(&key, name.text, sizeof(name.text));
	if (scan_accept(&key, "/")) {
		search->found = arena_printf(arena, "%s", name.text);
		search->rest.key =
			arena_printf(arena, "%s%s%c", search->prefix, name.text, '/' + 1);
	} else {
		search->rest = etcd_span_after(arena, search->rest, kv->key);
	}
}

int volume_names_visit(struct client *client, volume_name_fn *visit, void *arg)
{
	struct volume_search search;
	int error = 0;

	volume_search_init(&search, client->arena, client->config->cluster);
	while (search.rest.key && !error) {
		error = client_txn(client, volume_search_ask(&search, NULL), volume_search_take,
				   &search);
		if (!error && search.found)
			error = visit(arg, client, search.found);
	}
	return error;
}
