// SPDX-License-Identifier: Apache-2.0
/* Joining and leaving a lockspace. Each step follows from the roster and the kernel's state. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/log.h"
#include "base/must.h"
#include "etcd/schema.h"
#include "node/internal.h"

/* How long a mount waits for a problem to pass. It outlasts a dead endpoint or an election. */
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
	volume->watched = schema_watched(volume->arena, volume->prefix);
	volume->stale = true;
	volume->may_have_slot = mount->resumed;
	LL_APPEND(node->volumes, volume);
	return volume;
}

void volume_free(struct volume *volume)
{
	LL_DELETE(volume->node->volumes, volume);
	for (unsigned worker = 0; worker < NODE_MAX_WORKERS; worker++)
		shard_output_fini(&(struct shard_output){ .records = volume->for_workers[worker],
							  .batch = volume->parked[worker] });
	arena_free(volume->arena);
	free(volume);
}

void volume_tell_shard(struct volume *volume, unsigned worker, struct shard_input input)
{
	input.space = volume->mount.head.space;
	volume->node->driver->to_worker(volume->node->driver, worker, &input);
}

static void volume_tell_shards(struct volume *volume, enum shard_input_kind kind)
{
	for (unsigned worker = 0; worker < volume->node->options.workers; worker++)
		volume_tell_shard(volume, worker, (struct shard_input){ .kind = kind });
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

/* The slot that this boot has, or 0. */
static unsigned volume_slot(const struct volume *volume)
{
	const struct identity *self = &volume->node->options.self;
	unsigned slot = roster_slot_of(&volume->roster, &self->node);

	return slot && !strcmp(volume->roster.slots[slot].owner.boot, self->boot) ? slot : 0;
}

bool volume_take_roster(struct volume *volume)
{
	struct etlm_mount *mount = &volume->mount;
	unsigned slot = volume_slot(volume);

	if (volume->roster.damaged)
		return false;
	if (volume->closed && !slot)
		return true;
	if (mount->generation &&
	    (slot != mount->slot || volume->roster.generation < mount->generation)) {
		problem_set(&volume->problem, EUCLEAN,
			    "etcd has lost this node's slot; locking has stopped");
		log_line(LOG_ERROR, "%s volume=%s", volume->problem.text, mount->name);
		return false;
	}
	if (!slot || volume->refused || volume->roster.generation == mount->generation)
		return true;

	roster_describe(&volume->roster, slot, mount->generation,
			&volume_tell_kernel(volume, ETLM_MEMBERS)->members);
	mount->generation = volume->roster.generation;
	mount->slot = slot;
	log_line(LOG_INFO, "members volume=%s generation=%u slot=%u", mount->name,
		 mount->generation, slot);
	return true;
}

static void volume_take_change(struct commit *commit, const struct etcd_result *result,
			       int64_t revision)
{
	struct volume *volume = commit->arg;

	(void)result;
	(void)revision;
	volume->changing_roster = false;
	feed_invalidate(volume);
	arena_free(commit->arena);
}

static void volume_change_roster(struct volume *volume, struct roster_change change)
{
	struct arena *arena = arena_new();
	struct commit *commit = arena_alloc(arena, sizeof(*commit));

	commit->arena = arena;
	commit->txn =
		schema_roster_txn(arena, volume->prefix, &change, &volume->node->options.self);
	commit->done = volume_take_change;
	commit->arg = volume;
	committer_submit(&volume->node->session.committer, commit);
	volume->changing_roster = true;
	volume->may_have_slot = true;
}

static void volume_join(struct volume *volume)
{
	const struct node_name *self = &volume->node->options.self.node;
	struct roster_change change = roster_join(&volume->roster);
	struct problem problem;

	if (roster_slot_of(&volume->roster, self)) {
		problem_set(&problem, EADDRINUSE,
			    "an earlier boot of \"%s\" never unmounted it, and still has its locks",
			    self->text);
		volume_refuse(volume, &problem);
	} else if (!change.slot) {
		problem_set(&problem, EUSERS, "%d nodes have it mounted already", ETLM_SLOTS);
		volume_refuse(volume, &problem);
	} else {
		volume_change_roster(volume, change);
	}
}

/* Peers hear of a failure before any of its locks goes, so that they replay the journal first. */
static void volume_leave(struct volume *volume, unsigned slot)
{
	if (volume->abandoned && !roster_has_failed(&volume->roster, slot)) {
		volume_change_roster(volume, roster_fail(&volume->roster, slot));
	} else if (!volume->leaving) {
		volume_tell_shards(volume, SHARD_LEAVE);
		volume->leaving = true;
	} else if (volume->drained == volume->node->options.workers && !volume->batches_in_flight) {
		volume_change_roster(volume, roster_leave(&volume->roster, slot));
	}
}

static void volume_advance(struct volume *volume)
{
	unsigned slot = volume_slot(volume);

	if (!slot) {
		volume->may_have_slot = false;
		if (!volume->closed && !volume->refused)
			volume_join(volume);
		return;
	}
	if (!volume->started && volume->synced) {
		volume_tell_shards(volume, SHARD_START);
		volume->started = true;
	}
	batches_submit(volume);
	if (volume->closed)
		volume_leave(volume, slot);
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
	const struct problem *problem =
		volume->problem.error ? &volume->problem : node_problem(node);

	if (volume->mount.generation || volume->refused || volume->closed)
		return NEVER_MS;
	if (!volume->since_ms)
		volume->since_ms = node->now_ms;
	if (problem &&
	    node->now_ms - volume->since_ms >=
		    (problem->error == EHOSTUNREACH ? ETCD_PATIENCE_MS : OTHER_PATIENCE_MS))
		volume_refuse(volume, problem);
	return node->now_ms + PATIENCE_CHECK_MS;
}

uint64_t volume_poll(struct volume *volume)
{
	bool usable = volume->started || volume_has_usable_name(volume);
	uint64_t wake_ms = NEVER_MS, patience_ms;

	if (usable && volume->node->session.registered && volume_is_first(volume)) {
		if (!volume->stale && !volume->changing_roster)
			volume_advance(volume);
		if (!volume->closed || volume->may_have_slot)
			wake_ms = feed_poll(volume);
	}

	if (volume->closed && !volume->may_have_slot && !volume->listing &&
	    !volume->batches_in_flight) {
		log_line(LOG_INFO, "left volume=%s", volume->mount.name);
		feed_stop(volume);
		volume_tell_shards(volume, SHARD_END);
		volume_tell_kernel(volume, ETLM_LEFT);
		volume_free(volume);
		return NEVER_MS;
	}
	patience_ms = volume_check_patience(volume);
	return MIN(wake_ms, patience_ms);
}
