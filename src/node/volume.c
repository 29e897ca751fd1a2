// SPDX-License-Identifier: Apache-2.0
/* The life of one mount: what it may do at each stage, when it is refused, and when it is over. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/log.h"
#include "base/must.h"
#include "cluster/timeouts.h"
#include "etcd/schema.h"
#include "node/internal.h"

/* How long a mount waits for a problem to pass, if that is not with etcd. */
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
	inheritance_init(volume);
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
	request_meter_clear(&volume->request_meter);
	feed_fini(&volume->feed);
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

void volume_tell_shards(struct volume *volume, struct shard_input input)
{
	for (unsigned worker = 0; worker < volume->node->options.workers; worker++)
		volume_tell_shard(volume, worker, input);
}

union etlm_record *volume_tell_kernel(struct volume *volume, enum etlm_kind kind)
{
	return records_add(&volume->node->to_kernel, kind, volume->mount.head.space);
}

/* A name that is refused could otherwise pass for further fields of the line. */
static void volume_log_refusal(const struct volume *volume, const struct problem *problem)
{
	char name[sizeof(volume->mount.name)];

	memcpy(name, volume->mount.name, sizeof(name));
	for (char *odd = name; (odd = strpbrk(odd, " \"="));)
		*odd = '?';
	log_line(LOG_ERROR, "mount refused volume=%s reason=\"%s\"", name, problem->text);
}

void volume_refuse(struct volume *volume, const struct problem *problem)
{
	struct etlm_refuse *refuse;

	if (volume->refused || volume->closed || volume->mount.generation)
		return;
	refuse = &volume_tell_kernel(volume, ETLM_REFUSE)->refuse;
	refuse->error = problem->error;
	snprintf(refuse->reason, sizeof(refuse->reason), "%s", problem->text);
	volume->refused = true;
	volume_log_refusal(volume, problem);
}

void volume_invalidate(struct volume *volume)
{
	feed_invalidate(&volume->feed, volume->node->session.committer.revision);
}

struct fence_job volume_job(const struct volume *volume, enum fence_job_kind kind)
{
	struct fence_job job = { .kind = kind, .space = volume->mount.head.space };

	memcpy(job.volume, volume->mount.name, sizeof(job.volume));
	memcpy(job.cluster_uuid, volume->node->session.registration.cluster_uuid, UUID_TEXT_BYTES);
	job.resumed = volume->mount.generation;
	return job;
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
	if (job->kind == FENCE_ENROL)
		enrolment_take_job(volume, job);
	else if (job->kind == FENCE_RETIRE)
		retirement_take_job(volume, job);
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
	uint64_t patience_ms = OTHER_PATIENCE_MS;

	if (volume->mount.generation || volume->refused || volume->closed)
		return NEVER_MS;
	if (volume->feed.trouble[0])
		problem_set_unreachable(&problem, volume->feed.trouble);
	if (problem.error == EHOSTUNREACH)
		patience_ms = ETCD_PATIENCE_MS;
	if (problem.error == EADDRINUSE)
		patience_ms = MAX(ETCD_PATIENCE_MS, node->options.lease_s * 1000 + patience_ms);
	if (!volume->since_ms || problem.error == EINPROGRESS || volume->recoveries)
		volume->since_ms = node->now_ms;
	if (problem.error && node->now_ms - volume->since_ms >= patience_ms)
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
	wake_ms = enrolment_poll(volume);
	if (!takes_part || (volume->feed.current && session->census_feed.current))
		recoveries_review(volume, takes_part);
	if (volume->feed.current && session->census_feed.current)
		wake_at(&wake_ms, recoveries_poll(volume));
	if (volume->feed.current && !volume->changing_roster)
		tenancy_advance(volume);
	if (takes_part) {
		wake_at(&wake_ms, session_poll_feed(session, &volume->feed));
		wake_at(&wake_ms, inheritance_poll(volume));
	}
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
	    volume->inheritance.reading || volume->batches_in_flight || volume->changing_roster ||
	    volume->enrolment == JOB_RUNNING)
		return false;
	recoveries_review(volume, false);
	return !volume->recoveries && retirement_advance(volume);
}

uint64_t volume_poll(struct volume *volume)
{
	const struct session *session = &volume->node->session;
	uint64_t wake_ms = NEVER_MS;

	if (volume->closed)
		request_meter_clear(&volume->request_meter);
	request_meter_poll(&volume->request_meter, volume->node->now_ms);
	if (session_standing(session) != STANDING_GOOD)
		volume_give_up(volume);
	else if ((volume->started || volume_has_usable_name(volume)) && session->registered &&
		 volume->synced && volume_is_first(volume))
		wake_ms = volume_work(volume);

	if (volume_finish(volume)) {
		if (volume->mount.generation)
			log_line(LOG_INFO, "unmounted volume=%s slot=%u", volume->mount.name,
				 volume->mount.slot);
		volume_end(volume);
		volume_tell_kernel(volume, ETLM_LEFT);
		volume_free(volume);
		return NEVER_MS;
	}
	wake_at(&wake_ms, volume_check_patience(volume));
	return wake_ms;
}
