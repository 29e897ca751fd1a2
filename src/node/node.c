// SPDX-License-Identifier: Apache-2.0
/* Routes the kernel's records and the shards' outputs, and polls the node's parts in turn. */
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/log.h"
#include "base/must.h"
#include "base/probe.h"
#include "node/internal.h"

struct node *node_new(const struct node_options *options, struct node_driver *driver,
		      struct etcd_transport *transport)
{
	struct node *node = must_calloc(1, sizeof(*node));

	ASSERT(options->workers && options->workers <= NODE_MAX_WORKERS);
	node->options = *options;
	node->driver = driver;
	node->transport = transport;
	session_init(&node->session, &node->options, driver, transport);
	node->problem = session_problem(&node->session);
	/* An earlier daemon may have left some. */
	node->release.due = true;
	return node;
}

void node_free(struct node *node)
{
	while (node->volumes)
		volume_free(node->volumes);
	session_fini(&node->session);
	drill_fini(&node->drill);
	records_fini(&node->to_kernel);
	free(node);
}

struct session *node_session(struct node *node)
{
	return &node->session;
}

bool node_prepare_stop(struct node *node)
{
	struct session *session = &node->session;

	if (!node->volumes || !session->registered || session_standing(session) != STANDING_GOOD)
		return true;
	session->parting.wanted = true;
	return session->parting.done;
}

static struct volume *node_volume(const struct node *node, uint32_t space)
{
	struct volume *volume;

	LL_SEARCH_SCALAR(node->volumes, volume, mount.head.space, space);
	return volume;
}

static void node_count_lock(struct volume *volume, const struct etlm_lock *lock)
{
	if (lock->request) {
		PROBE(request_received, lock->head.space, lock->request);
		volume->node->requests++;
	}
	request_meter_take_lock(&volume->request_meter, lock);
}

static void node_take_record(struct node *node, const union etlm_record *record)
{
	struct volume *volume = node_volume(node, record->head.space);

	if (!volume) {
		if (record->head.kind == ETLM_MOUNT)
			volume_new(node, &record->mount);
		return;
	}
	switch (record->head.kind) {
	case ETLM_MOUNT:
		break;
	case ETLM_SYNCED:
		volume->synced = true;
		break;
	case ETLM_WITHDRAWN:
	case ETLM_ABANDON:
	case ETLM_UNMOUNT:
		volume->closed = true;
		volume->withdrawn = record->head.kind == ETLM_WITHDRAWN;
		volume->abandoned = record->head.kind == ETLM_ABANDON;
		break;
	default:
		if (record->head.kind == ETLM_LOCK)
			node_count_lock(volume, &record->lock);
		records_copy(
			&volume->for_workers[shard_of(record->named.name, node->options.workers)],
			record);
	}
}

void node_take_records(struct node *node, const void *bytes, size_t size)
{
	struct volume *volume;

	etlm_for_each_record(record, bytes, size)
		node_take_record(node, record);
	LL_FOREACH(node->volumes, volume) {
		for (unsigned worker = 0; worker < node->options.workers; worker++) {
			struct records *records = &volume->for_workers[worker];

			if (records->size)
				volume_tell_shard(volume, worker,
						  (struct shard_input){ .kind = SHARD_RECORDS,
									.records = *records });
			*records = (struct records){ 0 };
		}
	}
}

static void node_tell_sequence(struct node *node, struct volume *volume)
{
	uint64_t commits = node->session.committer.sequence;

	if (volume->mount.sequence != commits)
		records_add(&node->to_kernel, ETLM_SEQUENCE, volume->mount.head.space)
			->sequence.commits = volume->mount.sequence = commits;
}

void node_take_output(struct node *node, unsigned worker, struct shard_output *output)
{
	struct volume *volume = node_volume(node, output->space);

	if (volume && !volume->ended) {
		if (output->records.size)
			node_tell_sequence(node, volume);
		etlm_for_each_record(record, output->records.bytes, output->records.size) {
			if (record->head.kind == ETLM_ANSWER)
				request_meter_take_answer(&volume->request_meter, &record->answer);
			records_copy(&node->to_kernel, record);
		}
		if (output->batch)
			volume->parked[worker] = output->batch;
		output->batch = NULL;
		volume->drained += output->drained;
	}
	shard_output_fini(output);
}

void node_take_job(struct node *node, const struct fence_job *job)
{
	struct volume *volume = node_volume(node, job->space);

	if (job->kind == FENCE_RELEASE)
		release_take_job(node, job);
	else if (job->kind == FENCE_DRILL)
		drill_take_job(node, job);
	else if (volume)
		volume_take_job(volume, job);
}

static void node_note_problem(struct node *node)
{
	struct problem problem = session_problem(&node->session);

	if (session_standing(&node->session) != STANDING_GOOD &&
	    strcmp(problem.text, node->problem.text) != 0)
		log_line(LOG_ERROR, "%s node=%s boot=%s", problem.text,
			 node->options.self.node.text, node->options.self.boot);
	node->problem = problem;
}

static void node_flush_kernel(struct node *node)
{
	struct records *records = &node->to_kernel;

	for (size_t sent = 0, size; sent < records->size; sent += size) {
		size = records_message_size(records->bytes + sent, records->size - sent);
		node->driver->to_kernel(node->driver, records->bytes + sent, size);
	}
	records->size = 0;
}

uint64_t node_poll(struct node *node, uint64_t now_ms)
{
	struct session *session = &node->session;
	uint64_t wake_ms = NEVER_MS;
	struct volume *volume, *next;

	node->now_ms = session->now_ms = now_ms;
	/* Grants first: they are what someone is waiting for. */
	node_flush_kernel(node);
	node_note_problem(node);
	LL_FOREACH_SAFE(node->volumes, volume, next)
		wake_at(&wake_ms, volume_poll(volume));
	node_flush_kernel(node);

	if (session->census_feed.current && session_standing(session) == STANDING_GOOD)
		recoveries_release_fence(node);
	wake_at(&wake_ms, release_poll(node));
	wake_at(&wake_ms, committer_poll(&session->committer, now_ms));
	commit_meter_watch(&node->commit_meter, &session->committer, now_ms);
	wake_at(&wake_ms, session_poll(session, node->volumes, now_ms));
	if (session->registered && !node->options.is_mount)
		wake_at(&wake_ms, compactor_poll(&session->compactor, now_ms));
	return wake_ms;
}

struct node_status node_status(const struct node *node)
{
	enum standing standing = session_standing(&node->session);
	struct node_status status = {
		.registered = node->session.registered,
		.problem = node->problem.error ? node->problem.text : NULL,
		.halted = standing == STANDING_HALTED || standing == STANDING_REWOUND,
		.etcd_used_bytes = node->session.compactor.used_bytes,
		.requests = node->requests,
		.commits = node->commit_meter.commits,
		.commit_failures = node->commit_meter.failures,
		.commit_ms_sum = node->commit_meter.ms_sum,
		.fences = node->fences,
		.fence_failures = node->fence_failures,
		.lease_losses = node->session.lease_losses,
	};

	memcpy(status.commit_ms_buckets, node->commit_meter.ms_buckets,
	       sizeof(status.commit_ms_buckets));
	for (const struct volume *volume = node->volumes; volume; volume = volume->next) {
		status.waiting += request_meter_count(&volume->request_meter);
		status.oldest_wait_ms =
			MAX(status.oldest_wait_ms,
			    request_meter_oldest_ms(&volume->request_meter, node->now_ms));
	}
	return status;
}

bool node_recovery_status(const struct node *node, size_t index, struct recovery_status *status)
{
	for (const struct volume *volume = node->volumes; volume; volume = volume->next) {
		for (const struct recovery *recovery = volume->recoveries; recovery;
		     recovery = recovery->next) {
			if (index--)
				continue;
			*status = (struct recovery_status){
				.volume = volume->mount.name,
				.node = recovery->victim.identity.node.text,
				.state = recovery->state,
				.failure = recovery->failure[0] ? recovery->failure : NULL,
				.age_ms = node->now_ms - recovery->since_ms,
			};
			return true;
		}
	}
	return false;
}

bool node_volume_status(const struct node *node, size_t index, struct volume_status *status)
{
	const struct volume *volume = node->volumes;

	for (; volume && index; index--)
		volume = volume->next;
	if (!volume)
		return false;
	*status = (struct volume_status){
		.name = volume->mount.name,
		.state = volume->mount.generation ? "mounted" : "mounting",
		.problem = volume->problem.error ? volume->problem.text : NULL,
		.slot = volume->mount.slot,
		.generation = volume->mount.generation,
		.is_keyless = volume->enrolment == JOB_DONE && !volume->handle.key,
	};
	if (volume->fencing_problem.error)
		status->problem = volume->fencing_problem.text;
	if (volume->closed)
		status->state = "unmounting";
	return true;
}
