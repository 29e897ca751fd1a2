/* SPDX-License-Identifier: Apache-2.0 */
/* What the files of this folder share. */
#ifndef ETLM_FS_SPACE_INTERNAL_H
#define ETLM_FS_SPACE_INTERNAL_H

#include "etcd/feed.h"
#include "fs/format/room.h"
#include "fs/space/block_map.h"
#include "fs/space/gauge.h"
#include "fs/space/space.h"

#define UPKEEP_MS 1000

/* An arena of this node's. */
struct holding {
	uint64_t number;
	struct block_map map;
	uint64_t claimed_ms;
	uint64_t
		leaving_until_ms; /* if set, a peer wants it, and new promises do not count on it */
	struct holding *prev, *next;
};

enum tenure {
	TENURE_POOL,
	TENURE_LAPSED, /* its owner can write no more */
	TENURE_OURS,
	TENURE_PEER,
	TENURE_ASIDE, /* its owner is gone, but may still write */
};

/* Any arena, as etcd had it when this node last looked. */
struct row {
	uint32_t used, drained;
	int64_t counted;
	int64_t revision, drained_revision;
	enum tenure tenure;
	struct holding *holding;
};

/* Blocks that this node has freed, of which neither a map nor etcd's hints know yet. */
struct drain {
	uint64_t number;
	uint32_t count;
	int64_t revision;
};

/* For fibers. Starts zeroed. */
struct turn {
	bool taken;
	struct fiber_queue waiters;
};

/* Belongs to the store's thread. */
struct space {
	struct store *store;
	struct fs_super super;
	uint64_t reserve; /* blocks that only overwrites get */
	struct gauge gauge;
	bool closed;

	struct holding *holdings, *current;
	uint64_t promised;
	uint64_t demand, last_demand; /* promised in this round of upkeep, and in the last */
	uint64_t active_ms;	      /* when blocks were last asked for */
	struct drain *drains;
	size_t drain_count;

	/* Whoever has this turn may change the rows, and add or remove holdings. */
	struct turn pool;
	struct row *rows;
	uint64_t row_count;
	uint64_t listed_ms; /* 0 if never */
	bool dawdling;	    /* it waits for lazy changes */

	/* Whoever has this turn is looking for room. */
	struct turn search;
	uint64_t searches, refused_search, refused_need;
	uint64_t sweep_next, sweep_ms;
	uint64_t yield_until_ms; /* it claims nothing, so that a peer can */

	struct fiber_queue upkeep;
	uint64_t ahead_ms; /* no claim ahead before this */
	int64_t census_seen;
	bool saw_death;			   /* since the scrubber last looked */
	struct fs_usage usage, usage_told; /* since the mount */
	struct fs_usage usage_before;
	bool usage_read;
	struct feed wants;
	unsigned want_failures;
	int64_t wanted; /* the revision of the latest want of a peer's */
	enum fs_want want;
};

static inline uint64_t space_now_ms(const struct space *space)
{
	return fibers_now_ms(space->store->fibers);
}

/* space.c */

/* Free in the holdings that stay, less what is promised. */
int64_t space_available(const struct space *space);
/* What the node likes to have available. */
uint64_t space_low_water(const struct space *space);
/* Leaves it to a scan to free the blocks, and has the hints say that one is worth while. */
void space_drain(struct space *space, struct fs_run run, int64_t revision);
/* On a fiber. The turn is the caller's even if the store has failed. */
void turn_take(struct space *space, struct turn *turn);
void turn_end(struct turn *turn);

/* pool.c: each takes the pool's turn for granted, and returns 0 or -EIO. */

#define LIST_AGE_MS 5000
/* Reads all rows, unless that was done less than @age_ms ago. */
int pool_list(struct space *space, uint64_t age_ms);
/* An estimate. */
uint32_t pool_free_in(const struct space *space, uint64_t number);
/* Claims and scans arenas that have @least free, until @need is available or there are none. */
int pool_gather(struct space *space, uint64_t need, uint32_t least);
/* Puts the hints right for an arena of ours or nobody's. One that has lapsed joins the pool. */
int pool_recount(struct space *space, uint64_t number);
/* Brings etcd's hints up to date, and gives up the holdings that are leaving and can go. */
int pool_tell(struct space *space, bool lazy);

/* scrub.c */

/* A fiber, for the space. */
void scrub_run(void *arg);

/* search.c */

/* On a fiber. After 0, @need is available until the caller next waits. */
int search_for_room(struct space *space, uint64_t need, bool overwrite);

/* upkeep.c */

void upkeep_start(struct space *space);
/* With the pool's turn. pool_tell(), and the node's usage in the same commit. */
int upkeep_tell(struct space *space, bool lazy);
/* Calls @visit for each node's usage. 0 or -EIO. */
int upkeep_read_usages(struct space *space,
		       void (*visit)(void *arg, const struct node_name *, const struct fs_usage *),
		       void *arg);

#endif
