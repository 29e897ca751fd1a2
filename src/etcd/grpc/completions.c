// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/completions.h"

#include <grpc/support/log.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/must.h"

/* The default would be megabytes, all of them resident in a process that locks its memory. */
#define POLLER_STACK_BYTES ((size_t)512 * 1024)

struct completions {
	grpc_completion_queue *queue;
	uv_thread_t poller;
	uv_async_t wakeup;

	/* The poller adds and the loop takes. There are never more than batches outstanding. */
	uv_mutex_t mutex;
	void **ready;
	size_t ready_count;
};

static void poll_queue(void *arg)
{
	struct completions *completions = arg;

	pthread_setname_np(pthread_self(), "etcd-poller");
	for (;;) {
		grpc_event event = grpc_completion_queue_next(
			completions->queue, gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);

		if (event.type == GRPC_QUEUE_SHUTDOWN)
			return;
		ASSERT(event.type == GRPC_OP_COMPLETE);
		uv_mutex_lock(&completions->mutex);
		*APPEND(completions->ready, completions->ready_count) = event.tag;
		uv_mutex_unlock(&completions->mutex);
		uv_async_send(&completions->wakeup);
	}
}

static void run_ready(uv_async_t *wakeup)
{
	struct completions *completions = wakeup->data;
	size_t count;
	void **ready;

	uv_mutex_lock(&completions->mutex);
	ready = completions->ready;
	count = completions->ready_count;
	completions->ready = NULL;
	completions->ready_count = 0;
	uv_mutex_unlock(&completions->mutex);

	for (size_t i = 0; i < count; i++) {
		const struct completion *completion = ready[i];

		completion->run(completion->arg);
	}
	free(ready);
}

/* gRPC would write to stderr, and what GRPC_TRACE adds shows tokens and passwords. */
static void log_for_grpc(gpr_log_func_args *entry)
{
	const bool aborts = strstr(entry->message, "assertion failed") == entry->message;

	if (entry->severity == GPR_LOG_SEVERITY_ERROR)
		log_line(aborts ? LOG_ERROR : LOG_DEBUG, "gRPC: %s:%d: %s", entry->file,
			 entry->line, entry->message);
}

struct completions *completions_open(uv_loop_t *loop)
{
	const uv_thread_options_t options = { UV_THREAD_HAS_STACK_SIZE, POLLER_STACK_BYTES };
	struct completions *completions = must_calloc(1, sizeof(*completions));

	gpr_set_log_function(log_for_grpc);
	grpc_init();
	completions->queue = grpc_completion_queue_create_for_next(NULL);
	completions->wakeup.data = completions;
	ASSERT(uv_mutex_init(&completions->mutex) == 0);
	ASSERT(uv_async_init(loop, &completions->wakeup, run_ready) == 0);
	ASSERT(uv_thread_create_ex(&completions->poller, &options, poll_queue, completions) == 0);
	return completions;
}

static void free_completions(uv_handle_t *wakeup)
{
	free(wakeup->data);
}

void completions_close(struct completions *completions)
{
	/* An empty queue shuts down at once, so the join does not hold up the loop. */
	grpc_completion_queue_shutdown(completions->queue);
	ASSERT(uv_thread_join(&completions->poller) == 0);
	grpc_completion_queue_destroy(completions->queue);
	grpc_shutdown();
	uv_mutex_destroy(&completions->mutex);
	uv_close((uv_handle_t *)&completions->wakeup, free_completions);
}

grpc_completion_queue *completions_queue(const struct completions *completions)
{
	return completions->queue;
}
