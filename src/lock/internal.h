/* SPDX-License-Identifier: Apache-2.0 */
/* What a shard's files share. All of it belongs to the shard's worker. */
#ifndef ETLM_LOCK_INTERNAL_H
#define ETLM_LOCK_INTERNAL_H

/* Every key is a name. */
#define HASH_FUNCTION(key, size, hash) ((hash) = name_hash(key))
#include <uthash.h>

#include "base/member_list.h"
#include "base/probe.h"
#include "lock/kept_claim.h"
#include "lock/queue.h"
#include "lock/shard.h"

static inline unsigned name_hash(const struct etlm_name *name)
{
	const uint64_t golden_ratio = 0x9e3779b97f4a7c15;

	return (name->number * golden_ratio >> 32) + name->type;
}

TAILQ_HEAD(entry_list, entry);
TAILQ_HEAD(range_list, range);

/* One name that this node holds exactly, has asked for, or has seen a wait on. */
struct entry {
	struct etlm_name name;
	struct range *range; /* NULL unless the name is claimable */
	struct file *file;   /* NULL unless it is a file's; see file.h */
	UT_hash_handle hh;
	TAILQ_ENTRY(entry) touched, planned, timed, active, set_aside;

	/* The kernel's lock. */
	uint64_t version;
	uint64_t request; /* unanswered; 0 for none */
	uint8_t held, wanted;
	uint16_t flags;
	bool cancelled;
	struct etlm_lvb written; /* not yet known to be in etcd */
	bool invalidates;	 /* the lockspace was released while it could write */
	bool ack_due;
	uint8_t widenings; /* tried for this request */

	/* Our hold in etcd. Only a peer that grants our live wait changes it behind our back. */
	uint8_t published;
	uint64_t published_request;
	bool unsure; /* a reply was lost: read before anything else */

	/* All waits, ours too, as of the later of .waits_revision and the shard's. */
	struct wait_list waits;
	int64_t waits_revision;
	/* Peers' holds and the value block, as last seen. Holds are not watched. */
	struct hold_list holds;
	int64_t holds_revision;
	struct etlm_lvb lvb;
	int64_t lvb_revision;
	bool damaged;

	bool looked; /* .holds was read after our last change of mind */
	bool duty;   /* we made room, so it falls to us to pass the lock on */
	bool in_flight;
	uint64_t look_ms; /* when to commit even if nothing seems to have changed; 0 for never */
	uint64_t look_pause_ms;
	uint64_t wake_ms;
};

#define STREAK_MEMORY 4

/* The different inodes of one range that peers have just asked this node for. */
struct streak {
	uint16_t offsets[STREAK_MEMORY]; /* the last few */
	unsigned length, reach;
	uint64_t until_ms;
};

struct range_owner {
	struct node_name node;
	const struct etlm_claim *claim;
};

/* One range of claimable names. Its claims are all kept ones. */
struct range {
	struct etlm_name name;
	UT_hash_handle hh;
	TAILQ_ENTRY(range) touched, planned, lingering, set_aside;
	struct entry_list planned_entries;
	struct entry_list active_entries; /* with a request or a live wait */
	size_t entry_count;

	/* Includes the kernel's claim, and is included in our claim in etcd. */
	const struct etlm_claim *granted;
	bool shrinking; /* the kernel has yet to say what is left of .granted */
	bool recall_due;

	struct range_owner *claims; /* ours too */
	size_t claim_count;
	int64_t claims_revision;
	bool unsure; /* our own claim may differ from the one in .claims */

	/* The modes of holds and waits at .survey_revision, and of waits seen since. */
	const struct etlm_claim *taken;
	int64_t survey_revision;

	uint8_t wanted; /* the mode to widen to */
	bool widening, in_flight;
	uint8_t early_recalls;
	struct streak streak;
	uint64_t widened_ms, holds_only_until_ms, forget_ms;
};

struct shard {
	uint32_t space;
	unsigned slot;
	struct node_name self;
	uint64_t now_ms;
	bool started, flushed, leaving, drained, batch_in_flight;
	int64_t waits_revision;

	struct entry *entries;
	struct range *ranges;
	/* Touched: may have something to tell the kernel. Planned: may need a step. */
	struct entry_list touched, planned_ordered, planned_plain, timed;
	struct range_list touched_ranges, planned_ranges, lingering_ranges;
	struct entry_list backlog;
	struct range_list backlog_ranges;
	uint64_t entries_wake_ms;
	uint64_t last_demand;

	struct records to_kernel;
};

#define entry_for_each_wait(wait, entry)                                                           \
	for (struct lock_wait * (wait) = (entry)->waits.items;                                     \
	     (wait) && (wait) < (entry)->waits.items + (entry)->waits.count; (wait)++)

static inline bool wait_is_a_peers(const struct shard *shard, const struct lock_wait *wait)
{
	return wait_is_live(wait) && !node_is(&wait->node, &shard->self);
}

/* shard.c */
struct etlm_note *shard_tell(struct shard *shard, enum etlm_kind kind, struct etlm_name name,
			     unsigned mode);

/* entry.c: the table of entries, and what the kernel and etcd say of each */
struct entry *entry_find(struct shard *shard, struct etlm_name name);
struct entry *entry_get(struct shard *shard, struct etlm_name name);
void entry_free(struct shard *shard, struct entry *entry);
void entry_free_if_idle(struct shard *shard, struct entry *entry);
struct entry_list *entry_plan_list(struct shard *shard, const struct entry *entry);
void entry_touch(struct shard *shard, struct entry *entry);
void entry_take_duty(struct shard *shard, struct entry *entry);
void entry_take_lock(struct shard *shard, const struct etlm_lock *lock);
void entry_take_result(struct shard *shard, const struct name_step *step, int64_t revision);

/* waits.c: the mirror of etcd's waits */
void waits_change(struct shard *shard, const struct wait_list *changes, int64_t revision);
void waits_replace_all(struct shard *shard, const struct wait_list *all, int64_t revision);
void waits_replace_listed(struct shard *shard, const struct wait_list *list, int64_t revision);
void waits_replace(struct shard *shard, struct entry *entry, const struct wait_list *list,
		   int64_t revision);
int64_t waits_known_until(const struct shard *shard, const struct entry *entry);
const struct lock_wait *waits_own(const struct shard *shard, const struct entry *entry);
bool waits_own_live(const struct shard *shard, const struct entry *entry);
void waits_forget_told(struct entry *entry);
bool waits_any_live(const struct entry *entry);

/* judge.c: the lock rules, applied to what is known of an entry */
struct lock_wait judge_request(const struct shard *shard, const struct entry *entry);
void judge_queue(struct queue *queue, const struct shard *shard, const struct entry *entry,
		 const struct lock_wait *own_wait, bool lowering_claim);
bool judge_is_behind(const struct shard *shard, const struct entry *entry, bool rival);
bool judge_damaged(const struct entry *entry);
bool judge_refusal(const struct shard *shard, const struct entry *entry,
		   enum etlm_verdict *verdict);

/* react.c: answers and callbacks for the kernel */
/* It also wakes at @also_ms, unless that is past. */
void entry_set_timer(struct shard *shard, struct entry *entry, uint64_t also_ms);
void entry_react(struct shard *shard, struct entry *entry);

/* backlog.c: what a restarted daemon has yet to read back */
/* Once, when all that the kernel has reported is planned. */
void backlog_set_aside(struct shard *shard);
bool backlog_is_empty(const struct shard *shard);
void backlog_release(struct shard *shard, unsigned count);

/* ahead.c: @wait is a peer's, and this node's lock or claim is in its way */
void ahead_follow(struct shard *shard, const struct entry *entry, const struct lock_wait *wait);

/* plan.c: steps for etcd */
bool entry_plan(struct shard *shard, struct entry *entry, struct lock_batch *batch,
		bool lowering_claim);

/* range.c: the table of ranges, and what the kernel and etcd say of each */
struct range *range_find(struct shard *shard, struct etlm_name name);
struct range *range_get(struct shard *shard, struct etlm_name name);
void range_free(struct shard *shard, struct range *range);
void range_touch(struct shard *shard, struct range *range);
const struct etlm_claim *range_published(const struct shard *shard, const struct range *range);
void range_mark_taken(struct range *range, struct etlm_name name, unsigned mode);
void range_take_claim(struct shard *shard, const struct etlm_range_claim *record);
void range_take_result(struct shard *shard, const struct range_step *step, int64_t revision);

/* claims.c: when to claim, and what to give up */
enum route { BY_HOLDS, BY_OWN_CLAIM, BY_WIDENING };
enum route claims_route(const struct shard *shard, const struct entry *entry);
void claims_want(struct shard *shard, const struct entry *entry);
void claims_react(struct shard *shard, struct range *range);
void claims_drop_idle(struct shard *shard, struct etlm_name name);
bool claims_plan(struct shard *shard, struct range *range, struct lock_batch *batch);

#endif
