// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/chain.h"

#include <stdlib.h>

#include "base/must.h"
#include "cli/fields.h"
#include "cli/inspect/chain_graph.h"

/* The nodes look at different moments, so shorter waits can seem to form a cycle. */
#define SETTLED_MS 1000

enum { UNSEEN, ON_PATH, SEEN };

struct step {
	const struct knot *held;
	struct party *holder;
};

struct chain {
	const struct dossier *dossier;
	json_t *locks, *cycles;
	bool waiting;
	struct step *path;
	size_t depth;
};

static json_t *chain_id(const struct lock_id *id)
{
	json_t *name = lock_name_to_json(id->name);
	json_t *text = json_sprintf("%s/%s", id->volume, json_string_value(name));

	json_decref(name);
	return text;
}

static const json_t *recovery_of(const struct chain *chain, const struct knot *knot,
				 const struct party *party)
{
	json_t *recovery;
	size_t i;

	json_array_foreach(chain->dossier->recoveries, i, recovery)
		if (field_is(recovery, "node", party->node->text) &&
		    field_is(recovery, "volume", knot->id.volume))
			return recovery;
	return NULL;
}

static const char *explain_node(const struct chain *chain, const struct party *holder)
{
	const struct evidence *evidence = evidence_of(chain->dossier, holder->node);

	if (!evidence && chain->dossier->is_etlmfs)
		return "its mount does not answer, so it may be down, frozen or cut off from etcd";
	if (!evidence)
		return "its etlmd does not answer, so it may be down, frozen or cut off from etcd";
	if (holder->glock && holder->glock->role == ROLE_WRITES_BACK)
		return "it is writing its changes to the disk first; if that lasts, check its "
		       "storage";
	if (holder->glock && holder->glock->role == ROLE_AWAITS_REPLAY)
		return "GFS2 holds the grant back until a failed node's journal has been replayed";
	if (holder->glock && chain->dossier->is_etlmfs)
		return "it lets go once its reads and writes of the file have ended; if that "
		       "lasts, "
		       "check its storage";
	if (evidence->problem[0])
		return "its answer is incomplete, and names no process";
	return "no process there uses it; if that lasts, run \"etlm status\" there";
}

static json_t *explain_holder(const struct chain *chain, const struct knot *knot,
			      const struct party *holder)
{
	const json_t *recovery = recovery_of(chain, knot, holder);

	/* Such a lock goes with the node's session, whatever becomes of the fence. */
	if (recovery && !(chain->dossier->is_etlmfs && knot->id.name.type == ETLM_INODE))
		return json_sprintf("the node has failed (%s), and its recovery waits for %s",
				    field_text(recovery, "state"),
				    field_text(recovery, "waits_for"));
	if (knot_is_freeze(knot))
		return json_string("it has frozen the volume; \"fsfreeze -u\" there thaws it");
	return holder->use ? json_null() : json_string(explain_node(chain, holder));
}

static const char *explain_lock(const struct chain *chain, const struct knot *knot)
{
	if (knot->holders.count)
		return NULL;
	if (!chain->dossier->has_etcd)
		return "no holder on this node; without etcd, nothing is known of the others";
	if (!knot->waits_in_etcd && chain->dossier->is_etlmfs)
		return "the request is not in etcd: it waits for its mount to pass it on";
	if (!knot->waits_in_etcd)
		return "the request is not in etcd: it waits for its node's etlmd, or for a "
		       "recovery";
	return "no node is in the way: it waits for a daemon to grant it, or for a recovery";
}

/* An etlmfs inode's lock is the node's, though one process was the first to want it. */
static json_t *describe_origin(const struct chain *chain, const struct party *party)
{
	const struct record *record = party->record;
	const struct use *glock = party->glock;

	if (!record || !record->since_ms)
		return json_object();
	return json_pack("{s{so so so}}", "origin", "age_ms",
			 ms_to_json(record_age_ms(record, chain->dossier->now_ms)), "pid",
			 record->pid ? json_integer(record->pid) : json_null(), "process",
			 glock ? task_to_json(&glock->task) : json_null());
}

static json_t *describe_party(const struct chain *chain, const struct knot *knot,
			      const struct party *party)
{
	const struct use *use = party->use;
	unsigned mode = party->bytes.mode;
	json_t *object = json_pack("{ss ss? so so ss?}", "node", party->node->text, "mode",
				   mode == ETLM_NL ? NULL : schema_mode_text(mode), "bytes",
				   bytes_to_json(&knot->id, party->bytes), "process",
				   use ? task_to_json(&use->task) : json_null(), "function",
				   use && use->function[0] ? use->function : NULL);

	json_object_update_new(object, describe_origin(chain, party));
	return object;
}

static json_t *describe_holder(const struct chain *chain, const struct knot *knot,
			       const struct party *holder)
{
	json_t *object = describe_party(chain, knot, holder);

	json_object_update_new(
		object,
		json_pack("{ss so so so}", "by", holder->claims ? "claim" : "hold", "asked_ms",
			  ms_to_json(holder->glock ? holder->glock->asked_ms : UNKNOWN_MS), "note",
			  explain_holder(chain, knot, holder), "waits_for",
			  holder->awaited ? chain_id(&holder->awaited->id) : json_null()));
	return object;
}

static const char *path_of(const struct dossier *dossier, const struct lock_id *id)
{
	for (size_t i = 0; i < dossier->file_count && lock_is_of_file(id->name); i++) {
		const struct known_file *file = &dossier->files[i];

		if (file->id.name.number == id->name.number &&
		    strcmp(file->id.volume, id->volume) == 0)
			return file->path;
	}
	return NULL;
}

static json_t *describe_knot(const struct chain *chain, const struct knot *knot)
{
	json_t *waiters = json_array(), *holders = json_array();

	for (size_t i = 0; i < knot->waiters.count; i++)
		json_array_append_new(waiters,
				      describe_party(chain, knot, &knot->waiters.items[i]));
	for (size_t i = 0; i < knot->holders.count; i++)
		json_array_append_new(holders,
				      describe_holder(chain, knot, &knot->holders.items[i]));
	return json_pack("{so ss so ss? so so sI so sI ss?}", "id", chain_id(&knot->id), "volume",
			 knot->id.volume, "lock", lock_name_to_json(knot->id.name), "path",
			 path_of(chain->dossier, &knot->id), "waited_ms",
			 ms_to_json(knot->waited_ms), "waiters", waiters, "more_waiters",
			 knot->waiters.more, "holders", holders, "more_holders", knot->holders.more,
			 "note", explain_lock(chain, knot));
}

static void chain_show(struct chain *chain, struct knot *knot)
{
	if (knot->shown || json_array_size(chain->locks) == CHAIN_MAX_LOCKS)
		return;
	knot->shown = true;
	chain->waiting |= knot->waiters.count || knot_is_freeze(knot);
	json_array_append_new(chain->locks, describe_knot(chain, knot));
	for (size_t i = 0; i < knot->holders.count; i++)
		if (knot->holders.items[i].awaited)
			chain_show(chain, knot->holders.items[i].awaited);
}

/* Any thread of a process can give up its flock or its bytes. */
static bool step_is_final(const struct step *step)
{
	const struct task *waiter = &step->holder->as_waiter->use->task;
	bool of_process =
		step->held->id.name.type == ETLM_FLOCK || step->held->id.name.type == ETLM_PLOCK;

	return waiter->idle_ms >= SETTLED_MS && (!of_process || waiter->threads == 1);
}

static void chain_note_cycle(struct chain *chain, const struct party *start)
{
	json_t *steps = json_array();
	size_t first = 0;
	bool certain = true;

	ASSERT(chain->depth);
	while (chain->path[first].holder != start)
		first++;
	for (const struct step *step = chain->path + first; step < chain->path + chain->depth;
	     step++) {
		const struct party *holder = step->holder;

		certain &= step_is_final(step);
		json_array_append_new(steps,
				      json_pack("{ss so so so}", "node", holder->node->text,
						"process", task_to_json(&holder->use->task),
						"holds", chain_id(&step->held->id), "waits_for",
						chain_id(&holder->awaited->id)));
	}
	json_array_append_new(chain->cycles,
			      json_pack("{sb so}", "certain", certain, "steps", steps));
}

/* From process to process rather than from lock to lock: a file has many byte ranges. */
static void chain_seek_cycles(struct chain *chain, const struct knot *held, struct party *holder)
{
	const struct knot *next = holder->awaited;

	if (holder->mark == ON_PATH && json_array_size(chain->cycles) < CHAIN_MAX_CYCLES)
		chain_note_cycle(chain, holder);
	if (holder->mark != UNSEEN || !next)
		return;
	holder->mark = ON_PATH;
	*APPEND(chain->path, chain->depth) = (struct step){ held, holder };
	for (size_t i = 0; i < next->holders.count; i++)
		if (party_blocks(next, &next->holders.items[i], holder->as_waiter))
			chain_seek_cycles(chain, next, &next->holders.items[i]);
	chain->depth--;
	holder->mark = SEEN;
}

/* A wait of unknown age counts if it has stood in etcd throughout. */
static bool has_waited_long(const struct dossier *dossier, const struct knot *knot, int64_t long_ms)
{
	if (dossier->only_volume && strcmp(dossier->only_volume, knot->id.volume) != 0)
		return false;
	return knot_is_freeze(knot) ||
	       (knot->waited_ms == UNKNOWN_MS ? knot->waits_in_etcd : knot->waited_ms >= long_ms);
}

static bool concerns_subject(const struct knot *knot, const struct question *subject)
{
	const char *volume = subject->interests[0].id.volume;

	if (knot_is_freeze(knot) && (!*volume || strcmp(volume, knot->id.volume) == 0))
		return true;
	return knot->is_subject && (knot->waiters.count || knot->holders.count);
}

/* The far ends of chains first, so that each is told once and whole. Then the longest wait. */
static int root_order(const void *left, const void *right)
{
	const struct knot *a = *(struct knot *const *)left, *b = *(struct knot *const *)right;

	if (a->has_dependant != b->has_dependant)
		return a->has_dependant - b->has_dependant;
	if (a->waited_ms != b->waited_ms)
		return a->waited_ms > b->waited_ms ? -1 : 1;
	return lock_id_compare(&a->id, &b->id);
}

json_t *chain_explain(const struct dossier *dossier, const struct question *subject,
		      int64_t long_ms)
{
	struct chain chain = { .dossier = dossier, .locks = json_array(), .cycles = json_array() };
	struct knot *knots = knots_build(dossier, subject), *knot;
	struct knot **roots = must_calloc(HASH_COUNT(knots), sizeof(*roots));
	size_t root_count = 0;
	json_int_t more = 0;

	for (knot = knots; knot; knot = knot->hh.next) {
		if (subject->count ? !concerns_subject(knot, subject)
				   : !has_waited_long(dossier, knot, long_ms))
			continue;
		roots[root_count++] = knot;
		for (size_t i = 0; i < knot->holders.count; i++)
			if (knot->holders.items[i].awaited)
				knot->holders.items[i].awaited->has_dependant = true;
	}
	qsort(roots, root_count, sizeof(*roots), root_order);
	for (size_t i = 0; i < root_count; i++) {
		chain_show(&chain, roots[i]);
		for (size_t n = 0; n < roots[i]->holders.count; n++)
			chain_seek_cycles(&chain, roots[i], &roots[i]->holders.items[n]);
	}
	for (knot = knots; knot; knot = knot->hh.next)
		more += !knot->shown && has_waited_long(dossier, knot, long_ms);
	free(chain.path);
	free(roots);
	knots_free(knots);
	return json_pack("{sb so sI so}", "waiting", chain.waiting, "locks", chain.locks,
			 "more_locks", more, "cycles", chain.cycles);
}
