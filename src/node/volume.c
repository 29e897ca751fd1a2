// SPDX-License-Identifier: Apache-2.0
/* Joining and leaving a lockspace. Each step follows from the roster and the kernel's state. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/log.h"
#include "base/must.h"
#include "cluster/timeouts.h"
#include "etcd/schema.h"
#include "node/internal.h"

/* How long a mount waits for a problem to pass. The first outlasts an election, or a lease. */
#define ETCD_PATIENCE_MS 6000
#define OTHER_PATIENCE_MS 1000
#define PATIENCE_CHECK_MS 250

struct volume *volume_new(struct node *node, const struct etlm_mount *mount)
{
	struct volume *volume = must_calloc(1, sizeof(*volume));

	volume->node = node;
	volume->mount = *mount;
	log_make_printable(volume->mount.name);
	volume->arena = arena_new();
	volume->prefix = schema_space_prefix(volume->arena, node->options.cluster, mount->name);
	volume->may_have_slot = mount->resumed;
	listing_init(volume);
	LL_APPEND(node->volumes, volume);
	return volume;
}

void volume_free(struct volume *volume)
{
	LL_DELETE(volume->node->volumes, volume);
	while (volume->recoveries)
		recovery_free(&volume->recoveries);
	for (unsigned worker = 0; worker < NODE_MAX_WORKERS; worker++)
		shard_output_fini(&(struct shard_output){ .records = volume->for_workers[worker],
							  .batch = volume->parked[worker] });
	arena_free(volume->arena);
	free(volume);
}

void volume_tell_shard(struct volume *volume, unsigned worker, struct shard_input input)
{
	input.space = volume->mount.head.space;
	if (volume->ended)
		shard_input_fini(&input);
	else
		volume->node->driver->to_worker(volume->node->driver, worker, &input);
}

static void volume_tell_shards(struct volume *volume, struct shard_input input)
{
	for (unsigned worker = 0; worker < volume->node->options.workers; worker++)
		volume_tell_shard(volume, worker, input);
}

static union etlm_record *volume_tell_kernel(struct volume *volume, enum etlm_kind kind)
{
	return records_add(&volume->node->to_kernel, kind, volume->mount.head.space);
}

static void volume_refuse(struct volume *volume, const struct problem *problem)
{
	struct etlm_refuse *refuse;

	if (volume->refused || volume->closed || volume->mount.generation)
		return;
	refuse = &volume_tell_kernel(volume, ETLM_REFUSE)->refuse;
	refuse->error = problem->error;
	snprintf(refuse->reason, sizeof(refuse->reason), "%s", problem->text);
	volume->refused = true;
	log_line(LOG_ERROR, "mount refused volume=%s reason=\"%s\"", volume->mount.name,
		 problem->text);
}

/*
 * The slot that this mount has, or 0. A daemon that finishes an earlier daemon's unmount may find
 * that the boot's slot is already that of the next mount.
 */
static unsigned volume_slot(const struct volume *volume)
{
	const struct roster *roster = &volume->roster;
	const struct etlm_mount *mount = &volume->mount;
	unsigned slot = roster_slot_of(roster, &volume->node->options.self);

	if (mount->generation &&
	    (slot != mount->slot || roster->slots[slot].joined > mount->generation ||
	     roster->generation < mount->generation))
		return 0;
	return slot;
}

static void volume_submit(struct volume *volume, struct commit *commit)
{
	committer_submit(&volume->node->session.committer, commit);
	volume->changing_roster++;
}

bool volume_take_roster(struct volume *volume)
{
	struct etlm_mount *mount = &volume->mount;
	unsigned slot = volume_slot(volume);

	if (volume->roster.damaged || volume->ended)
		return false;
	if (!slot && mount->generation && !volume->closed) {
		session_suspect_loss(&volume->node->session);
		return false;
	}
	if (!slot || volume->refused || volume->roster.generation == mount->generation)
		return true;

	roster_describe(&volume->roster, slot, mount->generation,
			&volume_tell_kernel(volume, ETLM_MEMBERS)->members);
	mount->generation = volume->roster.generation;
	mount->slot = slot;
	volume_tell_shards(volume, (struct shard_input){ .kind = SHARD_REVIEW });
	log_line(LOG_INFO, "members volume=%s generation=%u slot=%u", mount->name,
		 mount->generation, slot);
	return true;
}

void volume_invalidate(struct volume *volume)
{
	feed_invalidate(&volume->feed, volume->node->session.committer.revision);
}

/* Whether etcd may have been away since our last roll call. */
static bool volume_in_doubt(const struct volume *volume)
{
	return !volume->has_called || volume->called_after != volume->node->session.failures;
}

static void volume_take_change(struct commit *commit, const struct etcd_result *result)
{
	struct volume *volume = commit->arg;

	(void)result;
	volume->changing_roster--;
	volume_invalidate(volume);
	arena_free(commit->arena);
}

static void volume_note_call(struct volume *volume)
{
	volume->has_called = true;
	volume->called_after = volume->node->session.failures;
}

static void volume_change_roster(struct volume *volume, struct roster_change change)
{
	struct commit *commit = commit_new(volume_take_change, volume);
	const struct node *node = volume->node;
	struct tenant self = { node->options.self, node->session.guard.generation, volume->handle };

	commit->txn = schema_roster_txn(commit->arena, volume->prefix, &change, &self);
	volume_submit(volume, commit);
}

static void volume_join(struct volume *volume)
{
	struct roster_change change = roster_join(&volume->roster);
	struct problem problem;

	if (!change.slot) {
		problem_set(&problem, EUSERS, "%d nodes have it mounted already", ETLM_SLOTS);
		volume_refuse(volume, &problem);
		return;
	}
	volume_change_roster(volume, change);
	volume_note_call(volume);
	volume->may_have_slot = true;
}

static void volume_start_shards(struct volume *volume, unsigned slot)
{
	if (volume->started)
		return;
	volume_tell_shards(volume, (struct shard_input){ .kind = SHARD_START, .slot = slot });
	volume->started = true;
}

/* Peers hear of a failure before any of its locks goes, so that they replay the journal first. */
static void volume_leave(struct volume *volume, unsigned slot)
{
	if (volume->abandoned && !roster_has_failed(&volume->roster, slot)) {
		volume_change_roster(volume, roster_fail(&volume->roster, slot));
	} else if (!volume->leaving) {
		volume_tell_shards(volume, (struct shard_input){ .kind = SHARD_LEAVE });
		volume->leaving = true;
		volume_start_shards(volume, slot);
	} else if (volume->drained == volume->node->options.workers && !volume->batches_in_flight) {
		volume_change_roster(volume, roster_leave(&volume->roster, slot));
	}
}

/* Calls the roll or answers a call, if that is due. */
static bool volume_show_presence(struct volume *volume, unsigned slot)
{
	bool calls = volume_in_doubt(volume);
	struct commit *commit;

	if (!calls && !roster_owes_answer(&volume->roster, slot))
		return false;
	commit = commit_new(volume_take_change, volume);
	commit->txn = schema_presence_txn(commit->arena, volume->prefix, slot,
					  calls ? 0 : volume->roster.slots[slot].called);
	volume_submit(volume, commit);
	volume_note_call(volume);
	return true;
}

/* A withdrawn GFS2 can still write stale metadata, even as it is unmounted. */
static void volume_doom_self(struct volume *volume)
{
	struct commit *commit = commit_new(volume_take_change, volume);
	const struct node *node = volume->node;

	log_line(LOG_ERROR, "GFS2 has withdrawn; asking to be fenced volume=%s",
		 volume->mount.name);
	commit->alone = true;
	commit->txn = etcd_txn_new(commit->arena);
	etcd_put(&commit->txn->then, node->session.guard.keys[GUARD_DOOM],
		 schema_doom_value(commit->arena, &node->options.self, false));
	volume_submit(volume, commit);
}

static void volume_advance(struct volume *volume)
{
	unsigned slot = volume_slot(volume);

	if (!slot) {
		volume->may_have_slot = false;
		/* The dead go first: their slots are the ones that have journals. */
		if (!volume->closed && !volume->refused && volume->enrolment == JOB_DONE &&
		    volume->node->session.census_feed.current && !volume->recoveries)
			volume_join(volume);
		return;
	}
	if (volume->withdrawn) {
		volume_doom_self(volume);
		return;
	}
	/* A closed table takes no answers, so it may report locks that we have given up already. */
	if (!volume->closed)
		volume_start_shards(volume, slot);
	if (volume_show_presence(volume, slot))
		return;
	if (!roster_all_answered(&volume->roster, slot)) {
		problem_set(&volume->problem, EINPROGRESS,
			    "new locks wait until each member has confirmed its own, or is fenced");
		return;
	}
	if (!roster_has_barrier(&volume->roster))
		batches_submit(volume);
	if (volume->closed)
		volume_leave(volume, slot);
}

struct fence_job volume_job(const struct volume *volume, enum fence_job_kind kind)
{
	struct fence_job job = { .kind = kind, .space = volume->mount.head.space };

	memcpy(job.volume, volume->mount.name, sizeof(job.volume));
	memcpy(job.cluster_uuid, volume->node->session.registration.cluster_uuid, UUID_TEXT_BYTES);
	job.resumed = volume->mount.generation;
	return job;
}

static uint64_t volume_enrol(struct volume *volume)
{
	struct node *node = volume->node;
	struct fence_job job;

	if (volume->enrolment != JOB_NOT_STARTED || volume->refused ||
	    (volume->closed && !volume->may_have_slot))
		return NEVER_MS;
	if (node->now_ms < volume->enrol_ms)
		return volume->enrol_ms;
	job = volume_job(volume, FENCE_ENROL);
	volume->enrolment = JOB_RUNNING;
	volume->enrol_ms = node->now_ms;
	node->driver->to_fencer(node->driver, &job);
	return NEVER_MS;
}

void volume_take_job(struct volume *volume, const struct fence_job *job)
{
	if (job->kind == FENCE_CUT_OFF) {
		recoveries_take_job(volume, job);
		return;
	}
	if (job->error && (job->kind != FENCE_ENROL || volume->mount.generation))
		log_line(LOG_ERROR, "fencing has a problem volume=%s error=\"%s\"", job->volume,
			 job->detail);
	if (job->kind == FENCE_RETIRE)
		retirement_take_job(volume, job);
	if (job->kind != FENCE_ENROL)
		return;

	volume->enrolment = job->error ? JOB_NOT_STARTED : JOB_DONE;
	volume->enrol_ms = volume->node->now_ms + FENCE_RETRY_MS;
	volume->handle = job->handle;
	problem_set(&volume->fencing_problem, job->error, "%s", job->detail);
	if (job->error)
		volume_refuse(volume, &volume->fencing_problem);
}

static bool volume_has_usable_name(struct volume *volume)
{
	const char *cluster = volume->node->options.cluster;

	if (strcmp(volume->mount.cluster, cluster) != 0)
		problem_set(&volume->problem, EBADR,
			    "it belongs to cluster \"%s\", and this node to \"%s\"",
			    volume->mount.cluster, cluster);
	else if (!schema_name_valid(volume->mount.name))
		problem_set(&volume->problem, EINVAL,
			    "a volume's name may have only letters, digits, '.', '-' and '_'");
	else
		return true;
	volume_refuse(volume, &volume->problem);
	volume->may_have_slot &= volume->mount.generation != 0;
	return false;
}

/* An earlier mount of the same name uses the same keys until it has left. */
static bool volume_is_first(const struct volume *volume)
{
	for (const struct volume *other = volume->node->volumes; other != volume;
	     other = other->next)
		if (!strcmp(other->mount.name, volume->mount.name))
			return false;
	return true;
}

static uint64_t volume_check_patience(struct volume *volume)
{
	struct node *node = volume->node;
	struct problem problem = volume->problem.error ? volume->problem : node->problem;
	bool may_pass;

	if (volume->mount.generation || volume->refused || volume->closed)
		return NEVER_MS;
	if (volume->feed.trouble[0])
		problem_set_unreachable(&problem, volume->feed.trouble);
	may_pass = problem.error == EHOSTUNREACH || problem.error == EADDRINUSE;
	if (!volume->since_ms || problem.error == EINPROGRESS || volume->recoveries)
		volume->since_ms = node->now_ms;
	if (problem.error &&
	    node->now_ms - volume->since_ms >= (may_pass ? ETCD_PATIENCE_MS : OTHER_PATIENCE_MS))
		volume_refuse(volume, &problem);
	return node->now_ms + PATIENCE_CHECK_MS;
}

static uint64_t volume_work(struct volume *volume)
{
	struct session *session = &volume->node->session;
	bool takes_part = volume->may_have_slot || (!volume->closed && !volume->refused);
	uint64_t wake_ms;

	/* The kernel has been granted more than etcd remembers. */
	if (volume->mount.resumed && !volume->started &&
	    volume->mount.sequence > session->registration.sequence_found) {
		session->committer.standing = STANDING_REWOUND;
		return volume->node->now_ms;
	}
	wake_ms = volume_enrol(volume);
	if (!takes_part || (volume->feed.current && session->census_feed.current))
		recoveries_review(volume, takes_part);
	if (volume->feed.current && session->census_feed.current)
		wake_at(&wake_ms, recoveries_poll(volume));
	if (volume->feed.current && !volume->changing_roster)
		volume_advance(volume);
	if (takes_part)
		wake_at(&wake_ms, session_poll_feed(session, &volume->feed));
	return wake_ms;
}

static void volume_end(struct volume *volume)
{
	feed_stop(&volume->feed);
	volume_tell_shards(volume, (struct shard_input){ .kind = SHARD_END });
	volume->ended = true;
}

/* This node will never commit again. Its keys are for others to purge. */
static void volume_give_up(struct volume *volume)
{
	struct node *node = volume->node;

	recoveries_review(volume, false);
	volume->may_have_slot = false;
	if (volume->ended)
		return;
	volume_end(volume);
	volume_refuse(volume, &node->problem);
	if (session_standing(&node->session) == STANDING_FENCED && volume->mount.generation &&
	    !volume->closed) {
		struct fence_job job = volume_job(volume, FENCE_WITHDRAW);

		volume_tell_kernel(volume, ETLM_FENCED);
		node->driver->to_fencer(node->driver, &job);
	}
}

/* True once nothing of the volume is left, in etcd, on the disk or in flight. */
static bool volume_finish(struct volume *volume)
{
	if (!volume->closed || volume->may_have_slot || volume->feed.listing ||
	    volume->batches_in_flight || volume->changing_roster ||
	    volume->enrolment == JOB_RUNNING)
		return false;
	recoveries_review(volume, false);
	return !volume->recoveries && retirement_advance(volume);
}

uint64_t volume_poll(struct volume *volume)
{
	const struct session *session = &volume->node->session;
	uint64_t wake_ms = NEVER_MS;

	if (session_standing(session) != STANDING_GOOD)
		volume_give_up(volume);
	else if ((volume->started || volume_has_usable_name(volume)) && session->registered &&
		 volume->synced && volume_is_first(volume))
		wake_ms = volume_work(volume);

	if (volume_finish(volume)) {
		log_line(LOG_INFO, "left volume=%s", volume->mount.name);
		volume_end(volume);
		volume_tell_kernel(volume, ETLM_LEFT);
		volume_free(volume);
		return NEVER_MS;
	}
	wake_at(&wake_ms, volume_check_patience(volume));
	return wake_ms;
}
