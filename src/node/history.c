// SPDX-License-Identifier: Apache-2.0
/*
 * The record of fences. It costs a recovery no call of its own: the transaction that wins a fence
 * reads the history, and the one that raises the barrier adds to it and drops the oldest.
 */
#include <sys/param.h>

#include "etcd/schema.h"
#include "node/internal.h"

void history_request(struct etcd_txn *txn, const char *cluster)
{
	/* Fences that run side by side can leave a few too many. */
	etcd_get(&txn->then, etcd_prefix(txn->arena, schema_history_prefix(txn->arena, cluster)))
		->limit = 2 * FENCE_RECORDS_KEPT;
}

void history_take_win(struct history_entry *entry, const char *cluster,
		      const struct etcd_reply *reply)
{
	const struct etcd_result *read = &reply->result.results[reply->result.count - 1];
	struct fence_record oldest = { 0 };
	struct arena *arena = arena_new();

	if (read->count >= FENCE_RECORDS_KEPT)
		schema_parse_history(schema_history_prefix(arena, cluster),
				     &read->kvs[read->count - FENCE_RECORDS_KEPT + 1], &oldest);
	entry->record.number = reply->revision;
	/* etcd refuses a transaction that deletes the key that it puts. */
	entry->oldest_kept = MIN(oldest.number, reply->revision);
	arena_free(arena);
}

void history_write(const struct history_entry *entry, const char *cluster, struct etcd_txn *txn)
{
	struct arena *arena = txn->arena;

	etcd_put(&txn->then, schema_history_key(arena, cluster, entry->record.number),
		 schema_history_value(arena, &entry->record));
	if (entry->oldest_kept)
		etcd_delete(&txn->then,
			    (struct etcd_span){
				    schema_history_prefix(arena, cluster),
				    schema_history_key(arena, cluster, entry->oldest_kept) });
}
