// SPDX-License-Identifier: Apache-2.0
/* A shard's inputs, its timers, and the order in which it fills a batch. */
#include <sys/param.h>

#include "base/must.h"
#include "lock/file.h"

/* Timers fire together, since each firing walks the list. */
#define TIMER_GRAIN_MS 50
/* The steps that the backlog gets in a batch that has other work. */
#define BACKLOG_SHARE 2

unsigned shard_of(struct etlm_name name, unsigned count)
{
	/* Without the type, so that a file's inode and iopen locks meet. */
	const struct etlm_name range = { .number = etlm_range_of(name).number };

	return etlm_ordered(name) ? 0 : name_hash(&range) % count;
}

struct shard *shard_new(uint32_t space, const struct node_name *self)
{
	struct shard *shard = must_calloc(1, sizeof(*shard));

	shard->space = space;
	shard->self = *self;
	shard->entries_wake_ms = NEVER_MS;
	TAILQ_INIT(&shard->touched);
	TAILQ_INIT(&shard->planned_ordered);
	TAILQ_INIT(&shard->planned_plain);
	TAILQ_INIT(&shard->timed);
	TAILQ_INIT(&shard->touched_ranges);
	TAILQ_INIT(&shard->planned_ranges);
	TAILQ_INIT(&shard->lingering_ranges);
	TAILQ_INIT(&shard->backlog);
	TAILQ_INIT(&shard->backlog_ranges);
	return shard;
}

void shard_free(struct shard *shard)
{
	while (shard->entries) {
		file_destroy(shard->entries->file);
		entry_free(shard, shard->entries);
	}
	while (shard->ranges)
		range_free(shard, shard->ranges);
	records_fini(&shard->to_kernel);
	free(shard);
}

struct etlm_note *shard_tell(struct shard *shard, enum etlm_kind kind, struct etlm_name name,
			     unsigned mode)
{
	struct etlm_note *note = &records_add(&shard->to_kernel, kind, shard->space)->note;

	note->name = name;
	note->mode = mode;
	return note;
}

static void shard_take_cancel(struct shard *shard, const struct etlm_note *cancel)
{
	struct entry *entry = entry_find(shard, cancel->name);

	if (entry && entry->request == cancel->serial) {
		entry->cancelled = true;
		entry_touch(shard, entry);
	}
}

static void shard_take_records(struct shard *shard, const struct records *records)
{
	etlm_for_each_record(record, records->bytes, records->size) {
		if (record->head.kind == ETLM_LOCK)
			entry_take_lock(shard, &record->lock);
		else if (record->head.kind == ETLM_CANCEL)
			shard_take_cancel(shard, &record->note);
		else if (record->head.kind == ETLM_CLAIM)
			range_take_claim(shard, &record->claim);
		else if (record->head.kind == ETLM_IDLE)
			claims_drop_idle(shard, record->note.name);
		else
			file_take_record(shard, record);
	}
}

static void shard_take_result(struct shard *shard, const struct lock_batch *batch)
{
	shard->batch_in_flight = false;
	for (const struct name_step *step = batch->names; step; step = step->next)
		entry_take_result(shard, step, batch->revision);
	for (const struct range_step *step = batch->ranges; step; step = step->next)
		range_take_result(shard, step, batch->revision);
	for (const struct file_step *step = batch->files; step; step = step->next)
		file_take_result(shard, step, batch->revision);
}

static void shard_take_own_claim(struct shard *shard, struct etlm_name name)
{
	if (name.type == ETLM_PLOCK)
		entry_get(shard, name)->unsure = true;
	else
		range_get(shard, name)->unsure = true;
}

static void shard_review(struct shard *shard)
{
	for (struct entry *entry = shard->entries; entry; entry = entry->hh.next) {
		if (waits_own_live(shard, entry)) {
			entry->look_ms = shard->now_ms;
			entry_touch(shard, entry);
		}
	}
}

static void shard_leave(struct shard *shard)
{
	shard->leaving = true;
	for (struct entry *entry = shard->entries; entry; entry = entry->hh.next) {
		entry->invalidates = etlm_writes_lvb(entry->held) && lock_has_lvb(entry->name);
		entry_touch(shard, entry);
	}
	for (struct range *range = shard->ranges; range; range = range->hh.next) {
		claim_keep(&range->granted, &no_claim);
		range->shrinking = false;
		range_touch(shard, range);
	}
}

void shard_input_fini(struct shard_input *input)
{
	records_fini(&input->records);
	free(input->waits.items);
	if (input->batch)
		arena_free(input->batch->arena);
}

void shard_output_fini(struct shard_output *output)
{
	records_fini(&output->records);
	if (output->batch)
		arena_free(output->batch->arena);
}

void shard_receive(struct shard *shard, struct shard_input *input, uint64_t now_ms)
{
	shard->now_ms = now_ms;
	switch (input->kind) {
	case SHARD_END:
		break;
	case SHARD_RECORDS:
		shard_take_records(shard, &input->records);
		break;
	case SHARD_WAIT_CHANGES:
		waits_change(shard, &input->waits, input->revision);
		break;
	case SHARD_WAIT_LIST:
		waits_replace_all(shard, &input->waits, input->revision);
		break;
	case SHARD_OWN_CLAIM:
		shard_take_own_claim(shard, input->range);
		break;
	case SHARD_START:
		shard->started = true;
		shard->slot = input->slot;
		break;
	case SHARD_REVIEW:
		shard_review(shard);
		break;
	case SHARD_RESULT:
		shard_take_result(shard, input->batch);
		break;
	case SHARD_LEAVE:
		shard_leave(shard);
		break;
	}
	shard_input_fini(input);
}

static void shard_fire_timers(struct shard *shard)
{
	struct entry *entry;

	if (shard->now_ms < shard->entries_wake_ms)
		return;
	shard->entries_wake_ms = NEVER_MS;
	TAILQ_FOREACH(entry, &shard->timed, timed) {
		if (entry->wake_ms <= shard->now_ms)
			entry_touch(shard, entry);
		else
			shard->entries_wake_ms = MIN(shard->entries_wake_ms, entry->wake_ms);
	}
	shard->entries_wake_ms = MAX(shard->entries_wake_ms, shard->now_ms + TIMER_GRAIN_MS);
}

static void shard_react(struct shard *shard)
{
	struct entry *entry;
	struct range *range;

	while ((entry = TAILQ_FIRST(&shard->touched))) {
		DELIST(&shard->touched, entry, touched);
		if (entry_is_file(entry))
			file_react(shard, entry);
		else
			entry_react(shard, entry);
	}
	while ((range = TAILQ_FIRST(&shard->touched_ranges))) {
		DELIST(&shard->touched_ranges, range, touched);
		claims_react(shard, range);
	}
}

static void shard_plan_entries(struct shard *shard, struct entry_list *list,
			       struct lock_batch *batch, size_t limit)
{
	while (!TAILQ_EMPTY(list) && batch->step_count < limit) {
		if (entry_is_file(TAILQ_FIRST(list)))
			file_plan(shard, TAILQ_FIRST(list), batch);
		else
			entry_plan(shard, TAILQ_FIRST(list), batch, false);
	}
}

/* All at once, so none goes while an earlier release of another may still have to be made. */
static void shard_plan_ordered(struct shard *shard, struct lock_batch *batch)
{
	struct entry *entry, *next;

	for (entry = TAILQ_FIRST(&shard->planned_ordered); entry; entry = next) {
		next = TAILQ_NEXT(entry, planned);
		if (entry->unsure && batch->step_count < BATCH_STEPS)
			entry_plan(shard, entry, batch, false);
	}
	if (!batch->step_count)
		shard_plan_entries(shard, &shard->planned_ordered, batch, BATCH_STEPS);
}

static bool shard_has_plans(const struct shard *shard)
{
	return !TAILQ_EMPTY(&shard->planned_ordered) || !TAILQ_EMPTY(&shard->planned_plain) ||
	       !TAILQ_EMPTY(&shard->planned_ranges);
}

static struct lock_batch *shard_plan(struct shard *shard)
{
	struct arena *arena = arena_new();
	struct lock_batch *batch = arena_alloc(arena, sizeof(*batch));
	struct range *range;

	batch->arena = arena;
	shard_plan_ordered(shard, batch);
	/* Ranges are sure of half the room, and take turns at being first. */
	shard_plan_entries(shard, &shard->planned_plain, batch, BATCH_STEPS / 2);
	while ((range = TAILQ_FIRST(&shard->planned_ranges)) && claims_plan(shard, range, batch))
		;
	if (range && range->in_flight) {
		DELIST(&shard->planned_ranges, range, planned);
		ENLIST(&shard->planned_ranges, range, planned);
	}
	shard_plan_entries(shard, &shard->planned_plain, batch, BATCH_STEPS);

	if (batch->step_count)
		return batch;
	arena_free(arena);
	return NULL;
}

static uint64_t shard_forget_ranges(struct shard *shard)
{
	struct range *range;

	while ((range = TAILQ_FIRST(&shard->lingering_ranges)) && range->forget_ms <= shard->now_ms)
		range_free(shard, range);
	return range ? range->forget_ms : NEVER_MS;
}

struct shard_output shard_flush(struct shard *shard, uint64_t now_ms)
{
	struct shard_output output = { .space = shard->space, .wake_ms = NEVER_MS };
	uint64_t ranges_wake_ms;

	if (!shard->started)
		return output;
	shard->now_ms = now_ms;
	shard_fire_timers(shard);
	shard_react(shard);
	if (!shard->flushed)
		backlog_set_aside(shard);
	shard->flushed = true;
	/* A round that adds no step still clears the lists of entries that needed none. */
	while (!shard->batch_in_flight && (shard_has_plans(shard) || !backlog_is_empty(shard))) {
		backlog_release(shard, shard_has_plans(shard) ? BACKLOG_SHARE : BATCH_STEPS - 2);
		output.batch = shard_plan(shard);
		shard->batch_in_flight = output.batch;
	}

	ranges_wake_ms = shard_forget_ranges(shard);
	output.wake_ms = MIN(shard->entries_wake_ms, ranges_wake_ms);
	output.drained = shard->leaving && !shard->batch_in_flight && !shard->drained;
	shard->drained |= output.drained;
	output.records = shard->to_kernel;
	shard->to_kernel = (struct records){ 0 };
	return output;
}
