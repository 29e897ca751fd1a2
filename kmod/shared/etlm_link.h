/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/*
 * The generic netlink protocol between lock_etcd.ko and etlmd.
 *
 * The daemon sends ATTACH once. After that each side sends RECORDS messages, whose attribute
 * holds records back to back, in host byte order. Records take effect in the order sent. Once
 * the module has missed or refused one, it takes no more from that daemon.
 *
 * The module reports state, not events: a LOCK record says what a lock is now, however often it
 * changed. A newly attached daemon gets, for each lockspace, MOUNT, then every claim and every
 * lock that is a daemon's business, every file's CACHE and WANTs, then SYNCED.
 *
 * A file's cache grows only by the REPLY to an open WANT, and is reported before that WANT is
 * OVER. So it always lies within the last CACHE and the grants to WANTs that are still open.
 */
#ifndef ETLM_LINK_H
#define ETLM_LINK_H

#include "etlm_claim.h"
#include "etlm_extent.h"

#define ETLM_FAMILY "etlm"
/*
 * A module and a daemon of any two releases work together if this is the same, and refuse each
 * other if not. Raise it when a record's layout or meaning changes. ATTACH itself never changes.
 */
#define ETLM_LINK_VERSION 1

enum etlm_command { ETLM_CMD_ATTACH = 1, ETLM_CMD_RECORDS };

enum etlm_attribute {
	ETLM_ATTR_VERSION = 1, /* u32: ETLM_LINK_VERSION */
	ETLM_ATTR_RECORDS,     /* at most ETLM_MESSAGE_BYTES */
	ETLM_ATTR_SERIAL,      /* u32, from the daemon: counts its RECORDS messages from 1 */
	ETLM_ATTR_MAX = ETLM_ATTR_SERIAL
};

#define ETLM_MESSAGE_BYTES 7680
#define ETLM_LVB_BYTES 32
#define ETLM_NUDGE_REACH 512
/* GFS2's control lock has a bit for each of this many journals. */
#define ETLM_SLOTS 192
/* GFS2's limit on a whole lock table name, with its NUL. */
#define ETLM_SPACE_NAME_BYTES 64
/* A node caches at most this many separate byte ranges of one file. */
#define ETLM_CACHE_EXTENTS 128

enum etlm_kind {
	/* From the module. */
	ETLM_MOUNT = 1, /* mount */
	ETLM_SYNCED,	/* head: the report that began with MOUNT is complete */
	ETLM_UNMOUNT,	/* head: give up everything and answer LEFT */
	ETLM_WITHDRAWN, /* head: GFS2 has withdrawn; the node must be fenced */
	ETLM_ABANDON,	/* head: as UNMOUNT, but the journal needs replaying */
	ETLM_LOCK,	/* lock */
	ETLM_CANCEL,	/* note: withdraw request .serial, if it is still unanswered */
	ETLM_CLAIM,	/* claim: what is left after SHRINK */
	ETLM_IDLE,	/* note: the claim on this range has gone unused */
	ETLM_CACHE,	/* cache: the bytes of a file that this node may lock by itself */
	ETLM_WANT,	/* bytes: request .serial WAITS or TRIES for them, or is OVER */
	ETLM_OBJECTION, /* bytes: demand .serial meets this HELD lock, or a FULL cache */

	/* From the daemon. */
	ETLM_MEMBERS,  /* members */
	ETLM_REFUSE,   /* refuse */
	ETLM_LEFT,     /* head */
	ETLM_SEQUENCE, /* sequence */
	ETLM_FENCED,   /* head: grant nothing more, but let GFS2 withdraw */
	ETLM_ANSWER,   /* answer */
	ETLM_ACK,      /* note: etcd agrees with version .serial of the lock */
	ETLM_BLOCK,    /* note: a peer waits for .mode */
	ETLM_ASK,      /* note: as BLOCK, but call back even if that was done before */
	ETLM_WIDEN,    /* claim: add this */
	ETLM_RECALL,   /* note: stop claiming this name against .mode; if held, report LOCK */
	ETLM_SHRINK,   /* note: lower the range's unheld names to .mode, and answer CLAIM */
	ETLM_NUDGE,    /* note: a peer may want .mode on the inodes up to .serial blocks away */
	ETLM_DEMAND,   /* bytes: a peer's demand .serial WAITS or TRIES for them, or is OVER */
	ETLM_REPLY,    /* bytes: request .serial is GRANTED these, or meets HELD or FULL */
	ETLM_KINDS
};

struct etlm_head {
	__u32 kind;
	__u32 space;
};

struct etlm_mount {
	struct etlm_head head;
	__u32 generation; /* of the last MEMBERS; 0 while the mount waits for its first */
	__u16 slot;
	__u16 resumed;	/* an earlier daemon has heard of this mount */
	__u64 sequence; /* from the last SEQUENCE */
	char cluster[ETLM_SPACE_NAME_BYTES];
	char name[ETLM_SPACE_NAME_BYTES];
};

/* Bit n stands for slot n + 1. */
struct etlm_members {
	struct etlm_head head;
	__u32 generation;
	__u32 slot;
	__u64 present[ETLM_SLOTS / 64];
	__u64 failed[ETLM_SLOTS / 64]; /* since the last MEMBERS */
};

/* What follows rests on this many of the node's commits. The next daemon checks etcd for them. */
struct etlm_sequence {
	struct etlm_head head;
	__u64 commits;
};

/* The mount fails. The module still sends UNMOUNT. */
struct etlm_refuse {
	struct etlm_head head;
	__u32 error; /* a positive errno */
	char reason[252];
};

enum etlm_lvb_state { ETLM_LVB_ABSENT, ETLM_LVB_VALID, ETLM_LVB_INVALID };

struct etlm_lvb {
	__u32 state;
	__u8 bytes[ETLM_LVB_BYTES];
};

enum etlm_request_flag {
	ETLM_CONVERTS = ETLM_BIT(0), /* the caller has the lock already, if only in NL */
	ETLM_TRIES = ETLM_BIT(1),    /* refuse rather than wait */
	ETLM_NOTIFIES = ETLM_BIT(2), /* a try that holders hear of */
	ETLM_REQUEST_FLAGS = ETLM_BIT(3) - 1
};

/* A daemon is told of each request once. */
struct etlm_lock {
	struct etlm_head head;
	struct etlm_name name;
	__u64 version;
	__u64 request; /* 0 for none */
	__u8 held;
	__u8 wanted;
	__u16 flags;
	struct etlm_lvb lvb; /* VALID: written on the way down to .held */
};

enum etlm_verdict {
	ETLM_GRANTED,
	ETLM_GRANTED_BY_CLAIM, /* the lock is the module's own business again */
	ETLM_REFUSED,
	ETLM_DEADLOCKED,
	ETLM_CANCELLED,
	ETLM_VERDICTS
};

struct etlm_answer {
	struct etlm_head head;
	struct etlm_name name;
	__u64 request;
	__u32 verdict;
	struct etlm_lvb lvb;
};

struct etlm_note {
	struct etlm_head head;
	struct etlm_name name;
	__u64 serial;
	__u32 mode;
	/* SHRINK: spare the names above the last one granted in EX, unless .name is among them. */
	__u32 spare_tail;
};

struct etlm_range_claim {
	struct etlm_head head;
	struct etlm_name name;
	struct etlm_claim claim;
};

struct etlm_cache {
	struct etlm_head head;
	struct etlm_name name;
	__u64 count;
	struct etlm_extent extents[ETLM_CACHE_EXTENTS];
};

enum etlm_bytes_state {
	ETLM_BYTES_WAITS,
	ETLM_BYTES_TRIES,
	ETLM_BYTES_GRANTED,
	ETLM_BYTES_HELD,
	/* These have no extent. */
	ETLM_BYTES_FULL,
	ETLM_BYTES_OVER,
	ETLM_BYTES_STATES
};

#define ETLM_MAX_PID 0x7fffffffU

struct etlm_bytes {
	struct etlm_head head;
	struct etlm_name name;
	__u64 serial;
	struct etlm_extent extent;
	__u32 state;
	__u32 pid; /* HELD: 0 if the lock is no process's */
};

/* Only as much of it exists as etlm_record_size() says. */
union etlm_record {
	struct etlm_head head;
	struct {
		struct etlm_head head;
		struct etlm_name name;
	} named;
	struct etlm_mount mount;
	struct etlm_members members;
	struct etlm_refuse refuse;
	struct etlm_sequence sequence;
	struct etlm_lock lock;
	struct etlm_answer answer;
	struct etlm_note note;
	struct etlm_range_claim claim;
	struct etlm_cache cache;
	struct etlm_bytes bytes;
};

/* A multiple of 8; 0 for an unknown kind. */
static inline unsigned int etlm_record_size(__u32 kind)
{
	static const __u16 sizes[ETLM_KINDS] = {
		[ETLM_MOUNT] = sizeof(struct etlm_mount),
		[ETLM_SYNCED] = sizeof(struct etlm_head),
		[ETLM_UNMOUNT] = sizeof(struct etlm_head),
		[ETLM_WITHDRAWN] = sizeof(struct etlm_head),
		[ETLM_ABANDON] = sizeof(struct etlm_head),
		[ETLM_LOCK] = sizeof(struct etlm_lock),
		[ETLM_CANCEL] = sizeof(struct etlm_note),
		[ETLM_CLAIM] = sizeof(struct etlm_range_claim),
		[ETLM_IDLE] = sizeof(struct etlm_note),
		[ETLM_CACHE] = sizeof(struct etlm_cache),
		[ETLM_WANT] = sizeof(struct etlm_bytes),
		[ETLM_OBJECTION] = sizeof(struct etlm_bytes),
		[ETLM_MEMBERS] = sizeof(struct etlm_members),
		[ETLM_REFUSE] = sizeof(struct etlm_refuse),
		[ETLM_LEFT] = sizeof(struct etlm_head),
		[ETLM_SEQUENCE] = sizeof(struct etlm_sequence),
		[ETLM_FENCED] = sizeof(struct etlm_head),
		[ETLM_ANSWER] = sizeof(struct etlm_answer),
		[ETLM_ACK] = sizeof(struct etlm_note),
		[ETLM_BLOCK] = sizeof(struct etlm_note),
		[ETLM_ASK] = sizeof(struct etlm_note),
		[ETLM_WIDEN] = sizeof(struct etlm_range_claim),
		[ETLM_RECALL] = sizeof(struct etlm_note),
		[ETLM_SHRINK] = sizeof(struct etlm_note),
		[ETLM_NUDGE] = sizeof(struct etlm_note),
		[ETLM_DEMAND] = sizeof(struct etlm_bytes),
		[ETLM_REPLY] = sizeof(struct etlm_bytes),
	};

	return kind < ETLM_KINDS ? sizes[kind] : 0;
}

static inline bool etlm_slot_in(const __u64 *slots, unsigned int slot)
{
	return slots[(slot - 1) / 64] >> ((slot - 1) % 64) & 1;
}

static inline void etlm_slot_add(__u64 *slots, unsigned int slot)
{
	slots[(slot - 1) / 64] |= 1ULL << ((slot - 1) % 64);
}

#endif
