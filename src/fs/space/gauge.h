/* SPDX-License-Identifier: Apache-2.0 */
/* How full etcd is. The gauge looks as often as this node could fill it, and compacts. */
#ifndef ETLM_FS_SPACE_GAUGE_H
#define ETLM_FS_SPACE_GAUGE_H

#include "fs/store/store.h"

struct gauge {
	struct store *store;
	struct compactor *compactor; /* the session's */
	uint64_t size_bytes;
	bool full;
	uint64_t commits, minute_ms; /* at the last look, and when the next is due regardless */
	uint64_t compacted_ms;
	/* The least that it has seen of each, since its last compaction or its first look. */
	uint64_t least_bytes;
	int64_t since_revision;
};

/* Starts a fiber. */
void gauge_init(struct gauge *gauge, struct store *store);
uint64_t gauge_room_bytes(const struct gauge *gauge);
/* On a fiber. 0 or -EIO. */
int gauge_review(struct gauge *gauge);

#endif
