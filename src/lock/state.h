/* SPDX-License-Identifier: Apache-2.0 */
/* What etcd records about locks: holds, waits and claims. */
#ifndef ETLM_LOCK_STATE_H
#define ETLM_LOCK_STATE_H

#include <stdint.h>
#include <string.h>

#include "etlm_link.h"

struct node_name {
	char text[64];
};

static inline bool node_is(const struct node_name *a, const struct node_name *b)
{
	return strcmp(a->text, b->text) == 0;
}

/* A lock in NL has no hold. */
struct lock_hold {
	struct etlm_name name;
	struct node_name node;
	uint8_t mode;

	uint64_t request; /* that it was granted to; 0 once it has been lowered */
};

enum wait_state {
	WAIT_QUEUED,
	WAIT_TRYING, /* does not queue; it only recalls claims */
	WAIT_ASKING, /* a try of which holders hear, and which one of them answers */
	/* Answers, written by a peer. The waiter deletes them at its leisure. */
	WAIT_GRANTED,
	WAIT_REFUSED,
	WAIT_DAMAGED, /* unreadable: nothing on this name may be granted */
	WAIT_DELETED, /* in a change only */
};

struct lock_wait {
	struct etlm_name name;
	struct node_name node;
	enum wait_state state;
	uint8_t wanted;
	uint8_t held; /* cannot change while the wait is live */
	bool converts;
	uint64_t request;
	struct etlm_lvb lvb; /* GRANTED */
	int64_t revision;

	/*
	 * On a file, where a node can have many waits: the bytes wanted; or those granted; or the
	 * lock that is in the way and its process, or NL if its node's cache is full.
	 */
	struct etlm_extent bytes;
	uint32_t pid;

	/* Not in etcd. */
	uint64_t seen_ms;   /* on a file: when this node heard of it */
	bool told;	    /* the kernel knows that its lock, in its present mode, blocks this */
	uint64_t refuse_ms; /* when this node, the holder, will refuse the try */
};

/* The revision of a wait that is not in etcd yet, and so comes last. */
#define WAIT_UNWRITTEN INT64_MAX

static inline bool wait_is_live(const struct lock_wait *wait)
{
	return wait && wait->state <= WAIT_ASKING;
}

struct lock_claim {
	struct node_name node;
	struct etlm_claim claim;
};

struct file_claim {
	struct node_name node;
	struct etlm_extents bytes;
};

/*
 * Whether it is for a holder to refuse this try, when it sees fit. A journal's holder may be
 * replaying it, and a node that is refused meanwhile would not look again for a second.
 */
static inline bool wait_is_for_holder(const struct lock_wait *wait)
{
	return wait->state == WAIT_ASKING ||
	       (wait->state == WAIT_TRYING && wait->name.type == ETLM_JOURNAL);
}

/* Whether GFS2 gives this lock a value block that peers get to read. */
static inline bool lock_has_lvb(struct etlm_name name)
{
	return name.type == ETLM_RGRP || name.type == ETLM_QUOTA ||
	       (name.type == ETLM_NONDISK && name.number == ETLM_CONTROL_LOCK);
}

#endif
