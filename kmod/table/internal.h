/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* What the table's files share. */
#ifndef LOCK_ETCD_TABLE_INTERNAL_H
#define LOCK_ETCD_TABLE_INTERNAL_H

#include "table.h"

/*
 * A name has one lock at most. It outlives its caller's unlock until etcd has the release, and
 * a new caller may take it over meanwhile.
 */
struct table_lock {
	struct index_node by_name, by_id;
	struct list_head unsent, waiting;
	struct table_caller caller;
	__u64 version;
	__u64 request; /* unanswered; 0 for none */
	struct etlm_lvb written;
	int status; /* of the completion that is due */
	__u32 completed_ms;
	__u8 status_flags;
	__u8 held, wanted, request_flags;
	__u8 blocked_due, blocked_told; /* sets of modes */
	__u8 nudge_due;			/* a mode */
	__u8 nudges_left;
	bool owned : 1; /* a caller has its id */
	bool exact : 1; /* the daemon's business; else in NL or under a claim */
	bool reads_lvb : 1;
	bool cancelled : 1;
	bool state_unsent : 1, cancel_unsent : 1;
	bool completion_due : 1;
	bool disown_due : 1; /* the completion that is due is the caller's last */
	bool in_callback : 1;
	bool let_go : 1; /* by its caller, while pinned */
};

/* 64 names in a row, as in struct etlm_claim. */
struct range_word {
	__u64 shared, exclusive;
	__u64 held_shared,
		held_exclusive; /* by locks that are not exact; always within the claim */
};

struct table_range {
	struct index_node by_name;
	struct list_head unsent;
	/* For ranges.c alone. A bit for each word: is it in .words, or else what does it claim? */
	__u64 stored, all_shared, all_exclusive;
	struct range_word *words;
	__u16 room;
	__u16 tail; /* the offset after the last name that was granted in EX */
	bool used;
	bool claim_unsent, idle_unsent;
};

#define index_for_each(node, index)                                                                \
	for (struct index_node *node = index_first(index); (node); (node) = index_next(node))

static inline struct table_lock *lock_at(struct index_node *node)
{
	return node ? container_of(node, struct table_lock, by_name) : NULL;
}

static inline struct table_range *range_at(struct index_node *node)
{
	return node ? container_of(node, struct table_range, by_name) : NULL;
}

/* Whether what the lock covers may have changes that only this node's journal has. */
static inline bool lock_guards_journaled(const struct table_lock *lock)
{
	return lock->held == ETLM_EX &&
	       (lock->by_name.key.type == ETLM_INODE || lock->by_name.key.type == ETLM_RGRP);
}

/*
 * A withdrawing GFS2 lets go without waiting for its journal's replay, so we hold on for it. At
 * first that looks just like an unmount: both start by releasing the journal's lock.
 */
static inline bool lock_pinned(const struct table *table, const struct table_lock *lock)
{
	return table->journal_released && lock_guards_journaled(lock);
}

/* locks.c */
struct table_lock *lock_by_id(struct table *table, __u32 id);
void lock_make_exact(struct table *table, struct table_lock *lock);
void lock_unpin(struct table *table, struct table_lock *lock);
void lock_disown(struct table *table, struct table_lock *lock);
void lock_free_if_unused(struct table *table, struct table_lock *lock);
int lock_answer(struct table *table, struct table_lock *lock, const struct etlm_answer *answer);
void lock_answer_fenced(struct table *table, struct table_lock *lock);
void lock_acknowledge(struct table *table, struct table_lock *lock, __u64 version);

/* cancels.c */
void cancels_note_request(struct table *table, struct table_lock *lock);
void cancels_note_completion(struct table *table, const struct table_lock *lock);

/* claims.c */
bool claim_try_hold(struct table *table, struct etlm_name name, unsigned int mode);
void claim_widen(struct table *table, const struct etlm_range_claim *more);
void claim_recall(struct table *table, struct etlm_name name, unsigned int mode);
void claim_shrink(struct table *table, const struct etlm_note *order);
void claim_free(struct table *table, struct table_range *range);

/* ranges.c */
struct range_word range_read(const struct table_range *range, unsigned int index);
/* Allocates nothing if the word held a name before, so an unlock needs no memory. */
void range_write(struct table_range *range, unsigned int index, struct range_word word);
/* Frees the room that is no longer needed. */
void range_trim(struct table_range *range);
bool range_holds_any(const struct table_range *range);
bool range_claims_any(const struct table_range *range);

/* nudges.c */
void nudges_note_raise(struct table_lock *lock);
void nudges_note_demand(struct table_lock *lock);
void nudges_spread(struct table *table, const struct etlm_note *order);
void nudges_decide(struct table *table, struct table_lock *lock);

/* files.c */
void files_sweep(struct table *table);

/* callbacks.c */
void callback_schedule(struct table *table, struct table_lock *lock);
bool callback_is_news(const struct table *table, const struct table_lock *lock, unsigned int mode);
void callback_complete(struct table *table, struct table_lock *lock, int status);
void callback_block(struct table *table, struct table_lock *lock, unsigned int mode, bool repeat);

/* records.c */
void report_lock(struct table *table, struct table_lock *lock);
void report_range(struct table *table, struct table_range *range);

#endif
