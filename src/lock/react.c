// SPDX-License-Identifier: Apache-2.0
/* What an entry tells the kernel: answers, blocking callbacks and acknowledgements. */
#include <sys/param.h>

#include "base/log.h"
#include "lock/internal.h"

/*
 * GFS2 keeps a flock cached after its user has unlocked it, and never says that it will keep
 * one. So it gets this long to let go before a peer's "flock -n" is refused.
 */
#define FLOCK_GRACE_MS 250
/* A node holds another's journal only to replay it. */
#define REPLAY_GRACE_MS 3000

/* Whoever is next looks again, ever more rarely, in case the peer that should serve it failed. */
#define FIRST_LOOK_MS 1000
#define LAST_LOOK_MS 8000

static void react_answer(struct shard *shard, struct entry *entry, enum etlm_verdict verdict)
{
	struct etlm_answer *answer =
		&records_add(&shard->to_kernel, ETLM_ANSWER, shard->space)->answer;

	log_line(LOG_DEBUG, "answer space=%u type=%llu number=%llx held=%u wanted=%u verdict=%u",
		 shard->space, entry->name.type, entry->name.number, entry->held, entry->wanted,
		 verdict);
	PROBE(request_answered, shard->space, entry->request);
	answer->name = entry->name;
	answer->request = entry->request;
	answer->verdict = verdict;
	entry->request = 0;
	waits_forget_told(entry);
	entry->look_ms = 0;
	entry->look_pause_ms = 0;

	if (verdict == ETLM_GRANTED) {
		answer->lvb = entry->lvb;
		/* A move between PR and CW lets in those who waited for the old mode to go. */
		entry->duty |= !etlm_covers(entry->wanted, entry->held);
		entry->held = entry->wanted;
		entry->written.state = ETLM_LVB_ABSENT;
	} else if (verdict == ETLM_GRANTED_BY_CLAIM) {
		entry->held = ETLM_NL;
		entry->ack_due = false;
	}
}

static void react_to_peers_answer(struct shard *shard, struct entry *entry,
				  const struct lock_wait *answer)
{
	if (answer->state == WAIT_REFUSED) {
		react_answer(shard, entry, ETLM_REFUSED);
		return;
	}
	entry->published = entry->wanted;
	entry->published_request = entry->request;
	entry->lvb = answer->lvb;
	entry->lvb_revision = answer->revision;
	entry->looked = false;
	react_answer(shard, entry, ETLM_GRANTED);
}

static bool react_is_granted(const struct entry *entry)
{
	if (entry->wanted == ETLM_NL)
		return entry->looked && entry->published == ETLM_NL;
	return entry->published_request == entry->request;
}

static void react_to_request(struct shard *shard, struct entry *entry)
{
	const struct lock_wait *own = waits_own(shard, entry);
	enum etlm_verdict verdict;

	if (wait_is_live(own)) {
		PROBE(request_blocked, shard->space, entry->request);
		return;
	}
	if (own && own->state != WAIT_DAMAGED && own->request == entry->request) {
		react_to_peers_answer(shard, entry, own);
	} else if (react_is_granted(entry)) {
		if (!entry->damaged || shard->leaving)
			react_answer(shard, entry, ETLM_GRANTED);
	} else if (judge_refusal(shard, entry, &verdict)) {
		react_answer(shard, entry, verdict);
	} else if (claims_route(shard, entry) == BY_OWN_CLAIM && !entry->range->shrinking) {
		react_answer(shard, entry, ETLM_GRANTED_BY_CLAIM);
	}
}

static unsigned react_grace_ms(const struct shard *shard, struct etlm_name name)
{
	if (name.type == ETLM_JOURNAL && name.number + 1 != shard->slot)
		return REPLAY_GRACE_MS;
	return name.type == ETLM_FLOCK ? FLOCK_GRACE_MS : 0;
}

static void react_to_peer(struct shard *shard, struct entry *entry, struct lock_wait *wait)
{
	struct range *range = entry->range;

	if (range &&
	    !etlm_compatible(etlm_claim_get(range->granted, etlm_range_offset(entry->name)),
			     wait->wanted))
		range->recall_due = true;
	if (etlm_compatible(entry->held, wait->wanted))
		return;

	if (wait_is_for_holder(wait) && !wait->refuse_ms) {
		if (wait->state == WAIT_ASKING)
			shard_tell(shard, ETLM_ASK, entry->name, wait->wanted);
		wait->refuse_ms = shard->now_ms + react_grace_ms(shard, entry->name);
	} else if (wait->state == WAIT_QUEUED && !entry->request && !wait->told) {
		/*
		 * A node that has a deleted file open says so once for each callback. Without one
		 * of its own, each later node that closes the file would wait 5 s for that.
		 */
		shard_tell(shard, entry->name.type == ETLM_IOPEN ? ETLM_ASK : ETLM_BLOCK,
			   entry->name, wait->wanted);
		wait->told = true;
		ahead_follow(shard, entry, wait);
	}
}

static void react_to_commit(struct shard *shard, struct entry *entry)
{
	if (shard->leaving && entry->held != ETLM_NL) {
		entry->held = ETLM_NL;
		entry->looked = false;
	}
	/* Once the hold that wrote it has gone, a value is in etcd or was never meant to be. */
	if (!etlm_writes_lvb(entry->published))
		entry->written.state = ETLM_LVB_ABSENT;
	if (entry->ack_due && entry->published == entry->held &&
	    entry->written.state == ETLM_LVB_ABSENT) {
		/* The kernel waits for this only to forget the lock. */
		if (entry->held == ETLM_NL)
			shard_tell(shard, ETLM_ACK, entry->name, ETLM_NL)->serial = entry->version;
		entry->ack_due = false;
	}
}

static bool react_needs_look(const struct shard *shard, const struct entry *entry)
{
	if (entry->request && judge_damaged(entry))
		return true;
	if (judge_is_behind(shard, entry, true))
		return entry->look_ms && entry->look_ms <= shard->now_ms;
	return waits_own(shard, entry);
}

void entry_set_timer(struct shard *shard, struct entry *entry, uint64_t also_ms)
{
	if (!react_needs_look(shard, entry)) {
		entry->look_ms = 0;
	} else if (!entry->look_ms) {
		entry->look_pause_ms =
			MIN(MAX(2 * entry->look_pause_ms, FIRST_LOOK_MS), LAST_LOOK_MS);
		entry->look_ms = shard->now_ms + entry->look_pause_ms;
	}

	entry->wake_ms = entry->look_ms > shard->now_ms ? entry->look_ms : NEVER_MS;
	if (also_ms > shard->now_ms)
		entry->wake_ms = MIN(entry->wake_ms, also_ms);
	entry_for_each_wait(wait, entry)
		if (wait->refuse_ms > shard->now_ms)
			entry->wake_ms = MIN(entry->wake_ms, wait->refuse_ms);
	if (entry->wake_ms == NEVER_MS) {
		DELIST(&shard->timed, entry, timed);
	} else {
		ENLIST(&shard->timed, entry, timed);
		shard->entries_wake_ms = MIN(shard->entries_wake_ms, entry->wake_ms);
	}
}

void entry_react(struct shard *shard, struct entry *entry)
{
	bool settled = !entry->in_flight && !entry->unsure;

	if (settled && entry->request)
		react_to_request(shard, entry);
	if (settled && !entry->request)
		react_to_commit(shard, entry);
	entry_for_each_wait(wait, entry)
		if (wait_is_a_peers(shard, wait))
			react_to_peer(shard, entry, wait);
	entry_set_timer(shard, entry, 0);

	ENLIST(entry_plan_list(shard, entry), entry, planned);
	if (!entry->range)
		return;
	if (entry->request || waits_any_live(entry))
		ENLIST(&entry->range->active_entries, entry, active);
	else
		DELIST(&entry->range->active_entries, entry, active);
	range_touch(shard, entry->range);
}
