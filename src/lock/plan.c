// SPDX-License-Identifier: Apache-2.0
/*
 * The step that an entry needs in etcd. Giving up happens whatever the comparisons say. Grants,
 * to this node or to peers, happen only if they hold; if not, a request of ours queues instead.
 */
#include <utlist.h>

#include "lock/internal.h"

static struct name_step step_that_reads(const struct entry *entry)
{
	struct own_keys unchanged = { .mode = entry->published, .wait = WAIT_KEEP };

	return (struct name_step){
		.name = entry->name,
		.version = entry->version,
		.waits_revision = NO_REVISION,
		.claims_revision = NO_REVISION,
		.lvb_revision = NO_REVISION,
		.own_wait_revision = NO_REVISION,
		.mode_before = entry->published,
		.then = unchanged,
		.otherwise = unchanged,
	};
}

/* Brings our hold and the value block into line with the kernel. True if that is a change. */
static bool plan_release(struct entry *entry, struct name_step *step)
{
	step->then.mode = step->otherwise.mode = entry->held;
	if (etlm_writes_lvb(entry->published))
		step->lvb_write = entry->written;
	if (etlm_writes_lvb(entry->published) && entry->invalidates) {
		/* The control lock's reader ignores the invalid mark, and needs the bytes. */
		if (step->lvb_write.state == ETLM_LVB_ABSENT)
			step->lvb_write = entry->lvb;
		step->lvb_write.state = ETLM_LVB_INVALID;
	}
	if (!etlm_covers(entry->held, entry->published))
		entry->duty = true;
	return entry->held != entry->published || step->lvb_write.state != ETLM_LVB_ABSENT;
}

static struct lock_wait *plan_answer(struct name_step *step, struct arena *arena,
				     const struct lock_wait *wait, enum wait_state state)
{
	struct lock_wait *answer;

	if (!step->answers.items)
		step->answers.items = arena_alloc(arena, STEP_ANSWERS * sizeof(*answer));
	answer = &step->answers.items[step->answers.count++];
	*answer = *wait;
	answer->state = state;
	return answer;
}

static void plan_hand_off(const struct entry *entry, struct name_step *step, struct arena *arena,
			  const struct lock_wait *wait)
{
	struct lock_wait *answer = plan_answer(step, arena, wait, WAIT_GRANTED);

	if (step->lvb_write.state != ETLM_LVB_ABSENT) {
		answer->lvb = step->lvb_write;
	} else if (etlm_shares_lvb(entry->name)) {
		answer->lvb = entry->lvb;
		step->lvb_revision = entry->lvb_revision;
	}
}

static void plan_grants(const struct shard *shard, const struct entry *entry,
			struct name_step *step, struct arena *arena,
			const struct lock_wait *request, bool lowering_claim)
{
	struct queue queue;

	judge_queue(&queue, shard, entry, request, lowering_claim);
	for (size_t i = 0; i < queue.contender_count && step->answers.count < STEP_ANSWERS; i++) {
		const struct lock_wait *wait = queue.contenders[i].wait;

		if (queue.contenders[i].obstacles)
			continue;
		step->forbidden_modes |= etlm_conflicts(wait->wanted);
		if (wait == request)
			step->then = (struct own_keys){ wait->wanted, wait->request, WAIT_DELETE };
		else
			plan_hand_off(entry, step, arena, wait);
	}
	queue_fini(&queue);

	if (!step->forbidden_modes)
		return;
	step->waits_revision = waits_known_until(shard, entry);
	if (entry->range)
		step->claims_revision = entry->range->claims_revision;
}

static bool plan_refuses(const struct shard *shard, const struct entry *entry,
			 const struct lock_wait *wait)
{
	if (!wait_is_a_peers(shard, wait) || etlm_compatible(entry->held, wait->wanted))
		return false;
	if (wait_is_for_holder(wait))
		return wait->refuse_ms && wait->refuse_ms <= shard->now_ms;
	return wait->state == WAIT_TRYING;
}

static void plan_refusals(const struct shard *shard, const struct entry *entry,
			  struct name_step *step, struct arena *arena)
{
	/* Our own conversion may make room for the try, in this very step. */
	if (step->then.request)
		return;
	entry_for_each_wait(wait, entry)
		if (step->answers.count < STEP_ANSWERS && plan_refuses(shard, entry, wait))
			plan_answer(step, arena, wait, WAIT_REFUSED);
}

/* A peer may grant a live wait at any moment, so our keys change only if it is still there. */
static bool plan_while_waiting(const struct shard *shard, struct entry *entry,
			       struct name_step *step, const struct lock_wait *own, bool *contends)
{
	enum etlm_verdict verdict;

	step->own_wait_revision = own->revision;
	*contends = own->request == entry->request && !judge_refusal(shard, entry, &verdict);
	if (*contends)
		return false;
	step->then.wait = WAIT_DELETE;
	entry->duty = true;
	return true;
}

static bool plan_while_not_waiting(const struct shard *shard, struct entry *entry,
				   struct name_step *step, const struct lock_wait *own,
				   bool *contends)
{
	bool changes;

	*contends = false;
	if (entry->request && entry->published_request == entry->request)
		return false;
	changes = plan_release(entry, step);
	if (own && own->state != WAIT_DAMAGED) {
		step->then.wait = step->otherwise.wait = WAIT_DELETE;
		changes |= shard->leaving;
	}
	if (!entry->request)
		return changes;
	if (entry->wanted == ETLM_NL)
		return changes || !entry->looked;

	*contends = true;
	step->wait = judge_request(shard, entry);
	/* A plain try troubles no peer until it knows that only a claim is in its way. */
	if (step->wait.state == WAIT_QUEUED || wait_is_for_holder(&step->wait) || entry->looked)
		step->then.wait = step->otherwise.wait = WAIT_PUT;
	return true;
}

static bool plan_step(struct shard *shard, struct entry *entry, struct name_step *step,
		      struct arena *arena, bool lowering_claim)
{
	const struct lock_wait *own = waits_own(shard, entry);
	bool due = entry->look_ms && entry->look_ms <= shard->now_ms;
	struct lock_wait request;
	bool changes, contends, serves;

	if (due) {
		entry->look_ms = 0;
		entry->looked = false;
	}
	changes = wait_is_live(own) ? plan_while_waiting(shard, entry, step, own, &contends)
				    : plan_while_not_waiting(shard, entry, step, own, &contends);
	if (contends)
		request = judge_request(shard, entry);
	serves = entry->duty || (contends && (due || !judge_is_behind(shard, entry, false)));
	if (serves && !judge_damaged(entry) &&
	    (contends || !entry->request || entry->published_request != entry->request))
		plan_grants(shard, entry, step, arena, contends ? &request : NULL, lowering_claim);
	plan_refusals(shard, entry, step, arena);
	return changes || due || step->forbidden_modes || step->answers.count;
}

/* Adds the entry's step to the batch, which has room, if it needs one. May free the entry. */
bool entry_plan(struct shard *shard, struct entry *entry, struct lock_batch *batch,
		bool lowering_claim)
{
	struct name_step step = step_that_reads(entry);
	struct name_step *added;

	DELIST(entry_plan_list(shard, entry), entry, planned);
	if (claims_route(shard, entry) != BY_HOLDS) {
		claims_want(shard, entry);
		return false;
	}
	if (!entry->unsure && !plan_step(shard, entry, &step, batch->arena, lowering_claim)) {
		entry->duty = false;
		entry_free_if_idle(shard, entry);
		return false;
	}
	added = arena_alloc(batch->arena, sizeof(*added));
	*added = step;
	LL_APPEND(batch->names, added);
	batch->step_count++;
	entry->in_flight = true;
	if (entry->request)
		PROBE(request_planned, shard->space, entry->request, batch);
	return true;
}
