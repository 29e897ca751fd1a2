/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Threads for tasks that may wait for each other's outcome. When none has taken a task for a
 * moment, there comes one more, so a task never waits for good behind those that are blocked.
 */
#ifndef ETLM_FS_MOUNT_CREW_H
#define ETLM_FS_MOUNT_CREW_H

#include <stdbool.h>
#include <uv.h>

struct crew_task {
	void (*run)(struct crew_task *task);  /* on a thread of the crew */
	void (*done)(struct crew_task *task); /* on the loop's */
	struct crew_task *prev, *next;
};

/* Belongs to the loop's thread. The mutex guards the first group. */
struct crew {
	struct crew_task *waiting, *finished;
	bool has_moved, closing;

	uv_mutex_t mutex;
	uv_cond_t has_work;
	uv_thread_t *threads;
	size_t thread_count, task_count;
	uv_async_t has_finished;
	uv_timer_t watch;
};

/* Its memory must last until the loop has drained after crew_close(). */
void crew_init(struct crew *crew, uv_loop_t *loop);
void crew_submit(struct crew *crew, struct crew_task *task);
/* .task_count is 0. */
void crew_close(struct crew *crew);

#endif
