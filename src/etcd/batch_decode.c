// SPDX-License-Identifier: Apache-2.0
/* What each step read back. The reads are a step's last operations, and are taken from the end. */
#include "base/must.h"
#include "etcd/batch_txn.h"
#include "etcd/schema.h"

struct decoder {
	struct arena *arena;
	const char *space;
	const struct etcd_result *step;
	size_t unread;
	bool damaged;
};

static const struct etcd_result *take_last(struct decoder *decoder)
{
	ASSERT(decoder->unread);
	return &decoder->step->results[--decoder->unread];
}

/* Whether the key is about a name at all. */
static bool check(struct decoder *decoder, enum parsed parsed, const struct etcd_kv *kv)
{
	if (parsed != PARSED)
		schema_report(kv);
	decoder->damaged |= parsed == PARSED_DAMAGED;
	return parsed != PARSED_NAMELESS;
}

static struct wait_list take_waits(struct decoder *decoder)
{
	const struct etcd_result *read = take_last(decoder);
	struct wait_list waits = { arena_alloc(decoder->arena, read->count * sizeof(*waits.items)),
				   0 };

	for (const struct etcd_kv *kv = read->kvs; kv && kv < read->kvs + read->count; kv++)
		waits.count +=
			check(decoder,
			      schema_parse_wait(decoder->space, kv, &waits.items[waits.count]), kv);
	return waits;
}

static struct hold_list take_holds(struct decoder *decoder)
{
	const struct etcd_result *read = take_last(decoder);
	struct hold_list holds = { arena_alloc(decoder->arena, read->count * sizeof(*holds.items)),
				   0 };

	for (const struct etcd_kv *kv = read->kvs; kv && kv < read->kvs + read->count; kv++)
		holds.count +=
			check(decoder,
			      schema_parse_hold(decoder->space, kv, &holds.items[holds.count]), kv);
	return holds;
}

static void decode_name_step(struct decoder *decoder, struct name_step *step)
{
	step->found.waits = take_waits(decoder);
	/* A damaged wait speaks for itself, and the watch sees it go. */
	decoder->damaged = false;
	step->found.holds = take_holds(decoder);
	if (etlm_shares_lvb(step->name)) {
		const struct etcd_result *read = take_last(decoder);

		if (read->count)
			check(decoder,
			      schema_parse_lvb(decoder->space, read->kvs, &step->found.lvb),
			      read->kvs);
	}
	step->found.damaged = decoder->damaged;
}

static void decode_range_step(struct decoder *decoder, struct range_step *step)
{
	const struct etcd_result *read = take_last(decoder);
	struct etlm_name range;

	step->found.claims = arena_alloc(decoder->arena, read->count * sizeof(struct lock_claim));
	for (const struct etcd_kv *kv = read->kvs; kv && kv < read->kvs + read->count; kv++)
		step->found.claim_count +=
			check(decoder,
			      schema_parse_claim(decoder->space, kv, &range,
						 &step->found.claims[step->found.claim_count]),
			      kv);
	if (step->action != RANGE_LOOK)
		step->found.waits = take_waits(decoder);
	if (step->action == RANGE_WIDEN) {
		decoder->damaged = false;
		step->found.holds = take_holds(decoder);
		/* Each name is then asked for by itself, and the damaged one is found out. */
		for (size_t i = 0; decoder->damaged && i < step->found.holds.count; i++)
			step->found.holds.items[i].mode = ETLM_EX;
		step->found.succeeded = take_last(decoder)->succeeded;
	}
}

static void decode_file_step(struct decoder *decoder, struct file_step *step)
{
	const struct etcd_result *read = take_last(decoder);
	struct etlm_name file;

	step->found.claims = arena_alloc(decoder->arena, read->count * sizeof(struct file_claim));
	for (const struct etcd_kv *kv = read->kvs; kv && kv < read->kvs + read->count; kv++)
		step->found.claim_count +=
			check(decoder,
			      schema_parse_file_claim(decoder->arena, decoder->space, kv, &file,
						      &step->found.claims[step->found.claim_count]),
			      kv);
	step->found.damaged = decoder->damaged;
	step->found.waits = take_waits(decoder);
	step->found.taken = take_last(decoder)->succeeded;
}

void batch_decode(struct lock_batch *batch, const char *space, const struct etcd_result *result)
{
	const struct etcd_result *next = result->results;

	ASSERT(result->count == batch->step_count);
	for (struct name_step *step = batch->names; step; step = step->next, next++)
		decode_name_step(&(struct decoder){ batch->arena, space, next, next->count, false },
				 step);
	for (struct range_step *step = batch->ranges; step; step = step->next, next++)
		decode_range_step(
			&(struct decoder){ batch->arena, space, next, next->count, false }, step);
	for (struct file_step *step = batch->files; step; step = step->next, next++)
		decode_file_step(&(struct decoder){ batch->arena, space, next, next->count, false },
				 step);
}
