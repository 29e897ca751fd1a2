// SPDX-License-Identifier: Apache-2.0
/* The table of ranges, and what the kernel and etcd say of each. */
#include "base/must.h"
#include "lock/internal.h"

struct range *range_find(struct shard *shard, struct etlm_name name)
{
	struct etlm_name first = etlm_range_of(name);
	struct range *range;

	HASH_FIND(hh, shard->ranges, &first, sizeof(first), range);
	return range;
}

struct range *range_get(struct shard *shard, struct etlm_name name)
{
	struct range *range = range_find(shard, name);

	if (!range) {
		range = must_calloc(1, sizeof(*range));
		range->name = etlm_range_of(name);
		range->granted = range->taken = &no_claim;
		TAILQ_INIT(&range->planned_entries);
		TAILQ_INIT(&range->active_entries);
		HASH_ADD(hh, shard->ranges, name, sizeof(range->name), range);
	}
	range_touch(shard, range);
	return range;
}

static void range_keep_claims(struct range *range, const struct lock_claim *claims, size_t count)
{
	while (range->claim_count)
		claim_keep(&range->claims[--range->claim_count].claim, &no_claim);
	free(range->claims);
	range->claims = count ? must_calloc(count, sizeof(*range->claims)) : NULL;
	range->claim_count = count;
	for (size_t i = 0; i < count; i++) {
		range->claims[i] = (struct range_owner){ claims[i].node, &no_claim };
		claim_keep(&range->claims[i].claim, &claims[i].claim);
	}
}

void range_free(struct shard *shard, struct range *range)
{
	DELIST(&shard->touched_ranges, range, touched);
	DELIST(&shard->planned_ranges, range, planned);
	DELIST(&shard->lingering_ranges, range, lingering);
	DELIST(&shard->backlog_ranges, range, set_aside);
	HASH_DEL(shard->ranges, range);
	claim_keep(&range->granted, &no_claim);
	claim_keep(&range->taken, &no_claim);
	range_keep_claims(range, NULL, 0);
	free(range);
}

void range_touch(struct shard *shard, struct range *range)
{
	DELIST(&shard->lingering_ranges, range, lingering);
	ENLIST(&shard->touched_ranges, range, touched);
}

static void range_touch_active(struct shard *shard, struct range *range)
{
	struct entry *entry;

	range_touch(shard, range);
	TAILQ_FOREACH(entry, &range->active_entries, active)
		entry_touch(shard, entry);
}

const struct etlm_claim *range_published(const struct shard *shard, const struct range *range)
{
	for (size_t i = 0; i < range->claim_count; i++)
		if (node_is(&range->claims[i].node, &shard->self))
			return range->claims[i].claim;
	return &no_claim;
}

void range_mark_taken(struct range *range, struct etlm_name name, unsigned mode)
{
	unsigned offset = etlm_range_offset(name);
	struct etlm_claim taken;

	if (etlm_covers(etlm_claim_get(range->taken, offset), mode))
		return;
	taken = *range->taken;
	etlm_claim_set(&taken, offset, mode);
	claim_keep(&range->taken, &taken);
}

void range_take_claim(struct shard *shard, const struct etlm_range_claim *record)
{
	struct range *range = range_get(shard, record->name);

	claim_keep(&range->granted, &record->claim);
	range->shrinking = false;
	range->unsure |= !shard->started;
	range_touch_active(shard, range);
}

static void range_take_survey(struct range *range, const struct range_step *step, int64_t revision)
{
	const struct hold_list *holds = &step->found.holds;
	const struct wait_list *waits = &step->found.waits;

	claim_keep(&range->taken, &no_claim);
	for (size_t i = 0; i < holds->count; i++)
		range_mark_taken(range, holds->items[i].name, holds->items[i].mode);
	for (size_t i = 0; i < waits->count; i++)
		if (wait_is_live(&waits->items[i]) || waits->items[i].state == WAIT_DAMAGED)
			range_mark_taken(range, waits->items[i].name, ETLM_EX);
	range->survey_revision = revision;
}

/* A waiter that met our old claim may not learn that it has gone. We serve it. */
static void range_serve_waiters(struct shard *shard, const struct range_step *step,
				const struct etlm_claim *before, int64_t revision)
{
	for (size_t i = 0; i < step->found.waits.count; i++) {
		const struct lock_wait *wait = &step->found.waits.items[i];
		unsigned claimed =
			before ? etlm_claim_get(before, etlm_range_offset(wait->name)) : ETLM_EX;
		struct entry *entry = entry_find(shard, wait->name);

		if (wait_is_a_peers(shard, wait) && !etlm_compatible(claimed, wait->wanted) &&
		    !(entry->duty && entry->holds_revision == revision))
			entry_take_duty(shard, entry);
	}
}

static void range_hand_to_kernel(struct shard *shard, struct range *range,
				 const struct etlm_claim *claim)
{
	struct etlm_range_claim *record =
		&records_add(&shard->to_kernel, ETLM_WIDEN, shard->space)->claim;

	record->name = range->name;
	record->claim = *claim;
	claim_keep(&range->granted, claim);
	range->widened_ms = shard->now_ms;
}

void range_take_result(struct shard *shard, const struct range_step *step, int64_t revision)
{
	struct range *range = range_find(shard, step->name);
	const struct entry *entry;

	if (range->widening)
		TAILQ_FOREACH(entry, &range->active_entries, active)
			if (entry->request && entry->widenings)
				PROBE(request_resumed, shard->space, entry->request);
	range->in_flight = false;
	range->widening = false;
	range_touch_active(shard, range);
	if (!revision) {
		range->unsure |= step->action != RANGE_LOOK;
		return;
	}

	waits_replace_listed(shard, &step->found.waits, revision);
	if (step->action == RANGE_WIDEN)
		range_take_survey(range, step, revision);
	else
		range_serve_waiters(shard, step,
				    range->unsure ? NULL : range_published(shard, range), revision);

	range_keep_claims(range, step->found.claims, step->found.claim_count);
	range->claims_revision = revision;
	if (step->action == RANGE_CHECK)
		range->unsure = false;

	if (step->action == RANGE_WIDEN && step->found.succeeded && !shard->leaving)
		range_hand_to_kernel(shard, range, step->claim);
}
