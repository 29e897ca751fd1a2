// SPDX-License-Identifier: Apache-2.0
/* When to claim a range, and what to give up of it. */
#include <sys/param.h>
#include <utlist.h>

#include "lock/internal.h"

/* A request that cannot get a claim in this many commits settles for a hold. */
#define WIDENINGS_PER_REQUEST 3

/* A range is fought over if several claims in a row are recalled before they have paid off. */
#define EARLY_RECALL_MS 100
#define EARLY_RECALLS 3
#define HOLDS_ONLY_MS 2000

/* What we know of peers' claims saves a commit if we come back to a range. */
#define LINGER_MS 30000

static bool claims_peers_allow(const struct shard *shard, const struct range *range,
			       unsigned offset, unsigned mode)
{
	for (size_t i = 0; i < range->claim_count; i++)
		if (!node_is(&range->claims[i].node, &shard->self) &&
		    !etlm_compatible(etlm_claim_get(range->claims[i].claim, offset), mode))
			return false;
	return etlm_compatible(etlm_claim_get(range->taken, offset), mode);
}

enum route claims_route(const struct shard *shard, const struct entry *entry)
{
	const struct range *range = entry->range;
	unsigned offset = etlm_range_offset(entry->name);
	unsigned claimed;

	if (!range || !entry->request || entry->wanted == ETLM_NL || entry->published != ETLM_NL ||
	    entry->unsure || waits_any_live(entry) || judge_damaged(entry))
		return BY_HOLDS;
	claimed = etlm_claim_get(range->granted, offset);
	if (!etlm_covers(claimed, entry->held))
		return BY_HOLDS;
	if (etlm_covers(claimed, entry->wanted))
		return BY_OWN_CLAIM;
	if (shard->now_ms < range->holds_only_until_ms ||
	    entry->widenings >= WIDENINGS_PER_REQUEST ||
	    !claims_peers_allow(shard, range, offset, etlm_claim_mode_for(entry->wanted)))
		return BY_HOLDS;
	return BY_WIDENING;
}

void claims_want(struct shard *shard, const struct entry *entry)
{
	struct etlm_name inode = { .type = ETLM_INODE, .number = entry->name.number };
	struct range *range = entry->range;

	if (claims_route(shard, entry) != BY_WIDENING)
		return;
	range->wanted = MAX(range->wanted, etlm_claim_mode_for(entry->wanted));

	/* GFS2 asks for the inode lock next. If nobody is there, the same commit claims that too.
	 */
	if (entry->name.type == ETLM_IOPEN && !range_find(shard, inode)) {
		range = range_get(shard, inode);
		range->wanted = ETLM_EX;
		ENLIST(&shard->planned_ranges, range, planned);
	}
}

static void claims_shrink(struct shard *shard, struct range *range, struct etlm_name name,
			  unsigned ceiling, bool spare_tail)
{
	shard_tell(shard, ETLM_SHRINK, name, ceiling)->spare_tail = spare_tail;
	range->shrinking = true;
}

static void claims_count_recall(const struct shard *shard, struct range *range)
{
	if (!range->widened_ms)
		return;
	range->early_recalls =
		shard->now_ms - range->widened_ms < EARLY_RECALL_MS ? range->early_recalls + 1 : 0;
	range->widened_ms = 0;
	if (range->early_recalls >= EARLY_RECALLS) {
		range->holds_only_until_ms = shard->now_ms + HOLDS_ONLY_MS;
		range->early_recalls--;
	}
}

/* Gives up the names that peers wait for, and those around them that the kernel does not hold. */
static void claims_recall(struct shard *shard, struct range *range)
{
	struct etlm_name last = { 0 };
	unsigned ceiling = ETLM_PR;
	struct entry *entry;

	TAILQ_FOREACH(entry, &range->active_entries, active) {
		unsigned claimed = etlm_claim_get(range->granted, etlm_range_offset(entry->name));

		entry_for_each_wait(wait, entry) {
			if (!wait_is_a_peers(shard, wait) || etlm_compatible(claimed, wait->wanted))
				continue;
			shard_tell(shard, ETLM_RECALL, entry->name, wait->wanted);
			/*
			 * Saves a round trip; the kernel drops it if it holds nothing in the way.
			 * An iopen lock is called back for each waiter anyway, and must not be
			 * twice.
			 */
			if (wait->state == WAIT_QUEUED && entry->name.type == ETLM_INODE)
				shard_tell(shard, ETLM_BLOCK, entry->name, wait->wanted);
			ahead_follow(shard, entry, wait);
			if (!etlm_compatible(ceiling, wait->wanted))
				ceiling = ETLM_NL;
			if (entry->name.number >= last.number)
				last = entry->name;
		}
	}
	if (!last.type)
		return;
	/* A creator goes on above its last inode. */
	claims_shrink(shard, range, last, ceiling, last.type == ETLM_INODE);
	claims_count_recall(shard, range);
}

/* Shrinking and widening never overlap, or neither side would know what the other had seen. */
static bool claims_may_shrink(const struct shard *shard, const struct range *range)
{
	return !range->shrinking && !range->widening && !shard->leaving;
}

void claims_react(struct shard *shard, struct range *range)
{
	if (range->recall_due && claims_may_shrink(shard, range)) {
		range->recall_due = false;
		claims_recall(shard, range);
	}
	ENLIST(&shard->planned_ranges, range, planned);
}

void claims_drop_idle(struct shard *shard, struct etlm_name name)
{
	struct range *range = range_find(shard, name);

	if (range && !etlm_claim_empty(range->granted) && claims_may_shrink(shard, range))
		claims_shrink(shard, range, name, ETLM_NL, false);
}

static bool claims_lowering_due(const struct shard *shard, const struct range *range)
{
	const struct etlm_claim *published = range_published(shard, range);

	for (unsigned word = 0; word < ETLM_RANGE_WORDS; word++)
		if (published->shared[word] & ~range->granted->shared[word] ||
		    published->exclusive[word] & ~range->granted->exclusive[word])
			return true;
	return false;
}

/*
 * A claim may shrink only in or after the commit that publishes the locks it no longer covers.
 * So those go first, and the claim shrinks with them if they all fit.
 */
static bool claims_can_lower(struct range *range, const struct lock_batch *batch)
{
	size_t steps = batch->step_count + 1;
	struct entry *entry, *next;
	bool sure = !range->unsure;

	for (entry = TAILQ_FIRST(&range->planned_entries); entry; entry = next) {
		next = TAILQ_NEXT(entry, planned);
		if (!entry->unsure && (entry->published != ETLM_NL || entry->held == ETLM_NL))
			continue;
		TAILQ_REMOVE(&range->planned_entries, entry, planned);
		TAILQ_INSERT_HEAD(&range->planned_entries, entry, planned);
		sure &= !entry->unsure;
		steps++;
	}
	return sure && steps <= BATCH_STEPS;
}

static void claims_hand_over(struct shard *shard, struct range *range)
{
	const struct etlm_claim *published = range_published(shard, range);
	struct entry *entry;

	TAILQ_FOREACH(entry, &range->active_entries, active) {
		unsigned offset = etlm_range_offset(entry->name);

		if (etlm_claim_get(published, offset) != etlm_claim_get(range->granted, offset))
			entry_take_duty(shard, entry);
	}
}

static void claims_fill_widened(const struct shard *shard, const struct range *range,
				struct etlm_claim *claim)
{
	struct etlm_claim taken = *range->taken;

	for (size_t i = 0; i < range->claim_count; i++)
		if (!node_is(&range->claims[i].node, &shard->self))
			etlm_claim_add(&taken, range->claims[i].claim);
	for (unsigned word = 0; word < ETLM_RANGE_WORDS; word++) {
		if (range->wanted == ETLM_EX)
			claim->exclusive[word] = ~taken.shared[word];
		else
			claim->shared[word] = ~taken.exclusive[word];
	}
	etlm_claim_add(claim, claim);
	etlm_claim_add(claim, range->granted);
}

static void claims_add_step(const struct shard *shard, struct range *range,
			    struct lock_batch *batch, enum range_action action)
{
	struct range_step *step = arena_alloc(batch->arena, sizeof(*step));
	struct entry *entry;

	step->name = range->name;
	step->action = action;
	if (action >= RANGE_LOWER)
		step->claim = arena_alloc(batch->arena, sizeof(*step->claim));
	if (action == RANGE_LOWER)
		*step->claim = *range->granted;
	if (action == RANGE_WIDEN) {
		claims_fill_widened(shard, range, step->claim);
		step->claims_revision = range->claims_revision;
		step->survey_revision = range->survey_revision;
		range->widening = true;
		TAILQ_FOREACH(entry, &range->active_entries, active) {
			if (claims_route(shard, entry) != BY_WIDENING)
				continue;
			PROBE(request_planned, shard->space, entry->request, batch);
			if (++entry->widenings == WIDENINGS_PER_REQUEST)
				range->holds_only_until_ms = shard->now_ms + HOLDS_ONLY_MS;
		}
	}
	LL_APPEND(batch->ranges, step);
	batch->step_count++;
	range->in_flight = true;
}

static void claims_forget_if_idle(struct shard *shard, struct range *range)
{
	if (range->entry_count || range->in_flight || range->shrinking ||
	    !etlm_claim_empty(range->granted) || claims_lowering_due(shard, range))
		return;
	if (!range->claims_revision) {
		range_free(shard, range);
	} else if (!LISTED(range, lingering)) {
		DELIST(&shard->touched_ranges, range, touched);
		range->forget_ms = shard->now_ms + LINGER_MS;
		ENLIST(&shard->lingering_ranges, range, lingering);
	}
}

/* Whether GFS2 has been told to let go of the lock, and no peer gains by hearing of it before. */
static bool claims_is_on_its_way_out(const struct shard *shard, const struct entry *entry)
{
	if (entry->unsure || entry->request || entry->published != ETLM_NL || !entry->waits.count)
		return false;
	entry_for_each_wait(wait, entry)
		if (!wait_is_a_peers(shard, wait) || wait->state != WAIT_QUEUED ||
		    etlm_compatible(entry->held, wait->wanted))
			return false;
	return true;
}

/* The old claim covers such locks, so the commit that hands them over can lower it as well. */
static bool claims_await_release(const struct shard *shard, const struct range *range)
{
	const struct entry *entry;

	if (range->unsure || range->wanted || shard->leaving)
		return false;
	TAILQ_FOREACH(entry, &range->planned_entries, planned)
		if (!claims_is_on_its_way_out(shard, entry))
			return false;
	return !TAILQ_EMPTY(&range->planned_entries);
}

/* Plans the range and its entries, as far as the batch has room. False if some must wait. */
bool claims_plan(struct shard *shard, struct range *range, struct lock_batch *batch)
{
	bool lowering_due = claims_lowering_due(shard, range);
	bool lowering = lowering_due && claims_can_lower(range, batch);
	bool has_name_steps = false;
	struct entry *entry;

	if (claims_await_release(shard, range)) {
		DELIST(&shard->planned_ranges, range, planned);
		return true;
	}
	if (batch->step_count + 2 > BATCH_STEPS)
		return false;
	if (lowering)
		claims_hand_over(shard, range);
	while ((entry = TAILQ_FIRST(&range->planned_entries)) &&
	       batch->step_count + 1 < BATCH_STEPS)
		has_name_steps |= entry_plan(shard, entry, batch, lowering);

	if (range->unsure)
		claims_add_step(shard, range, batch, RANGE_CHECK);
	else if (lowering)
		claims_add_step(shard, range, batch, RANGE_LOWER);
	else if (range->wanted && !range->shrinking && !lowering_due && !shard->leaving)
		claims_add_step(shard, range, batch, RANGE_WIDEN);
	else if (has_name_steps)
		claims_add_step(shard, range, batch, RANGE_LOOK);
	/* Whatever kept it from widening will touch the requests again when it is over. */
	range->wanted = ETLM_NL;

	if (entry || (lowering_due && !range->in_flight))
		return false;
	DELIST(&shard->planned_ranges, range, planned);
	claims_forget_if_idle(shard, range);
	return true;
}
