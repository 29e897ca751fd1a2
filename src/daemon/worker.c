// SPDX-License-Identifier: Apache-2.0
#include "daemon/worker.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/must.h"

static void worker_emit(void *arg, struct shard_output *output)
{
	struct worker *worker = arg;

	mailbox_post(&worker->outputs, output);
	uv_async_send(worker->has_output);
}

static void worker_run(void *arg)
{
	struct worker *worker = arg;
	uint64_t wait_ms = UINT64_MAX;
	struct mail mail;

	do {
		struct shard_input *inputs;
		uint64_t now_ms, wake_ms;

		mail = mailbox_take(&worker->inputs, wait_ms);
		inputs = mail.items;
		now_ms = clock_now_ms();
		for (size_t i = 0; i < mail.count; i++)
			shard_host_receive(&worker->host, &inputs[i], now_ms);
		free(mail.items);

		wake_ms = shard_host_flush(&worker->host, now_ms, worker_emit, worker);
		wait_ms = wake_ms == NEVER_MS ? UINT64_MAX
			  : wake_ms > now_ms  ? wake_ms - now_ms
					      : 0;
	} while (!mail.closed);
}

void worker_start(struct worker *worker, const struct node_name *self, uv_async_t *has_output)
{
	*worker = (struct worker){ .has_output = has_output, .host = { .self = *self } };
	mailbox_init(&worker->inputs, sizeof(struct shard_input), SIZE_MAX);
	mailbox_init(&worker->outputs, sizeof(struct shard_output), SIZE_MAX);
	ASSERT(uv_thread_create(&worker->thread, worker_run, worker) == 0);
}

void worker_stop(struct worker *worker)
{
	struct mail unread;

	mailbox_close(&worker->inputs);
	uv_thread_join(&worker->thread);
	unread = mailbox_take(&worker->outputs, 0);
	for (size_t i = 0; i < unread.count; i++)
		shard_output_fini((struct shard_output *)unread.items + i);
	free(unread.items);
	shard_host_fini(&worker->host);
	mailbox_fini(&worker->inputs);
	mailbox_fini(&worker->outputs);
}
