// SPDX-License-Identifier: Apache-2.0
/* Routes the kernel's records and the shards' outputs, and polls the node's parts in turn. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/must.h"
#include "node/internal.h"

struct node *node_new(const struct node_options *options, struct node_driver *driver,
		      struct etcd_transport *transport)
{
	struct node *node = must_calloc(1, sizeof(*node));

	ASSERT(options->workers && options->workers <= NODE_MAX_WORKERS);
	node->options = *options;
	node->driver = driver;
	node->transport = transport;
	session_init(&node->session, &node->options, transport);
	return node;
}

void node_free(struct node *node)
{
	while (node->volumes)
		volume_free(node->volumes);
	session_fini(&node->session);
	records_fini(&node->to_kernel);
	free(node);
}

static struct volume *node_volume(const struct node *node, uint32_t space)
{
	struct volume *volume;

	LL_SEARCH_SCALAR(node->volumes, volume, mount.head.space, space);
	return volume;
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
	case ETLM_ABANDON:
	case ETLM_UNMOUNT:
		volume->closed = true;
		volume->abandoned = record->head.kind == ETLM_ABANDON;
		break;
	default:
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

void node_take_output(struct node *node, unsigned worker, struct shard_output *output)
{
	struct volume *volume = node_volume(node, output->space);

	if (volume) {
		etlm_for_each_record(record, output->records.bytes, output->records.size)
			records_copy(&node->to_kernel, record);
		if (output->batch)
			volume->parked[worker] = output->batch;
		output->batch = NULL;
		volume->drained += output->drained;
	}
	shard_output_fini(output);
}

const struct problem *node_problem(const struct node *node)
{
	return node->problem.error ? &node->problem : session_problem(&node->session);
}

static void node_note_problem(struct node *node)
{
	const struct committer *committer = &node->session.committer;

	if (committer->halted)
		problem_set(&node->problem, EUCLEAN, "locking has stopped: %s", committer->halted);
	else if (committer->trouble[0])
		problem_set_unreachable(&node->problem, committer->trouble);
	else
		node->problem.error = 0;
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
	uint64_t wake_ms = session_poll(&node->session, now_ms);
	struct volume *volume, *next;

	node->now_ms = now_ms;
	node_note_problem(node);
	/* Grants first: they are what someone is waiting for. */
	node_flush_kernel(node);
	LL_FOREACH_SAFE(node->volumes, volume, next) {
		uint64_t volume_wake_ms = volume_poll(volume);

		wake_ms = MIN(wake_ms, volume_wake_ms);
	}
	node_flush_kernel(node);
	if (node->session.registered) {
		uint64_t commit_wake_ms = committer_poll(&node->session.committer, now_ms);

		wake_ms = MIN(wake_ms, commit_wake_ms);
	}
	return wake_ms;
}

struct node_status node_status(const struct node *node)
{
	const struct problem *problem = node_problem(node);

	return (struct node_status){
		.registered = node->session.registered,
		.problem = problem ? problem->text : NULL,
		.commits = node->session.committer.commits,
	};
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
	};
	if (volume->closed)
		status->state = "unmounting";
	return true;
}
