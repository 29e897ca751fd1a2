// SPDX-License-Identifier: Apache-2.0
/* Gives each job a thread, and hands its outcome back to the loop. */
#include <stdlib.h>
#include <utlist.h>

#include "base/must.h"
#include "fence/watchdog.h"
#include "fence/way.h"

/* The task is its thread's until .finished; the rest is the loop's. */
struct runner {
	struct task task;
	atomic_bool finished;
	uv_thread_t thread;
	uv_async_t *wake;
	struct runner *next;
};

/* Owned by the loop's thread. */
struct threaded_fencer {
	struct fencer fencer;
	struct task common; /* what each task starts as */
	struct site site;
	struct flag closing;
	uv_async_t wake;
	struct runner *runners;
};

static void run(void *arg)
{
	struct runner *runner = arg;

	task_run(&runner->task);
	runner->finished = true;
	uv_async_send(runner->wake);
}

static void start(struct fencer *fencer, const struct fence_job *job)
{
	struct threaded_fencer *self = (struct threaded_fencer *)fencer;
	struct runner *runner = must_calloc(1, sizeof(*runner));

	runner->task = self->common;
	runner->task.job = *job;
	runner->wake = &self->wake;
	LL_APPEND(self->runners, runner);
	ASSERT(uv_thread_create(&runner->thread, run, runner) == 0);
}

static struct fence_job reap(struct threaded_fencer *self, struct runner *runner)
{
	struct fence_job job;

	uv_thread_join(&runner->thread);
	job = runner->task.job;
	LL_DELETE(self->runners, runner);
	free(runner);
	return job;
}

static struct runner *first_finished(struct threaded_fencer *self)
{
	struct runner *runner = self->runners;

	while (runner && !runner->finished)
		runner = runner->next;
	return runner;
}

static void report(uv_async_t *wake)
{
	struct threaded_fencer *self = wake->data;
	struct runner *runner;

	/* From the head each time, since the callback may start jobs or close the fencer. */
	while ((runner = first_finished(self))) {
		struct fence_job job = reap(self, runner);

		if (job.kind == FENCE_ENROL && job.handle.instance[0])
			memcpy(self->common.own.instance, job.handle.instance,
			       sizeof(job.handle.instance));
		self->fencer.done(self->fencer.arg, &job);
	}
}

static void vouch(struct fencer *fencer, uint64_t asked_ms)
{
	watchdog_vouch(((struct threaded_fencer *)fencer)->common.watchdog, asked_ms);
}

static void free_fencer(uv_handle_t *wake)
{
	free(wake->data);
}

static void close_fencer(struct fencer *fencer)
{
	struct threaded_fencer *self = (struct threaded_fencer *)fencer;

	flag_raise(&self->closing);
	while (self->runners)
		reap(self, self->runners);
	if (self->common.watchdog)
		watchdog_free(self->common.watchdog);
	flag_fini(&self->closing);
	uv_close((uv_handle_t *)&self->wake, free_fencer);
}

struct fencer *fencer_open_on(const struct fence_host *host, uv_loop_t *loop,
			      const struct config *config, const struct identity *self)
{
	struct threaded_fencer *made = must_calloc(1, sizeof(*made));
	struct task *common = &made->common;

	made->fencer = (struct fencer){ .start = start, .close = close_fencer };
	site_init(&made->site, host, config, self);
	flag_init(&made->closing);
	*common = (struct task){ .config = config, .site = &made->site, .closing = &made->closing };
	memcpy(common->own.plug, config->fence.agent.plug, sizeof(common->own.plug));
	if (config->fence.ec2.instance)
		snprintf(common->own.instance, sizeof(common->own.instance), "%s",
			 config->fence.ec2.instance);
	if (config_fences_by(config, FENCE_BY_WATCHDOG)) {
		common->watchdog = watchdog_new(config, &made->site, &made->closing);
		made->fencer.vouch = vouch;
	}
	ASSERT(uv_async_init(loop, &made->wake, report) == 0);
	made->wake.data = made;
	return &made->fencer;
}
