// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/chain_graph.h"

#include <linux/gfs2_ondisk.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"

struct builder {
	const struct dossier *dossier;
	const struct question *subject;
	struct knot *knots;
};

const struct evidence *evidence_of(const struct dossier *dossier, const struct node_name *node)
{
	for (size_t i = 0; i < dossier->testimony_count; i++)
		if (node_is(&dossier->testimonies[i].node, node))
			return dossier->testimonies[i].evidence;
	return NULL;
}

bool knot_is_freeze(const struct knot *knot)
{
	if (knot->id.name.type != ETLM_NONDISK || knot->id.name.number != GFS2_FREEZE_LOCK)
		return false;
	for (size_t i = 0; i < knot->holders.count; i++)
		if (knot->holders.items[i].bytes.mode == ETLM_EX && knot->holders.items[i].use)
			return true;
	return false;
}

static int pid_of(const struct party *party)
{
	return party->use ? party->use->task.pid : 0;
}

bool party_blocks(const struct knot *knot, const struct party *holder, const struct party *waiter)
{
	/* Glocks are served in order, so whoever stops the first waiter stops them all. */
	if (knot->id.name.type != ETLM_PLOCK)
		return true;
	return etlm_extent_conflicts(holder->bytes, waiter->bytes) &&
	       (!node_is(holder->node, waiter->node) ||
		(pid_of(holder) != pid_of(waiter) && waiter->use));
}

static struct knot *builder_knot(struct builder *builder, const struct lock_id *id)
{
	const struct question *subject = builder->subject;
	struct knot *knot;

	HASH_FIND(hh, builder->knots, id, sizeof(*id), knot);
	if (knot)
		return knot;
	knot = must_calloc(1, sizeof(*knot));
	knot->id = *id;
	knot->waited_ms = UNKNOWN_MS;
	knot->is_subject = question_rank(subject, id, etlm_whole_file(ETLM_EX)) < subject->count;
	HASH_ADD(hh, builder->knots, id, sizeof(knot->id), knot);
	return knot;
}

static struct party *parties_add(struct parties *parties, const struct node_name *node,
				 const struct use *use, struct etlm_extent bytes)
{
	struct party *party = APPEND(parties->items, parties->count);

	*party = (struct party){ .node = node, .use = use, .bytes = bytes };
	parties->more += use ? use->more : 0;
	return party;
}

static bool parties_have(const struct parties *parties, const struct node_name *node)
{
	for (size_t i = 0; i < parties->count; i++)
		if (node_is(parties->items[i].node, node))
			return true;
	return false;
}

/* Whether all the node's waits on the file are for the same bytes as this one. */
static bool is_sole_wish(const struct dossier *dossier, const struct record *wait)
{
	for (size_t i = 0; i < dossier->record_count; i++) {
		const struct record *other = &dossier->records[i];

		if (record_waits(other) && !lock_id_compare(&other->id, &wait->id) &&
		    node_is(&other->node, &wait->node) &&
		    memcmp(&other->bytes, &wait->bytes, sizeof(wait->bytes)) != 0)
			return false;
	}
	return true;
}

/* /proc knows who waits for a peer's bytes, and etcd which bytes. Returns whether they match. */
static bool knot_explains_wait(struct knot *knot, const struct dossier *dossier,
			       const struct record *wait)
{
	bool explained = false;

	if (knot->id.name.type != ETLM_PLOCK)
		return parties_have(&knot->waiters, &wait->node);
	for (size_t i = 0; i < knot->waiters.count && dossier->is_etlmfs; i++) {
		const struct party *waiter = &knot->waiters.items[i];

		if (waiter->use && node_is(waiter->node, &wait->node) &&
		    memcmp(&waiter->bytes, &wait->bytes, sizeof(wait->bytes)) == 0)
			return true;
	}
	if (!is_sole_wish(dossier, wait))
		return false;
	for (size_t i = 0; i < knot->waiters.count; i++) {
		struct party *waiter = &knot->waiters.items[i];

		if (waiter->use && waiter->use->bytes.mode == ETLM_NL &&
		    node_is(waiter->node, &wait->node)) {
			waiter->bytes = wait->bytes;
			explained = true;
		}
	}
	return explained;
}

static bool knot_needs(const struct knot *knot, const struct party *holder)
{
	for (size_t i = 0; i < knot->waiters.count; i++)
		if (party_blocks(knot, holder, &knot->waiters.items[i]))
			return true;
	return knot->is_subject || knot->id.name.type != ETLM_PLOCK;
}

static bool knot_is_wanted_from(const struct knot *knot, const struct record *owner)
{
	for (size_t i = 0; i < knot->waiters.count; i++) {
		const struct party *waiter = &knot->waiters.items[i];

		if (!node_is(waiter->node, &owner->node) &&
		    etlm_extent_conflicts(waiter->bytes, owner->bytes))
			return true;
	}
	return false;
}

typedef void use_fn(struct knot *knot, const struct node_name *node, const struct use *use);

static void builder_each_use(struct builder *builder, use_fn *take)
{
	for (size_t i = 0; i < builder->dossier->testimony_count; i++) {
		const struct testimony *testimony = &builder->dossier->testimonies[i];

		for (size_t n = 0; testimony->evidence && n < testimony->evidence->count; n++) {
			const struct use *use = &testimony->evidence->uses[n];

			take(builder_knot(builder, &use->id), &testimony->node, use);
		}
	}
}

static void take_waiter(struct knot *knot, const struct node_name *node, const struct use *use)
{
	if (use->role != ROLE_WAITS)
		return;
	parties_add(&knot->waiters, node, use, use->bytes);
	if (use->task.state)
		knot->waited_ms = MAX(knot->waited_ms, use->task.idle_ms);
}

static void take_holder(struct knot *knot, const struct node_name *node, const struct use *use)
{
	if (use->role == ROLE_HOLDS &&
	    knot_needs(knot, &(struct party){ .node = node, .use = use, .bytes = use->bytes }))
		parties_add(&knot->holders, node, use, use->bytes);
}

/* A glock stands for its node if it is at work and no process there explains that. */
static void take_glock(struct knot *knot, const struct node_name *node, const struct use *use)
{
	/* The recall of these may date from a try that is long over. */
	bool recall_may_be_old =
		knot->id.name.type == ETLM_IOPEN || knot->id.name.type == ETLM_FLOCK;

	if (use->role < ROLE_CACHES)
		return;
	if (use->role != ROLE_CACHES && !parties_have(&knot->holders, node))
		parties_add(&knot->holders, node, NULL, use->bytes);
	for (size_t i = 0; i < knot->holders.count; i++)
		if (node_is(knot->holders.items[i].node, node))
			knot->holders.items[i].glock = use;
	if (knot->waiters.count && (knot->waited_ms == UNKNOWN_MS || !recall_may_be_old))
		knot->waited_ms = MAX(knot->waited_ms, use->asked_ms);
}

static void builder_take_waits(struct builder *builder)
{
	for (size_t i = 0; i < builder->dossier->record_count; i++) {
		const struct record *record = &builder->dossier->records[i];
		struct knot *knot;

		if (!record_waits(record))
			continue;
		knot = builder_knot(builder, &record->id);
		knot->waits_in_etcd = true;
		if (!knot_explains_wait(knot, builder->dossier, record))
			parties_add(&knot->waiters, &record->node, NULL, record->bytes)->record =
				record;
		knot->waited_ms =
			MAX(knot->waited_ms, record_age_ms(record, builder->dossier->now_ms));
	}
}

/* What a node merely keeps is in nobody's way, unless the node is silent. */
static void builder_take_owners(struct builder *builder)
{
	for (size_t i = 0; i < builder->dossier->record_count; i++) {
		const struct record *record = &builder->dossier->records[i];
		struct knot *knot = builder_knot(builder, &record->id);

		if (record_waits(record) || parties_have(&knot->holders, &record->node))
			continue;
		if (knot_is_wanted_from(knot, record) ||
		    (knot->is_subject && !evidence_of(builder->dossier, &record->node))) {
			struct party *holder =
				parties_add(&knot->holders, &record->node, NULL, record->bytes);

			holder->record = record;
			holder->claims = record->kind == RECORD_CLAIM;
		}
	}
}

static void builder_link(struct builder *builder, struct party *holder)
{
	const struct evidence *evidence = evidence_of(builder->dossier, holder->node);

	/* The pid of a holder that has ended may be another's by now. */
	if (!holder->use || !holder->use->task.state)
		return;
	for (size_t i = 0; i < evidence->count && !holder->awaited; i++) {
		if (!use_stalls(&evidence->uses[i], holder->use))
			continue;
		holder->awaited = builder_knot(builder, &evidence->uses[i].id);
		holder->as_waiter = holder->awaited->waiters.items;
		while (holder->as_waiter->use != &evidence->uses[i])
			holder->as_waiter++;
	}
}

struct knot *knots_build(const struct dossier *dossier, const struct question *subject)
{
	struct builder builder = { .dossier = dossier, .subject = subject };

	builder_each_use(&builder, take_waiter);
	builder_take_waits(&builder);
	builder_each_use(&builder, take_holder);
	builder_take_owners(&builder);
	builder_each_use(&builder, take_glock);
	for (struct knot *knot = builder.knots; knot; knot = knot->hh.next)
		for (size_t i = 0; i < knot->holders.count; i++)
			builder_link(&builder, &knot->holders.items[i]);
	return builder.knots;
}

void knots_free(struct knot *knots)
{
	struct knot *knot = knots, *next;

	HASH_CLEAR(hh, knots);
	for (; knot; knot = next) {
		next = knot->hh.next;
		free(knot->waiters.items);
		free(knot->holders.items);
		free(knot);
	}
}
