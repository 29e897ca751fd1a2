// SPDX-License-Identifier: Apache-2.0
/* Taking, keeping and giving up a slot. Each step follows from the roster and the kernel's state.
 */
#include <errno.h>

#include "base/log.h"
#include "etcd/schema.h"
#include "node/internal.h"

/* A healthy roll call ends well within this. */
#define ROLL_CALL_MS 1000

/*
 * The slot that this mount has, or 0. A daemon that finishes an earlier daemon's unmount may find
 * that the boot's slot is already that of the next mount.
 */
static unsigned tenancy_slot(const struct volume *volume)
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

static void tenancy_submit(struct volume *volume, struct commit *commit)
{
	committer_submit(&volume->node->session.committer, commit);
	volume->changing_roster++;
}

bool tenancy_take_roster(struct volume *volume)
{
	struct etlm_mount *mount = &volume->mount;
	unsigned slot = tenancy_slot(volume);

	if (volume->roster.damaged || volume->ended)
		return false;
	chronicle_take_roster(volume);
	if (!slot && mount->generation && !volume->closed) {
		session_suspect_loss(&volume->node->session);
		return false;
	}
	/* One that was there before this mount is ours to give up as well. */
	volume->may_have_slot |= slot != 0;
	if (!slot || volume->refused || volume->roster.generation == mount->generation)
		return true;

	roster_describe(&volume->roster, slot, mount->generation,
			&volume_tell_kernel(volume, ETLM_MEMBERS)->members);
	if (!mount->generation)
		log_line(LOG_INFO, "mounted volume=%s slot=%u", mount->name, slot);
	mount->generation = volume->roster.generation;
	mount->slot = slot;
	volume_tell_shards(volume, (struct shard_input){ .kind = SHARD_REVIEW });
	return true;
}

/* Whether etcd may have been away since our last roll call. */
static bool tenancy_in_doubt(const struct volume *volume)
{
	return !volume->has_called || volume->called_after != volume->node->session.failures;
}

static void tenancy_take_change(struct commit *commit, const struct etcd_result *result)
{
	struct volume *volume = commit->arg;

	(void)result;
	volume->changing_roster--;
	volume_invalidate(volume);
	arena_free(commit->arena);
}

static void tenancy_note_call(struct volume *volume)
{
	volume->has_called = true;
	volume->called_ms = volume->node->now_ms;
	volume->called_after = volume->node->session.failures;
}

static void tenancy_change_roster(struct volume *volume, struct roster_change change)
{
	struct commit *commit = commit_new(tenancy_take_change, volume);
	const struct node *node = volume->node;
	struct tenant self = { node->options.self, node->session.guard.generation, volume->handle };

	commit->txn = schema_roster_txn(commit->arena, volume->prefix, &change, &self);
	tenancy_submit(volume, commit);
}

static void tenancy_join(struct volume *volume)
{
	struct roster_change change = roster_join(&volume->roster);
	struct problem problem;

	if (!change.slot) {
		problem_set(&problem, EUSERS, "%d nodes have it mounted already", ETLM_SLOTS);
		volume_refuse(volume, &problem);
		return;
	}
	tenancy_change_roster(volume, change);
	tenancy_note_call(volume);
	volume->may_have_slot = true;
}

static void tenancy_start_shards(struct volume *volume, unsigned slot)
{
	if (volume->started)
		return;
	volume_tell_shards(volume, (struct shard_input){ .kind = SHARD_START, .slot = slot });
	volume->started = true;
}

/* Peers hear of a failure before any of its locks goes, so that they replay the journal first. */
static void tenancy_leave(struct volume *volume, unsigned slot)
{
	if (volume->abandoned && !roster_has_failed(&volume->roster, slot)) {
		tenancy_change_roster(volume, roster_fail(&volume->roster, slot));
	} else if (!volume->leaving) {
		volume_tell_shards(volume, (struct shard_input){ .kind = SHARD_LEAVE });
		volume->leaving = true;
		tenancy_start_shards(volume, slot);
	} else if (volume->drained == volume->node->options.workers && !volume->batches_in_flight) {
		tenancy_change_roster(volume, roster_leave(&volume->roster, slot));
	}
}

/* Calls the roll or answers a call, if that is due. */
static bool tenancy_show_presence(struct volume *volume, unsigned slot)
{
	bool calls = tenancy_in_doubt(volume);
	struct commit *commit;

	if (!calls && !roster_owes_answer(&volume->roster, slot))
		return false;
	commit = commit_new(tenancy_take_change, volume);
	commit->txn = schema_presence_txn(commit->arena, volume->prefix, slot,
					  calls ? 0 : volume->roster.slots[slot].called);
	tenancy_submit(volume, commit);
	tenancy_note_call(volume);
	return true;
}

/* A withdrawn GFS2 can still write stale metadata, even as it is unmounted. */
static void tenancy_doom_self(struct volume *volume)
{
	struct commit *commit = commit_new(tenancy_take_change, volume);
	const struct node *node = volume->node;
	const struct doom doom = { .victim = node->options.self, .cause = DOOM_WITHDRAWAL };

	log_line(LOG_ERROR, "GFS2 has withdrawn; asking to be fenced volume=%s",
		 volume->mount.name);
	commit->alone = true;
	commit->txn = etcd_txn_new(commit->arena);
	etcd_put(&commit->txn->then, node->session.guard.keys[GUARD_DOOM],
		 schema_doom_value(commit->arena, &doom));
	tenancy_submit(volume, commit);
}

void tenancy_advance(struct volume *volume)
{
	unsigned slot = tenancy_slot(volume);

	if (!slot) {
		volume->may_have_slot = false;
		/* The dead go first: their slots are the ones that have journals. */
		if (!volume->closed && !volume->refused && volume->enrolment == JOB_DONE &&
		    volume->node->session.census_feed.current && !volume->recoveries)
			tenancy_join(volume);
		return;
	}
	if (volume->withdrawn) {
		tenancy_doom_self(volume);
		return;
	}
	/* A closed table takes no answers, so it may report locks that we have given up already. */
	if (!volume->closed && inheritance_is_known(volume))
		tenancy_start_shards(volume, slot);
	if (tenancy_show_presence(volume, slot))
		return;
	if (!roster_all_answered(&volume->roster, slot)) {
		if (volume->node->now_ms >= volume->called_ms + ROLL_CALL_MS)
			problem_set(&volume->problem, EINPROGRESS,
				    "new locks wait until each member has confirmed its own, or is "
				    "fenced");
		return;
	}
	if (!roster_has_barrier(&volume->roster))
		batches_submit(volume);
	if (volume->closed && inheritance_is_known(volume))
		tenancy_leave(volume, slot);
}
