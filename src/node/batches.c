// SPDX-License-Identifier: Apache-2.0
/* The way of a shard's batch to etcd and back. */
#include "base/probe.h"
#include "etcd/batch_txn.h"
#include "node/internal.h"

struct batch_commit {
	struct commit commit;
	struct volume *volume;
	struct lock_batch *batch;
	unsigned worker, failures;
	int64_t epoch_revision;
};

static void batches_take_result(struct commit *commit, const struct etcd_result *result)
{
	struct batch_commit *sent = commit->arg;
	struct volume *volume = sent->volume;
	const struct session *session = &volume->node->session;

	PROBE(batch_returned, sent->batch);
	volume->batches_in_flight--;
	/* The members are changing. The batch goes again once the kernel knows. */
	if (result && !result->succeeded) {
		volume->parked[sent->worker] = sent->batch;
		if (sent->epoch_revision == volume->roster.revision)
			volume_invalidate(volume);
		return;
	}
	/* A reply that came after trouble may be from a snapshot, and counts as lost. */
	if (result && sent->failures == session->failures) {
		batch_decode(sent->batch, volume->prefix, result);
		sent->batch->revision = session->committer.revision;
	}
	volume_tell_shard(volume, sent->worker,
			  (struct shard_input){ .kind = SHARD_RESULT, .batch = sent->batch });
}

void batches_submit(struct volume *volume)
{
	struct node *node = volume->node;

	for (unsigned worker = 0; worker < node->options.workers; worker++) {
		struct lock_batch *batch = volume->parked[worker];
		struct batch_commit *sent;

		if (!batch)
			continue;
		sent = arena_alloc(batch->arena, sizeof(*sent));
		*sent = (struct batch_commit){
			.commit = { .arena = batch->arena,
				    .done = batches_take_result,
				    .arg = sent },
			.volume = volume,
			.batch = batch,
			.worker = worker,
			.failures = node->session.failures,
			.epoch_revision = volume->roster.revision,
		};
		sent->commit.txn = batch_encode(batch, volume->prefix, &node->options.self.node,
						sent->epoch_revision);
		PROBE(batch_submitted, batch, batch->step_count);
		committer_submit(&node->session.committer, &sent->commit);
		volume->parked[worker] = NULL;
		volume->batches_in_flight++;
	}
}
