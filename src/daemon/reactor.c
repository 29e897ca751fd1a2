// SPDX-License-Identifier: Apache-2.0
#include "daemon/reactor.h"

#include <stdlib.h>

#include "base/must.h"
#include "daemon/worker.h"

/* Belongs to the loop's thread. */
struct reactor {
	struct node_driver driver;
	struct node *node;
	struct reactor_parts parts;
	struct worker workers[NODE_MAX_WORKERS];
	unsigned worker_count;
	/* A lone worker is no thread: handing work over would cost more than doing it. */
	struct shard_host own_shards;
	bool own_shards_touched;

	uv_prepare_t before_sleep;
	uv_timer_t alarm;
	uv_async_t has_output;
	unsigned open_handles;
	bool failed;
};

static void reactor_to_kernel(struct node_driver *driver, const void *bytes, size_t size)
{
	struct reactor *reactor = (struct reactor *)driver;

	/* After one lost message, a later one could grant what the lost one took back. */
	if (!reactor->failed)
		reactor->parts.link->send(reactor->parts.link, bytes, size);
}

static void reactor_to_worker(struct node_driver *driver, unsigned worker,
			      struct shard_input *input)
{
	struct reactor *reactor = (struct reactor *)driver;

	if (reactor->worker_count) {
		mailbox_post(&reactor->workers[worker].inputs, input);
		return;
	}
	shard_host_receive(&reactor->own_shards, input, uv_now(reactor->alarm.loop));
	reactor->own_shards_touched = true;
}

static void reactor_to_fencer(struct node_driver *driver, const struct fence_job *job)
{
	struct fencer *fencer = ((struct reactor *)driver)->parts.fencer;

	fencer->start(fencer, job);
}

static void reactor_keep_lease(struct node_driver *driver, int64_t lease)
{
	struct keeper *keeper = ((struct reactor *)driver)->parts.keeper;

	if (keeper)
		keeper_tell(keeper, lease);
}

static void reactor_vouch(struct node_driver *driver, uint64_t asked_ms)
{
	struct fencer *fencer = ((struct reactor *)driver)->parts.fencer;

	fencer->vouch(fencer, asked_ms);
}

static void reactor_take_job(void *arg, const struct fence_job *job)
{
	node_take_job(((struct reactor *)arg)->node, job);
}

static void reactor_take_records(void *arg, const void *bytes, size_t size)
{
	node_take_records(((struct reactor *)arg)->node, bytes, size);
}

static void reactor_fail(void *arg)
{
	struct reactor *reactor = arg;

	reactor->failed = true;
	uv_stop(reactor->alarm.loop);
}

static void reactor_take_outputs(uv_async_t *async)
{
	struct reactor *reactor = async->data;

	for (unsigned worker = 0; worker < reactor->worker_count; worker++) {
		struct mail mail = mailbox_take(&reactor->workers[worker].outputs, 0);

		for (size_t i = 0; i < mail.count; i++)
			node_take_output(reactor->node, worker,
					 (struct shard_output *)mail.items + i);
		free(mail.items);
	}
}

static void reactor_take_own_output(void *node, struct shard_output *output)
{
	node_take_output(node, 0, output);
}

/* Its only job is to end the loop's sleep. */
static void reactor_wake(uv_timer_t *alarm)
{
	(void)alarm;
}

/* Once for each turn of the loop, so that all that the turn brought shares a commit. */
static void reactor_poll(uv_prepare_t *prepare)
{
	struct reactor *reactor = prepare->data;
	struct reactor_guest *guest = reactor->parts.guest;
	uint64_t now_ms, wake_ms;

	do {
		now_ms = uv_now(prepare->loop);
		reactor->own_shards_touched = false;
		wake_ms = shard_host_flush(&reactor->own_shards, now_ms, reactor_take_own_output,
					   reactor->node);
		if (guest)
			wake_at(&wake_ms, now_ms + guest->poll(guest));
		wake_at(&wake_ms, node_poll(reactor->node, now_ms));
	} while (reactor->own_shards_touched);

	if (wake_ms == NEVER_MS)
		uv_timer_stop(&reactor->alarm);
	else
		uv_timer_start(&reactor->alarm, reactor_wake,
			       wake_ms > now_ms ? wake_ms - now_ms : 0, 0);
}

struct reactor *reactor_open(uv_loop_t *loop, const struct node_options *options,
			     const struct reactor_parts *parts)
{
	struct reactor *reactor = must_calloc(1, sizeof(*reactor));

	reactor->parts = *parts;
	reactor->driver = (struct node_driver){ reactor_to_kernel, reactor_to_worker,
						reactor_to_fencer, reactor_keep_lease,
						parts->fencer->vouch ? reactor_vouch : NULL };
	reactor->node = node_new(options, &reactor->driver, parts->transport);
	parts->link->received = reactor_take_records;
	parts->link->broken = reactor_fail;
	parts->fencer->done = reactor_take_job;
	parts->link->arg = parts->fencer->arg = reactor;

	uv_prepare_init(loop, &reactor->before_sleep);
	uv_timer_init(loop, &reactor->alarm);
	ASSERT(uv_async_init(loop, &reactor->has_output, reactor_take_outputs) == 0);
	reactor->before_sleep.data = reactor->alarm.data = reactor->has_output.data = reactor;
	reactor->open_handles = 3;
	uv_prepare_start(&reactor->before_sleep, reactor_poll);

	reactor->own_shards.self = options->self.node;
	reactor->worker_count = options->workers > 1 ? options->workers : 0;
	for (unsigned worker = 0; worker < reactor->worker_count; worker++)
		worker_start(&reactor->workers[worker], &options->self.node, &reactor->has_output);
	return reactor;
}

static void reactor_handle_closed(uv_handle_t *handle)
{
	struct reactor *reactor = handle->data;

	if (!--reactor->open_handles)
		free(reactor);
}

void reactor_close(struct reactor *reactor)
{
	const struct reactor_parts *parts = &reactor->parts;
	struct volume_status volume;

	/* With nothing mounted, nobody is fenced when the lease ends. */
	if (!node_volume_status(reactor->node, 0, &volume))
		reactor_keep_lease(&reactor->driver, 0);
	parts->link->close(parts->link);
	parts->transport->close(parts->transport);
	parts->fencer->close(parts->fencer);
	for (unsigned worker = 0; worker < reactor->worker_count; worker++)
		worker_stop(&reactor->workers[worker]);
	if (parts->guest)
		parts->guest->close(parts->guest);
	node_free(reactor->node);
	shard_host_fini(&reactor->own_shards);
	uv_close((uv_handle_t *)&reactor->before_sleep, reactor_handle_closed);
	uv_close((uv_handle_t *)&reactor->alarm, reactor_handle_closed);
	uv_close((uv_handle_t *)&reactor->has_output, reactor_handle_closed);
}

struct node *reactor_node(const struct reactor *reactor)
{
	return reactor->node;
}

bool reactor_failed(const struct reactor *reactor)
{
	return reactor->failed;
}
