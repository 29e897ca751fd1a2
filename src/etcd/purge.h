/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finds a fenced node's claims, holds and waits in one lockspace, page by page, and deletes them
 * in batches. Its slot's barrier keeps all other commits out meanwhile.
 */
#ifndef ETLM_ETCD_PURGE_H
#define ETLM_ETCD_PURGE_H

#include "etcd/paging.h"
#include "lock/state.h"

struct purge {
	struct arena *arena;
	const char *space;
	struct node_name victim;
	unsigned slot;
	int64_t barrier_revision;

	unsigned spans_read;
	struct paging paging;
	struct purge_write *writes;
	size_t write_count, writes_done, key_count;
	struct etlm_name last_invalidated; /* etcd refuses two puts of one key */
	struct etlm_lvb control_block;
	bool control_block_damaged, has_journal;
};

void purge_init(struct purge *purge, const char *space, const struct node_name *victim,
		unsigned slot, int64_t barrier_revision);
void purge_fini(struct purge *purge);

/* NULL once all is read. The reply must be from the barrier's revision or later. */
struct etcd_txn *purge_next_read(struct purge *purge, struct arena *arena);
void purge_take_page(struct purge *purge, const struct etcd_result *result);

/* For what has been read so far. They must run in order, and do nothing without the barrier. */
static inline bool purge_has_writes(const struct purge *purge)
{
	return purge->writes_done < purge->write_count;
}

struct etcd_txn *purge_next_write(struct purge *purge, struct arena *arena);

#endif
