/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* Lock modes and lock names, as the module and the daemon both see them. */
#ifndef ETLM_MODE_H
#define ETLM_MODE_H

#include <linux/types.h>
#ifndef __KERNEL__
#include <stdbool.h>
#endif

/* The values are DLM's. */
enum etlm_mode { ETLM_NL, ETLM_CR, ETLM_CW, ETLM_PR, ETLM_PW, ETLM_EX, ETLM_MODES };

#define ETLM_BIT(n) (1U << (n))

/* The modes that no other node may hold beside @mode, as a bit set. */
static inline unsigned int etlm_conflicts(unsigned int mode)
{
	enum {
		CR = ETLM_BIT(ETLM_CR),
		CW = ETLM_BIT(ETLM_CW),
		PR = ETLM_BIT(ETLM_PR),
		PW = ETLM_BIT(ETLM_PW),
		EX = ETLM_BIT(ETLM_EX),
	};
	static const __u8 conflicts[ETLM_MODES] = {
		[ETLM_NL] = 0,
		[ETLM_CR] = EX,
		[ETLM_CW] = PR | PW | EX,
		[ETLM_PR] = CW | PW | EX,
		[ETLM_PW] = CW | PR | PW | EX,
		[ETLM_EX] = CR | CW | PR | PW | EX,
	};

	return conflicts[mode];
}

static inline bool etlm_compatible(unsigned int a, unsigned int b)
{
	return !(etlm_conflicts(a) & ETLM_BIT(b));
}

/* Whether a holder of @held can move to @wanted without asking anyone. */
static inline bool etlm_covers(unsigned int held, unsigned int wanted)
{
	return !(etlm_conflicts(wanted) & ~etlm_conflicts(held));
}

static inline bool etlm_writes_lvb(unsigned int mode)
{
	return mode >= ETLM_PW;
}

/* The values are GFS2's. */
enum etlm_type {
	ETLM_NONDISK = 1,
	ETLM_INODE = 2,
	ETLM_RGRP = 3,
	ETLM_META = 4,
	ETLM_IOPEN = 5,
	ETLM_FLOCK = 6,
	ETLM_PLOCK = 7,
	ETLM_QUOTA = 8,
	ETLM_JOURNAL = 9,
	ETLM_TYPES
};

/* Numbers of nondisk locks. */
enum { ETLM_LIVE_LOCK = 1, ETLM_CONTROL_LOCK = 4, ETLM_MOUNTED_LOCK = 5 };

struct etlm_name {
	__u64 type;
	__u64 number;
};

/* For a lock on a whole name. PLOCK names a file whose bytes are locked; GFS2 leaves it unused. */
static inline bool etlm_type_valid(__u64 type)
{
	return type >= ETLM_NONDISK && type < ETLM_TYPES && type != ETLM_PLOCK;
}

static inline bool etlm_claimable(struct etlm_name name)
{
	return name.type == ETLM_INODE || name.type == ETLM_IOPEN;
}

/*
 * An inode's value block says which file was last deleted at that block. A node that checks on an
 * old delete believes it and turns back, though its request has made a peer give up deleting the
 * block's next file. That file would never be freed. With zeros the node looks, and frees it.
 */
static inline bool etlm_shares_lvb(struct etlm_name name)
{
	return !etlm_claimable(name);
}

/* Mounting relies on peers seeing these locks go in the order that GFS2 released them. */
static inline bool etlm_ordered(struct etlm_name name)
{
	return name.type == ETLM_NONDISK || name.type == ETLM_JOURNAL;
}

#endif
