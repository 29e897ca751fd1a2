// SPDX-License-Identifier: Apache-2.0
/* The lock rules, applied to what is known of one entry. */
#include "lock/internal.h"

/* The kernel's request as a wait: the one in etcd, or else the one that would be put there. */
struct lock_wait judge_request(const struct shard *shard, const struct entry *entry)
{
	const struct lock_wait *own = waits_own(shard, entry);
	struct lock_wait wait = {
		.name = entry->name,
		.node = shard->self,
		.state = WAIT_QUEUED,
		.wanted = entry->wanted,
		.held = entry->held,
		.converts = entry->flags & ETLM_CONVERTS,
		.request = entry->request,
		.revision = WAIT_UNWRITTEN,
	};

	if (wait_is_live(own) && own->request == entry->request)
		return *own;
	if (entry->flags & ETLM_TRIES)
		wait.state = entry->flags & ETLM_NOTIFIES ? WAIT_ASKING : WAIT_TRYING;
	return wait;
}

static void judge_add_claims(struct queue *queue, const struct shard *shard,
			     const struct entry *entry, bool lowering_claim)
{
	const struct range *range = entry->range;

	for (size_t i = 0; range && i < range->claim_count; i++) {
		const struct range_owner *claim = &range->claims[i];
		bool lowered = lowering_claim && node_is(&claim->node, &shard->self);

		queue_add_claim(queue, &claim->node,
				etlm_claim_get(lowered ? range->granted : claim->claim,
					       etlm_range_offset(entry->name)));
	}
}

/*
 * Until it has looked, an entry hopes that no peer holds the lock. Hoping is free: the commit
 * compares, and its reply tells the truth.
 */
void judge_queue(struct queue *queue, const struct shard *shard, const struct entry *entry,
		 const struct lock_wait *own_wait, bool lowering_claim)
{
	*queue = (struct queue){ 0 };
	for (size_t i = 0; entry->looked && i < entry->holds.count; i++)
		queue_set_hold(queue, &entry->holds.items[i].node, entry->holds.items[i].mode);
	entry_for_each_wait(wait, entry) {
		if (wait_is_a_peers(shard, wait))
			queue_add_wait(queue, wait);
		else if (entry->looked && wait->state == WAIT_GRANTED &&
			 wait->revision > entry->holds_revision)
			queue_set_hold(queue, &wait->node, wait->wanted);
	}
	queue_set_hold(queue, &shard->self, entry->held);
	judge_add_claims(queue, shard, entry, lowering_claim);
	/* The kernel reports a release and the next request as one, but the release came first. */
	if (own_wait && own_wait->state == WAIT_QUEUED && own_wait->revision == WAIT_UNWRITTEN)
		queue_serve(queue);
	if (own_wait)
		queue_add_wait(queue, own_wait);
	queue_serve(queue);
}

/*
 * Whether our wait is queued behind another, or with @rival one that conflicts. The first waiter
 * then sees to the queue: if all did, each hand-off would cost a commit of each.
 */
bool judge_is_behind(const struct shard *shard, const struct entry *entry, bool rival)
{
	const struct lock_wait *own = waits_own(shard, entry);

	if (!own || own->state != WAIT_QUEUED || entry->name.type == ETLM_PLOCK)
		return false;
	entry_for_each_wait(wait, entry)
		if (wait_is_live(wait) && queue_order(wait, own) < 0 &&
		    !(rival && etlm_compatible(wait->wanted, own->wanted)))
			return true;
	return false;
}

bool judge_damaged(const struct entry *entry)
{
	entry_for_each_wait(wait, entry)
		if (wait->state == WAIT_DAMAGED)
			return true;
	return entry->damaged;
}

/* A claim alone never makes a try fail, and an ask that meets a hold is its holder's to answer. */
static bool judge_try_fails(const struct shard *shard, const struct entry *entry,
			    const struct lock_wait *request)
{
	unsigned obstacles = 0;
	struct queue queue;

	if (!entry->looked)
		return false;
	judge_queue(&queue, shard, entry, request, false);
	for (size_t i = 0; i < queue.contender_count; i++)
		if (queue.contenders[i].wait == request)
			obstacles = queue.contenders[i].obstacles;
	queue_fini(&queue);

	if (obstacles & BY_HOLD)
		return !wait_is_for_holder(request);
	return obstacles & BY_QUEUE;
}

/* Whether the request is to end without a grant. Its wait, if it has one, must go first. */
bool judge_refusal(const struct shard *shard, const struct entry *entry, enum etlm_verdict *verdict)
{
	struct lock_wait request = judge_request(shard, entry);

	*verdict = ETLM_CANCELLED;
	if (entry->cancelled || shard->leaving)
		return true;

	*verdict = ETLM_DEADLOCKED;
	entry_for_each_wait(wait, entry)
		if (wait_is_a_peers(shard, wait) && queue_deadlocks(&request, wait))
			return true;

	*verdict = ETLM_REFUSED;
	return request.state != WAIT_QUEUED && request.wanted != ETLM_NL &&
	       judge_try_fails(shard, entry, &request);
}
