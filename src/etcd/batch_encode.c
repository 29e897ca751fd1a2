// SPDX-License-Identifier: Apache-2.0
/* The comparisons and writes of each step. Every grant rests on a comparison made here. */
#include <stdlib.h>

#include "etcd/batch_txn.h"
#include "etcd/schema.h"

struct encoder {
	struct arena *arena;
	const char *space;
	const struct node_name *self;
};

static struct etcd_span span_of(const struct encoder *encoder, enum space_key kind,
				struct etlm_name name)
{
	return etcd_prefix(encoder->arena,
			   schema_name_prefix(encoder->arena, encoder->space, kind, name));
}

static struct etcd_span hold_alone(const struct encoder *encoder, struct etlm_name name,
				   unsigned mode, const struct node_name *node)
{
	const char *key = schema_hold_key(encoder->arena, encoder->space, name, mode, node);

	return (struct etcd_span){ key, etcd_span_after(encoder->arena, etcd_key(key), key).key };
}

static int span_order(const void *a, const void *b)
{
	return strcmp(((const struct etcd_span *)a)->key, ((const struct etcd_span *)b)->key);
}

/*
 * The name has no hold but those in harmless modes and those that this step replaces. Put that
 * way round, a key that is in no mode at all stops the grant too.
 */
static void if_no_conflict(const struct encoder *encoder, struct etcd_txn *txn,
			   const struct name_step *step)
{
	struct etcd_span allowed[ETLM_MODES + 1 + STEP_ANSWERS];
	struct etcd_span rest = span_of(encoder, KEY_HOLD, step->name);
	size_t count = 0;

	for (unsigned mode = ETLM_CR; mode < ETLM_MODES; mode++)
		if (!(step->forbidden_modes & ETLM_BIT(mode)))
			allowed[count++] = etcd_prefix(
				encoder->arena, schema_hold_key(encoder->arena, encoder->space,
								step->name, mode, NULL));
	if (step->forbidden_modes & ETLM_BIT(step->mode_before))
		allowed[count++] =
			hold_alone(encoder, step->name, step->mode_before, encoder->self);
	for (size_t i = 0; i < step->answers.count; i++) {
		const struct lock_wait *wait = &step->answers.items[i];

		if (wait->state == WAIT_GRANTED && step->forbidden_modes & ETLM_BIT(wait->held))
			allowed[count++] = hold_alone(encoder, step->name, wait->held, &wait->node);
	}

	qsort(allowed, count, sizeof(*allowed), span_order);
	for (size_t i = 0; i < count; i++) {
		etcd_if_empty(txn, (struct etcd_span){ rest.key, allowed[i].key });
		rest.key = allowed[i].end;
	}
	etcd_if_empty(txn, rest);
}

static const char *wait_key(const struct encoder *encoder, struct etlm_name name,
			    const struct node_name *node)
{
	return schema_owned_key(encoder->arena, encoder->space, KEY_WAIT, name, node);
}

static struct etcd_span lvb_key(const struct encoder *encoder, struct etlm_name name)
{
	return etcd_key(schema_name_prefix(encoder->arena, encoder->space, KEY_LVB, name));
}

static void encode_condition(const struct encoder *encoder, struct etcd_txn *txn,
			     const struct name_step *step)
{
	struct etlm_name name = step->name;

	if (step->forbidden_modes)
		if_no_conflict(encoder, txn, step);
	if (step->waits_revision != NO_REVISION)
		etcd_if_unchanged_since(txn, span_of(encoder, KEY_WAIT, name),
					step->waits_revision);
	if (step->claims_revision != NO_REVISION)
		etcd_if_unchanged_since(txn, span_of(encoder, KEY_CLAIM, etlm_range_of(name)),
					step->claims_revision);
	if (step->lvb_revision != NO_REVISION)
		etcd_if_unchanged_since(txn, lvb_key(encoder, name), step->lvb_revision);
	if (step->own_wait_revision != NO_REVISION)
		etcd_if_written_at(txn, wait_key(encoder, name, encoder->self),
				   step->own_wait_revision);
	for (size_t i = 0; i < step->answers.count; i++)
		etcd_if_written_at(txn, wait_key(encoder, name, &step->answers.items[i].node),
				   step->answers.items[i].revision);
}

static void move_hold(const struct encoder *encoder, struct etcd_branch *branch,
		      const struct lock_hold *hold, unsigned mode_before)
{
	struct arena *arena = encoder->arena;

	if (mode_before != ETLM_NL && mode_before != hold->mode)
		etcd_delete(branch, etcd_key(schema_hold_key(arena, encoder->space, hold->name,
							     mode_before, &hold->node)));
	if (hold->mode != ETLM_NL && (mode_before != hold->mode || hold->request))
		etcd_put(
			branch,
			schema_hold_key(arena, encoder->space, hold->name, hold->mode, &hold->node),
			schema_hold_value(arena, hold->request));
}

static void put_wait(const struct encoder *encoder, struct etcd_branch *branch,
		     const struct lock_wait *wait)
{
	etcd_put(branch, schema_wait_key(encoder->arena, encoder->space, wait),
		 schema_wait_value(encoder->arena, wait));
}

static void encode_answers(const struct encoder *encoder, struct etcd_branch *branch,
			   const struct wait_list *answers)
{
	for (size_t i = 0; i < answers->count; i++) {
		const struct lock_wait *wait = &answers->items[i];

		put_wait(encoder, branch, wait);
		if (wait->state == WAIT_GRANTED)
			move_hold(encoder, branch,
				  &(struct lock_hold){ wait->name, wait->node, wait->wanted,
						       wait->request },
				  wait->held);
	}
}

static void encode_own_keys(const struct encoder *encoder, struct etcd_branch *branch,
			    const struct name_step *step, const struct own_keys *own)
{
	move_hold(encoder, branch,
		  &(struct lock_hold){ step->name, *encoder->self, own->mode, own->request },
		  step->mode_before);
	if (own->wait == WAIT_PUT)
		put_wait(encoder, branch, &step->wait);
	else if (own->wait == WAIT_DELETE)
		etcd_delete(branch, etcd_key(wait_key(encoder, step->name, encoder->self)));
}

/* The writes are a transaction of their own, so that the reads stand once, behind both branches. */
static struct etcd_txn *encode_name_step(const struct encoder *encoder,
					 const struct name_step *step)
{
	struct etcd_txn *txn = etcd_txn_new(encoder->arena);
	struct etcd_txn *writes = etcd_txn_new(encoder->arena);

	encode_condition(encoder, writes, step);
	encode_own_keys(encoder, &writes->then, step, &step->then);
	encode_answers(encoder, &writes->then, &step->answers);
	if (writes->compare_count)
		encode_own_keys(encoder, &writes->otherwise, step, &step->otherwise);

	if (step->lvb_write.state != ETLM_LVB_ABSENT)
		etcd_put(&txn->then, lvb_key(encoder, step->name).key,
			 schema_lvb_value(encoder->arena, &step->lvb_write));
	/* GFS2 asks only for the locks of journals that it has found on the disk. */
	if (step->name.type == ETLM_JOURNAL && step->wait.request)
		etcd_put(&txn->then,
			 schema_journal_key(encoder->arena, encoder->space, step->name.number),
			 SCHEMA_JOURNAL_VALUE);
	etcd_nest(&txn->then, writes);

	if (etlm_shares_lvb(step->name))
		etcd_get(&txn->then, lvb_key(encoder, step->name));
	etcd_get(&txn->then, span_of(encoder, KEY_HOLD, step->name));
	etcd_get(&txn->then, span_of(encoder, KEY_WAIT, step->name));
	return txn;
}

static void encode_claim(const struct encoder *encoder, struct etcd_branch *branch,
			 const struct range_step *step)
{
	const char *key = schema_owned_key(encoder->arena, encoder->space, KEY_CLAIM, step->name,
					   encoder->self);

	if (etlm_claim_empty(step->claim))
		etcd_delete(branch, etcd_key(key));
	else
		etcd_put(branch, key, schema_claim_value(encoder->arena, step->claim));
}

static struct etcd_txn *encode_range_step(const struct encoder *encoder,
					  const struct range_step *step)
{
	struct arena *arena = encoder->arena;
	struct etcd_span claims = span_of(encoder, KEY_CLAIM, step->name);
	struct etcd_txn *txn = etcd_txn_new(arena);
	struct etcd_span waits;

	if (step->action == RANGE_LOOK) {
		etcd_get(&txn->then, claims);
		return txn;
	}
	waits = schema_range_span(arena, encoder->space, KEY_WAIT, step->name);
	if (step->action == RANGE_LOWER)
		encode_claim(encoder, &txn->then, step);
	if (step->action == RANGE_WIDEN) {
		struct etcd_span holds =
			schema_range_span(arena, encoder->space, KEY_HOLD, step->name);
		struct etcd_txn *widen = etcd_txn_new(arena);

		etcd_if_unchanged_since(widen, claims, step->claims_revision);
		etcd_if_unchanged_since(widen, holds, step->survey_revision);
		etcd_if_unchanged_since(widen, waits, step->survey_revision);
		encode_claim(encoder, &widen->then, step);
		etcd_nest(&txn->then, widen);
		etcd_get(&txn->then, holds);
	}
	etcd_get(&txn->then, waits);
	etcd_get(&txn->then, claims);
	return txn;
}

static void drop_wait(const struct encoder *encoder, struct etcd_branch *branch,
		      const struct lock_wait *wait)
{
	etcd_delete(branch, etcd_key(schema_wait_key(encoder->arena, encoder->space, wait)));
}

static void encode_file_claim(const struct encoder *encoder, struct etcd_branch *branch,
			      struct etlm_name file, const struct etlm_extents *bytes)
{
	const char *key =
		schema_owned_key(encoder->arena, encoder->space, KEY_CLAIM, file, encoder->self);

	if (bytes->count)
		etcd_put(branch, key, schema_file_claim_value(encoder->arena, bytes));
	else
		etcd_delete(branch, etcd_key(key));
}

static void if_no_new_waits(const struct encoder *encoder, struct etcd_txn *txn,
			    const struct file_step *step)
{
	etcd_if_unchanged_since(txn, span_of(encoder, KEY_WAIT, step->name), step->waits_revision);
}

/* No node has gained a byte, by its own claim or by a peer's grant, that we do not know of. */
static void if_no_new_owners(const struct encoder *encoder, struct etcd_txn *txn,
			     const struct file_step *step)
{
	etcd_if_unchanged_since(txn, span_of(encoder, KEY_CLAIM, step->name),
				step->claims_revision);
	if_no_new_waits(encoder, txn, step);
}

static struct etcd_txn *encode_file_answer(const struct encoder *encoder,
					   const struct lock_wait *answer)
{
	struct etcd_txn *txn = etcd_txn_new(encoder->arena);

	etcd_if_written_at(txn, schema_wait_key(encoder->arena, encoder->space, answer),
			   answer->revision);
	put_wait(encoder, &txn->then, answer);
	return txn;
}

static struct etcd_txn *encode_file_grant(const struct encoder *encoder,
					  const struct file_step *step,
					  const struct file_grant *grant)
{
	struct lock_wait answer = file_grant_as_wait(grant);
	struct etcd_txn *txn = encode_file_answer(encoder, &answer);

	if (!grant->gift)
		if_no_new_owners(encoder, txn, step);
	else if (step->waiting)
		if_no_new_waits(encoder, txn, step);
	return txn;
}

static struct etcd_txn *encode_file_takes(const struct encoder *encoder,
					  const struct file_step *step)
{
	struct etcd_txn *txn = etcd_txn_new(encoder->arena);
	struct etcd_branch *untaken = step->take_count ? &txn->otherwise : &txn->then;

	if (step->take_count) {
		if_no_new_owners(encoder, txn, step);
		encode_file_claim(encoder, &txn->then, step->name, &step->claim_if_taken);
	}
	for (size_t i = 0; i < step->take_count; i++) {
		const struct lock_wait *wait = &step->takes[i].wait;

		if (wait->revision == WAIT_UNWRITTEN)
			put_wait(encoder, untaken, wait);
		else
			drop_wait(encoder, &txn->then, wait);
	}
	if (step->writes_claim)
		encode_file_claim(encoder, untaken, step->name, &step->claim);
	return txn;
}

static struct etcd_txn *encode_file_step(const struct encoder *encoder,
					 const struct file_step *step)
{
	struct etcd_txn *txn = etcd_txn_new(encoder->arena);

	for (size_t i = 0; i < step->drops.count; i++)
		drop_wait(encoder, &txn->then, &step->drops.items[i]);
	for (size_t i = 0; i < step->puts.count; i++)
		put_wait(encoder, &txn->then, &step->puts.items[i]);
	for (size_t i = 0; i < step->refusals.count; i++)
		etcd_nest(&txn->then, encode_file_answer(encoder, &step->refusals.items[i]));
	for (size_t i = 0; i < step->grant_count; i++)
		etcd_nest(&txn->then, encode_file_grant(encoder, step, &step->grants[i]));
	etcd_nest(&txn->then, encode_file_takes(encoder, step));
	etcd_get(&txn->then, span_of(encoder, KEY_WAIT, step->name));
	etcd_get(&txn->then, span_of(encoder, KEY_CLAIM, step->name));
	return txn;
}

struct etcd_txn *batch_encode(struct lock_batch *batch, const char *space,
			      const struct node_name *self, int64_t epoch_revision)
{
	const struct encoder encoder = { batch->arena, space, self };
	struct etcd_txn *txn = etcd_txn_new(batch->arena);

	etcd_if_written_at(txn, schema_epoch_key(batch->arena, space), epoch_revision);
	etcd_if_empty(txn, schema_barriers(batch->arena, space));
	for (const struct name_step *step = batch->names; step; step = step->next)
		etcd_nest(&txn->then, encode_name_step(&encoder, step));
	for (const struct range_step *step = batch->ranges; step; step = step->next)
		etcd_nest(&txn->then, encode_range_step(&encoder, step));
	for (const struct file_step *step = batch->files; step; step = step->next)
		etcd_nest(&txn->then, encode_file_step(&encoder, step));
	return txn;
}
