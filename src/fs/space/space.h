/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Room on the device and in etcd. A node takes blocks from arenas that it alone owns, without a
 * commit. A block goes from free to promised, to taken, to published, and to free again.
 */
#ifndef ETLM_FS_SPACE_SPACE_H
#define ETLM_FS_SPACE_SPACE_H

#include "fs/store/store.h"

struct space_usage {
	uint64_t blocks, free_blocks;
	uint64_t inodes;      /* in use */
	uint64_t free_inodes; /* an estimate, from etcd's room */
};

/* Starts fibers of its own, which return when the store fails. */
struct space *space_new(struct store *store, const struct fs_super *super);
/* The store's fibers have returned, and the transport is closed. */
void space_free(struct space *space);
/* On a fiber. Nothing is promised or taken, and the arenas go back to the pool. */
int space_close(struct space *space);

/*
 * On a fiber; it may wait. 0, -ENOSPC or -EIO. Blocks that will replace as many others, an
 * @overwrite, may come from a reserve that new data leaves alone.
 */
int space_promise(struct space *space, uint64_t blocks, bool overwrite);

/* None of the following waits. */

/* Whether space_promise() would succeed at once. If not, it may wait for this node to publish. */
bool space_can_promise(const struct space *space, uint64_t blocks, bool overwrite);
void space_unpromise(struct space *space, uint64_t blocks);
/* From 1 to @most of the promised blocks, in one arena: if it can, all, and right after the last.
 */
struct fs_run space_take(struct space *space, uint32_t most);
/* No commit has named them or ever will, and no write to them is under way: promised again. */
void space_untake(struct space *space, struct fs_run run);
/* A commit has named these blocks, as they were taken, in its extents. */
void space_published(struct space *space, struct fs_run run);
/*
 * Exactly the commit at @revision has left these blocks, of anybody's arena, unused. They may have
 * been taken again from the moment that it landed.
 */
void space_freed(struct space *space, struct fs_run run, int64_t revision);
/* This node has created, or with a negative @count reaped, inodes. */
void space_count_inodes(struct space *space, int count);

/* False from 80% of etcd's quota on: only what removes keys may go ahead. */
bool space_has_room_in_etcd(const struct space *space);
/* On a fiber. Makes what room can be made in etcd at once, before a caller gives ENOSPC. */
int space_review_etcd(struct space *space);

/* On a fiber. */
int space_usage(struct space *space, struct space_usage *usage);

struct space_scrub {
	uint64_t damage;  /* findings, but for what a node's death leaves behind */
	uint64_t repairs; /* of either kind */
};

/* On a fiber. A pass of the scrubber, at once and at full speed. 0 or -EIO. */
int space_scrub(struct space *space, struct space_scrub *outcome);

#endif
