// SPDX-License-Identifier: Apache-2.0
/*
 * Removing a member whose lease has gone: doom it, cut it off, put up the barrier, purge its keys,
 * raise the epoch. Each step follows from the keys, so any survivor can take over at any point.
 */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/log.h"
#include "base/must.h"
#include "cluster/timeouts.h"
#include "etcd/schema.h"
#include "node/internal.h"

#define RETRY_MS 100

static struct session *session_of(const struct recovery *recovery)
{
	return &recovery->volume->node->session;
}

static const char *fence_key(const struct node *node, struct arena *arena,
			     const struct node_name *victim)
{
	return schema_node_key(arena, node->options.cluster, "node/fence", victim);
}

void recovery_free(struct recovery **link)
{
	struct recovery *recovery = *link;

	*link = recovery->next;
	purge_fini(&recovery->purge);
	free(recovery);
}

static bool slot_is_absent(const struct volume *volume, unsigned slot)
{
	const struct roster_slot *state = &volume->roster.slots[slot];
	const struct node *node = volume->node;

	return state->taken && !identity_is(&state->owner.identity, &node->options.self) &&
	       !census_has(&node->session.census, &state->owner.identity);
}

static void recovery_begin(struct volume *volume, unsigned slot)
{
	struct recovery *recovery = must_calloc(1, sizeof(*recovery));

	*recovery = (struct recovery){
		.volume = volume,
		.slot = slot,
		.victim = volume->roster.slots[slot].owner,
		.slot_revision = volume->roster.slots[slot].revision,
		.since_ms = volume->node->now_ms,
		.state = "absent",
	};
	LL_APPEND(volume->recoveries, recovery);
}

/* Keeps one recovery for each absent member. */
void recoveries_review(struct volume *volume, bool takes_part)
{
	struct recovery *recovery;

	for (struct recovery **link = &volume->recoveries; (recovery = *link);) {
		if (recovery->busy ||
		    (takes_part && slot_is_absent(volume, recovery->slot) &&
		     volume->roster.slots[recovery->slot].revision == recovery->slot_revision))
			link = &recovery->next;
		else
			recovery_free(link);
	}

	for (unsigned slot = 1; takes_part && slot <= volume->roster.last_slot; slot++) {
		if (!slot_is_absent(volume, slot)) {
			volume->seen_present[slot] = volume->roster.slots[slot].revision;
			continue;
		}
		LL_SEARCH_SCALAR(volume->recoveries, recovery, slot, slot);
		if (!recovery)
			recovery_begin(volume, slot);
	}
}

static void recovery_look_again(struct recovery *recovery, int64_t revision)
{
	recovery->busy = false;
	feed_invalidate(&session_of(recovery)->census_feed, revision);
	feed_invalidate(&recovery->volume->feed, revision);
}

static void recovery_take_win(void *arg, const struct etcd_reply *reply)
{
	struct recovery *recovery = arg;

	recovery_look_again(recovery, reply->revision);
	if (reply->status)
		session_be_lenient(session_of(recovery));
	recovery->has_won = !reply->status && session_passed_guard(session_of(recovery), reply);
	if (recovery->has_won)
		history_take_win(&recovery->history, recovery->volume->node->options.cluster,
				 reply);
	else
		recovery->retry_ms = recovery->volume->node->now_ms + RETRY_MS;
}

/*
 * Sent once, and not through the committer: a copy that waited out an outage of etcd would doom
 * a node that had had no chance to come back.
 */
static void recovery_win(struct recovery *recovery, const struct doom *doom,
			 const struct fence_lock *lock)
{
	struct volume *volume = recovery->volume;
	struct node *node = volume->node;
	struct session *session = &node->session;
	const struct identity *victim = &recovery->victim.identity;
	const struct member *member = census_member(&session->census, &victim->node);
	const char *cluster = node->options.cluster;
	struct etcd_txn *txn = session_guarded_txn(session);
	struct arena *arena = txn->arena;
	const char *doom_key = schema_doom_key(arena, cluster, victim);

	etcd_if_written_at(txn,
			   schema_node_key(arena, cluster, "node/member", &node->options.self.node),
			   session->announced);
	etcd_if_written_at(txn, schema_node_key(arena, cluster, "node/member", &victim->node),
			   member ? member->revision : 0);
	etcd_if_written_at(txn, schema_slot_key(arena, volume->prefix, "slot", recovery->slot),
			   recovery->slot_revision);
	etcd_if_written_at(txn, fence_key(node, arena, &victim->node), lock ? lock->revision : 0);
	etcd_if_written_at(txn, doom_key, doom ? doom->revision : 0);

	etcd_put(&txn->then, fence_key(node, arena, &victim->node),
		 schema_fence_value(arena, &node->options.self.node))
		->lease = session->lease;
	if (!doom)
		etcd_put(&txn->then, doom_key,
			 schema_doom_value(arena, &(struct doom){ .victim = *victim }));
	history_request(txn, cluster);
	recovery->busy = true;
	node->transport->txn(node->transport, txn, recovery_take_win, recovery);
	arena_free(arena);
}

/* When the victim may be doomed. A member that we never saw may just be slower to start. */
static uint64_t recovery_doom_time(const struct recovery *recovery)
{
	const struct session *session = session_of(recovery);
	uint64_t doom_ms = recovery->since_ms + ABSENCE_MS;

	if (census_knows_stopped(&session->census, &recovery->victim.identity))
		return 0;
	if (recovery->volume->seen_present[recovery->slot] != recovery->slot_revision &&
	    doom_ms < session->registered_ms + RETURN_MS)
		doom_ms = session->registered_ms + RETURN_MS;
	if (doom_ms <= session->now_ms && !session_may_doom(session))
		return session->now_ms + RETRY_MS;
	return doom_ms;
}

/* One death is one fence, however many volumes the victim had. */
static bool recovery_has_running_twin(const struct recovery *recovery)
{
	for (const struct volume *volume = recovery->volume->node->volumes; volume;
	     volume = volume->next)
		for (const struct recovery *other = volume->recoveries; other; other = other->next)
			if (other != recovery && (other->busy || other->proof) &&
			    other->wants_lock &&
			    node_is(&other->victim.identity.node, &recovery->victim.identity.node))
				return true;
	return false;
}

static void recovery_cut_off(struct recovery *recovery)
{
	struct node *node = recovery->volume->node;
	struct fence_job job = volume_job(recovery->volume, FENCE_CUT_OFF);

	job.victim = recovery->victim.identity;
	job.handle = recovery->victim.handle;
	job.tries = recovery->tries;
	job.doomed_for_ms = node->now_ms - recovery->doom_seen_ms;
	job.had_lease = recovery->doom.cause != DOOM_ABSENCE;
	if (census_knows_stopped(&node->session.census, &job.victim)) {
		job.proof = PROOF_MACHINE;
		snprintf(job.method, sizeof(job.method), "%s",
			 recovery->doom.stopped ? recovery->doom.stopped_by : STOPPED_BY_REBOOT);
	}
	recovery->busy = recovery->cutting_off = true;
	recovery->has_won = false;
	if (!recovery->logged_start)
		log_line(LOG_WARNING, "fencing node=%s volume=%s", job.victim.node.text,
			 job.volume);
	recovery->logged_start = true;
	node->driver->to_fencer(node->driver, &job);
}

static void recovery_take_proof(struct recovery *recovery, const struct fence_job *job)
{
	struct fence_record *record = &recovery->history.record;
	struct node *node = recovery->volume->node;

	recovery->failure[0] = '\0';
	recovery->retry_ms = 0;
	node->fences++;
	record->victim = job->victim.node;
	record->fencer = node->options.self.node;
	memcpy(record->boot, job->victim.boot, sizeof(record->boot));
	memcpy(record->volume, job->volume, sizeof(record->volume));
	memcpy(record->method, job->method, sizeof(record->method));
	record->cause = recovery->doom.cause;
	record->proof = job->proof;
	record->time_s = job->ended_at_s;
}

void recoveries_take_job(struct volume *volume, const struct fence_job *job)
{
	struct recovery *recovery;

	LL_FOREACH(volume->recoveries, recovery)
		if (recovery->cutting_off && identity_is(&recovery->victim.identity, &job->victim))
			break;
	ASSERT(recovery);
	recovery->busy = recovery->cutting_off = false;
	recovery->proof = job->proof;
	if (job->proof) {
		recovery_take_proof(recovery, job);
		return;
	}
	/* The pause lets a survivor try whose way to fence may work. */
	if (!job->has_more)
		recovery->retry_ms = volume->node->now_ms + FENCE_RETRY_MS;
	recovery->tries = job->has_more ? job->tries + 1 : 0;
	snprintf(recovery->failure, sizeof(recovery->failure), "%s", job->detail);
	if (job->error != EINPROGRESS) {
		volume->node->fence_failures++;
		log_line(LOG_ERROR,
			 "fence failed; it will be tried again node=%s volume=%s error=\"%s\"",
			 job->victim.node.text, job->volume, job->detail);
	} else if (!recovery->logged_wait) {
		recovery->logged_wait = true;
		log_line(LOG_INFO, "fence awaits its proof node=%s volume=%s reason=\"%s\"",
			 job->victim.node.text, job->volume, job->detail);
	}
}

/* A job ends between polls, when the node's clock is behind. */
static void recovery_time_proof(struct recovery *recovery)
{
	struct fence_record *record = &recovery->history.record;

	record->took_ms = recovery->volume->node->now_ms - recovery->since_ms;
	recovery->logged_proof = true;
	log_line(LOG_WARNING, "fenced node=%s volume=%s method=%s proof=%s took_ms=%" PRIu64,
		 record->victim.text, record->volume, record->method,
		 schema_proof_text(record->proof), record->took_ms);
}

static void recovery_take_commit(struct commit *commit, const struct etcd_result *result)
{
	struct recovery *recovery = commit->arg;

	(void)result;
	recovery_look_again(recovery, session_of(recovery)->committer.revision);
	purge_fini(&recovery->purge);
	arena_free(commit->arena);
}

static void recovery_submit(struct recovery *recovery, struct commit *commit)
{
	commit->alone = true;
	recovery->busy = true;
	committer_submit(&session_of(recovery)->committer, commit);
}

/* The comparison keeps what has been learned meanwhile: that the boot has stopped. */
static void recovery_note_shut_out(const struct recovery *recovery, struct etcd_branch *branch)
{
	struct etcd_txn *note = etcd_txn_new(branch->arena);
	struct doom doom = recovery->doom;
	const char *key =
		schema_doom_key(note->arena, recovery->volume->node->options.cluster, &doom.victim);

	doom.shut_out = true;
	etcd_if_written_at(note, key, doom.revision);
	etcd_put(&note->then, key, schema_doom_value(note->arena, &doom));
	etcd_nest(branch, note);
}

static void recovery_raise_barrier(struct recovery *recovery)
{
	struct commit *commit = commit_new(recovery_take_commit, recovery);
	const struct node_options *options = &recovery->volume->node->options;
	const struct tenant *victim = &recovery->victim;
	const char *space = recovery->volume->prefix;
	struct arena *arena = commit->arena;
	const char *barrier = schema_slot_key(arena, space, "recovery", recovery->slot);
	const char *generation =
		schema_node_key(arena, options->cluster, "gen", &victim->identity.node);
	struct etcd_txn *raise = etcd_txn_new(arena);
	const struct doom stopped = doom_stopped(&recovery->doom, recovery->history.record.method);

	commit->txn = etcd_txn_new(arena);
	etcd_if_written_at(commit->txn, schema_slot_key(arena, space, "slot", recovery->slot),
			   recovery->slot_revision);
	etcd_if_written_at(commit->txn, barrier, 0);
	etcd_put(&commit->txn->then, barrier, schema_fence_value(arena, &options->self.node));
	if (recovery->proof == PROOF_MACHINE)
		etcd_put(&commit->txn->then,
			 schema_doom_key(arena, options->cluster, &victim->identity),
			 schema_doom_value(arena, &stopped));
	else if (recovery->proof == PROOF_DISK && options->is_mount)
		recovery_note_shut_out(recovery, &commit->txn->then);
	history_write(&recovery->history, options->cluster, commit->txn);

	/* Unless a later boot, or the fence on another volume, has raised it. */
	etcd_if_value_is(
		raise, generation,
		schema_node_generation_value(arena, victim->node_generation, &victim->identity));
	etcd_put(&raise->then, generation,
		 schema_node_generation_value(arena, victim->node_generation + 1,
					      &victim->identity));
	etcd_nest(&commit->txn->then, raise);
	recovery_submit(recovery, commit);
}

static void recovery_end_purge_call(struct recovery *recovery)
{
	recovery->busy = --recovery->purge_calls;
}

static void recovery_take_page(void *arg, const struct etcd_reply *reply)
{
	struct recovery *recovery = arg;

	recovery_end_purge_call(recovery);
	if (!reply->status && reply->revision >= recovery->purge.barrier_revision)
		purge_take_page(&recovery->purge, &reply->result);
	else
		recovery->retry_ms = recovery->volume->node->now_ms + RETRY_MS;
}

/* A lost reply means that it ran; if the barrier had gone, so had the keys. */
static void recovery_take_deletion(struct commit *commit, const struct etcd_result *result)
{
	(void)result;
	recovery_end_purge_call(commit->arg);
	arena_free(commit->arena);
}

static void recovery_read_page(struct recovery *recovery)
{
	struct etcd_transport *transport = recovery->volume->node->transport;
	struct arena *arena = arena_new();
	const struct etcd_txn *read = purge_next_read(&recovery->purge, arena);

	if (read) {
		recovery->purge_calls++;
		transport->txn(transport, read, recovery_take_page, recovery);
	}
	arena_free(arena);
}

static void recovery_evict(struct recovery *recovery)
{
	const struct volume *volume = recovery->volume;
	struct commit *commit = commit_new(recovery_take_commit, recovery);
	const struct roster_change change = recovery->purge.has_journal
						    ? roster_evict(&volume->roster, recovery->slot)
						    : roster_leave(&volume->roster, recovery->slot);

	commit->txn = schema_roster_txn(commit->arena, volume->prefix, &change, NULL);
	log_line(LOG_DEBUG, "purged node=%s volume=%s keys=%zu",
		 recovery->victim.identity.node.text, volume->mount.name,
		 recovery->purge.key_count);
	recovery_submit(recovery, commit);
}

/* etcd reads the next page while it deletes the last one's keys. */
static void recovery_purge(struct recovery *recovery, int64_t barrier_revision)
{
	struct purge *purge = &recovery->purge;

	if (!purge->arena)
		purge_init(purge, recovery->volume->prefix, &recovery->victim.identity.node,
			   recovery->slot, barrier_revision);
	recovery_read_page(recovery);
	while (purge_has_writes(purge)) {
		struct commit *commit = commit_new(recovery_take_deletion, recovery);

		commit->txn = purge_next_write(purge, commit->arena);
		recovery->purge_calls++;
		recovery_submit(recovery, commit);
	}
	recovery->busy = recovery->purge_calls;
	if (!recovery->busy)
		recovery_evict(recovery);
}

static void recovery_advance(struct recovery *recovery)
{
	int64_t barrier_revision = recovery->volume->roster.slots[recovery->slot].barrier_revision;

	recovery->state = barrier_revision || recovery->proof ? "purging" : "fencing";
	if (barrier_revision)
		recovery_purge(recovery, barrier_revision);
	else if (recovery->proof)
		recovery_raise_barrier(recovery);
	else if (!recovery_has_running_twin(recovery))
		recovery_cut_off(recovery);
}

static uint64_t recovery_poll(struct recovery *recovery)
{
	struct session *session = session_of(recovery);
	const struct identity *victim = &recovery->victim.identity;
	const struct fence_lock *lock = census_lock(&session->census, &victim->node);
	const struct doom *doom = census_doom(&session->census, victim);
	uint64_t start_ms = doom ? 0 : recovery_doom_time(recovery);

	if (doom && !recovery->doom_seen_ms)
		recovery->doom_seen_ms = session->now_ms;
	if (doom)
		recovery->doom = *doom;
	if (recovery->proof && !recovery->logged_proof)
		recovery_time_proof(recovery);
	if (recovery->busy)
		return NEVER_MS;
	/* The pause after a failed fence ends with the news that none is needed. */
	if (doom && doom->stopped && recovery->failure[0]) {
		recovery->failure[0] = '\0';
		recovery->retry_ms = 0;
	}
	if (start_ms < recovery->retry_ms)
		start_ms = recovery->retry_ms;
	recovery->wants_lock = session->now_ms >= start_ms || recovery->purge.arena;
	recovery->state = doom ? "fencing" : "absent";
	if (session->now_ms < start_ms)
		return start_ms;

	if (lock && !node_is(&lock->fencer, &session->options->self.node))
		recovery->wants_lock = false;
	else if (lock && doom && (recovery->has_won || recovery->proof))
		recovery_advance(recovery);
	else if (session->announced)
		recovery_win(recovery, doom, lock);
	return NEVER_MS;
}

uint64_t recoveries_poll(struct volume *volume)
{
	uint64_t wake_ms = NEVER_MS;
	struct recovery *recovery;

	if (volume->enrolment != JOB_DONE || volume->node->session.census.damaged)
		return NEVER_MS;
	LL_FOREACH(volume->recoveries, recovery)
		wake_at(&wake_ms, recovery_poll(recovery));
	return wake_ms;
}

static bool node_wants_lock(const struct node *node, const struct node_name *victim)
{
	for (const struct volume *volume = node->volumes; volume; volume = volume->next)
		for (const struct recovery *recovery = volume->recoveries; recovery;
		     recovery = recovery->next)
			if (recovery->wants_lock &&
			    node_is(&recovery->victim.identity.node, victim))
				return true;
	return false;
}

static void recoveries_take_release(struct commit *commit, const struct etcd_result *result)
{
	struct node *node = commit->arg;

	(void)result;
	node->releasing_fence = false;
	feed_invalidate(&node->session.census_feed, node->session.committer.revision);
	arena_free(commit->arena);
}

/* Gives up a fence key that no recovery needs: it has finished, failed, or lost its volume. */
void recoveries_release_fence(struct node *node)
{
	const struct census *census = &node->session.census;

	for (size_t i = 0; i < census->lock_count && !node->releasing_fence; i++) {
		const struct fence_lock *lock = &census->locks[i];
		struct commit *commit;
		const char *key;

		if (!node_is(&lock->fencer, &node->options.self.node) ||
		    node_wants_lock(node, &lock->victim))
			continue;
		commit = commit_new(recoveries_take_release, node);
		commit->txn = etcd_txn_new(commit->arena);
		key = fence_key(node, commit->arena, &lock->victim);
		etcd_if_written_at(commit->txn, key, lock->revision);
		etcd_delete(&commit->txn->then, etcd_key(key));
		committer_submit(&node->session.committer, commit);
		node->releasing_fence = true;
	}
}
