// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/crew.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/must.h"

/* So many start as soon as there are tasks for them. */
#define EAGER_THREADS 4
#define STALL_MS 10
#define STACK_BYTES ((size_t)256 * 1024)

static void crew_work(void *arg)
{
	struct crew *crew = arg;

	uv_mutex_lock(&crew->mutex);
	while (!crew->closing) {
		struct crew_task *task = crew->waiting;

		if (!task) {
			uv_cond_wait(&crew->has_work, &crew->mutex);
			continue;
		}
		DL_DELETE(crew->waiting, task);
		crew->has_moved = true;
		uv_mutex_unlock(&crew->mutex);
		task->run(task);
		uv_mutex_lock(&crew->mutex);
		DL_APPEND(crew->finished, task);
		uv_async_send(&crew->has_finished);
	}
	uv_mutex_unlock(&crew->mutex);
}

/* If there is no thread to be had, the watch tries again. */
static void crew_grow(struct crew *crew)
{
	static const uv_thread_options_t options = { UV_THREAD_HAS_STACK_SIZE, STACK_BYTES };
	uv_thread_t thread;

	if (!uv_thread_create_ex(&thread, &options, crew_work, crew))
		*APPEND(crew->threads, crew->thread_count) = thread;
}

static void crew_watch(uv_timer_t *watch)
{
	struct crew *crew = watch->data;
	bool has_waiting, has_moved;

	uv_mutex_lock(&crew->mutex);
	has_waiting = crew->waiting;
	has_moved = crew->has_moved;
	crew->has_moved = false;
	uv_mutex_unlock(&crew->mutex);
	if (!has_waiting)
		uv_timer_stop(watch);
	else if (!has_moved && crew->thread_count < crew->task_count)
		crew_grow(crew);
}

static void crew_report(uv_async_t *has_finished)
{
	struct crew *crew = has_finished->data;
	struct crew_task *finished, *task, *next;

	uv_mutex_lock(&crew->mutex);
	finished = crew->finished;
	crew->finished = NULL;
	uv_mutex_unlock(&crew->mutex);
	DL_FOREACH_SAFE(finished, task, next) {
		crew->task_count--;
		task->done(task);
	}
}

void crew_init(struct crew *crew, uv_loop_t *loop)
{
	*crew = (struct crew){ 0 };
	ASSERT(uv_mutex_init(&crew->mutex) == 0 && uv_cond_init(&crew->has_work) == 0);
	ASSERT(uv_async_init(loop, &crew->has_finished, crew_report) == 0);
	uv_timer_init(loop, &crew->watch);
	crew->has_finished.data = crew->watch.data = crew;
}

void crew_submit(struct crew *crew, struct crew_task *task)
{
	uv_mutex_lock(&crew->mutex);
	DL_APPEND(crew->waiting, task);
	uv_mutex_unlock(&crew->mutex);
	uv_cond_signal(&crew->has_work);
	if (++crew->task_count > crew->thread_count && crew->thread_count < EAGER_THREADS)
		crew_grow(crew);
	if (crew->task_count > crew->thread_count && !uv_is_active((uv_handle_t *)&crew->watch))
		uv_timer_start(&crew->watch, crew_watch, STALL_MS, STALL_MS);
}

void crew_close(struct crew *crew)
{
	ASSERT(!crew->task_count);
	uv_mutex_lock(&crew->mutex);
	crew->closing = true;
	uv_cond_broadcast(&crew->has_work);
	uv_mutex_unlock(&crew->mutex);
	for (size_t i = 0; i < crew->thread_count; i++)
		uv_thread_join(&crew->threads[i]);
	free(crew->threads);
	uv_cond_destroy(&crew->has_work);
	uv_mutex_destroy(&crew->mutex);
	uv_close((uv_handle_t *)&crew->has_finished, NULL);
	uv_close((uv_handle_t *)&crew->watch, NULL);
}
