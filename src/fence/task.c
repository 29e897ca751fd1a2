// SPDX-License-Identifier: Apache-2.0
/* Takes one job through the configured ways, in their order. */
#include <errno.h>
#include <stdio.h>
#include <time.h>

#include "base/log.h"
#include "fence/outcome.h"
#include "fence/watchdog.h"
#include "fence/way.h"
#include "fence/withdrawal.h"

#define DETAIL_BYTES sizeof(((struct fence_job *)0)->detail)

static const struct way *const ways[FENCE_METHODS] = {
	[FENCE_BY_RESERVATION] = &way_reservation,
	[FENCE_BY_AGENT] = &way_agent,
	[FENCE_BY_EC2] = &way_ec2,
	[FENCE_BY_WATCHDOG] = &way_watchdog,
};

struct failures {
	int error; /* the last */
	char text[DETAIL_BYTES];
};

static void failures_add(struct failures *failures, enum fence_method method,
			 const struct fence_job *job)
{
	size_t length = strlen(failures->text);

	failures->error = job->error;
	if (snprintf(failures->text + length, DETAIL_BYTES - length, "%s%s: %s", length ? "; " : "",
		     fence_method_names[method], job->detail) >= (int)(DETAIL_BYTES - length))
		memcpy(failures->text + DETAIL_BYTES - sizeof("..."), "...", sizeof("..."));
}

static bool attempt(struct task *task, enum fence_method method, way_step_fn *step)
{
	for (unsigned i = 0; i <= task->config->fence.limits[method].retries; i++) {
		if (task->closing->raised)
			return job_fail(&task->job, ECANCELED, "abandoned");
		job_clear(&task->job);
		step(task);
		if (!task->job.error || task->job.error == EOPNOTSUPP)
			break;
	}
	return !task->job.error;
}

static void enrol(struct task *task)
{
	const struct fence_config *fence = &task->config->fence;
	struct fence_job *job = &task->job;
	struct failures failures = { 0 };
	bool works = false;

	job->handle = (struct fence_handle){ .timer_ms = task->site->host->timer_ms };
	for (size_t i = 0; i < fence->method_count; i++) {
		enum fence_method method = fence->methods[i];

		if (attempt(task, method, ways[method]->enrol))
			works = true;
		else if (method == FENCE_BY_RESERVATION && job->error != EOPNOTSUPP)
			return; /* No other way makes up for a disk that we may not write. */
		else
			failures_add(&failures, method, job);
	}
	job_clear(job);
	if (!works && !job->handle.timer_ms)
		job_fail(job, failures.error,
			 "no way to fence (%.110s); use a disk with reservations, or set up "
			 "another of the [fence] methods",
			 failures.text);
	else if (failures.error)
		log_line(LOG_WARNING, "way to fence unusable volume=%s reason=\"%s\"", job->volume,
			 failures.text);
}

static bool would_stop_this_node(const struct task *task, const struct way *way)
{
	return way->confuses && (node_is(&task->job.victim.node, &task->site->self.node) ||
				 way->confuses(&task->job.handle, &task->own));
}

static void aim(struct task *task, enum fence_method method, way_step_fn *step)
{
	struct fence_job *job = &task->job;

	job_clear(job);
	if (task->closing->raised)
		job_fail(job, ECANCELED, "abandoned");
	else if (would_stop_this_node(task, ways[method]))
		job_fail(job, EDEADLK, "the victim goes by this node's own name");
	else
		step(task);
}

static void note_method(struct fence_job *job, enum fence_method method)
{
	snprintf(job->method, sizeof(job->method), "%s", fence_method_names[method]);
}

static void cut_off_by(struct task *task, enum fence_method method)
{
	struct fence_job *job = &task->job;
	struct failures failures = { 0 };

	note_method(job, method);
	aim(task, method, ways[method]->cut_off);
	if (job->error) {
		failures_add(&failures, method, job);
		job_fail(job, failures.error, "%s", failures.text);
	}
}

/* The last resort, for a victim that fences itself. Like the watchdog's way, it never waits. */
static void go_by_timer(struct fence_job *job, bool is_only_way)
{
	/* The timer counts from the end of the lease, which is as long again. */
	const uint64_t due_ms = (uint64_t)job->handle.timer_ms * (job->had_lease ? 2 : 1);

	if (job->doomed_for_ms >= due_ms) {
		job_clear(job);
		job->proof = PROOF_TIMER;
		snprintf(job->method, sizeof(job->method), "timer");
	} else if (is_only_way) {
		job_fail(job, EINPROGRESS, "the victim is due to fence itself in %u ms",
			 (unsigned)(due_ms - job->doomed_for_ms));
	}
}

/* One try only: a node that was paused must learn from etcd whether the fence is still its own. */
static void seek_proof(struct task *task)
{
	const struct fence_config *fence = &task->config->fence;
	struct fence_job *job = &task->job;
	unsigned round_tries = 0;
	bool tried = false;

	job->proof = PROOF_NONE;
	for (size_t i = 0; i < fence->method_count; i++) {
		enum fence_method method = fence->methods[i];

		if (!ways[method]->reaches(&job->handle))
			continue;
		round_tries += 1 + fence->limits[method].retries;
		if (tried || job->tries >= round_tries)
			continue;
		tried = true;
		cut_off_by(task, method);
		if (job->error == EOPNOTSUPP || job->error == EDEADLK)
			job->tries = round_tries - 1;
	}
	if (!tried)
		job_fail(job, EOPNOTSUPP, "the victim has none of this node's [fence] methods");
	/* A node that has been fenced itself must not go on to cut anybody's power. */
	job->has_more = job->error && job->error != EKEYREVOKED && job->tries + 1 < round_tries;
	if (job->error && job->error != EKEYREVOKED && !job->has_more && job->handle.timer_ms)
		go_by_timer(job, !tried);
}

/* A key that stays would keep the disk reserved after the last node has left. */
static void clear_key(const struct task *task)
{
	struct task clearing = *task;

	if (!config_fences_by(task->config, FENCE_BY_RESERVATION) ||
	    !way_reservation.reaches(&task->job.handle))
		return;
	way_reservation.cut_off(&clearing);
	if (clearing.job.error)
		log_line(LOG_WARNING, "key left on disk volume=%s node=%s reason=\"%s\"",
			 task->job.volume, task->job.victim.node.text, clearing.job.detail);
}

static void cut_off(struct task *task)
{
	if (task->job.proof != PROOF_MACHINE)
		seek_proof(task);
	if (task->job.proof == PROOF_MACHINE)
		clear_key(task);
}

static void drill(struct task *task)
{
	const struct fence_config *fence = &task->config->fence;
	enum fence_method method = fence->methods[task->job.tries];

	note_method(&task->job, method);
	if (ways[method]->reaches(&task->job.handle))
		aim(task, method, ways[method]->drill);
	else
		job_fail(&task->job, EOPNOTSUPP,
			 "the node could not use this method when it mounted, or does not list it");
	task->job.has_more = task->job.tries + 1 < fence->method_count;
}

static void retire(struct task *task)
{
	const struct fence_config *fence = &task->config->fence;
	struct failures failures = { 0 };

	for (size_t i = 0; i < fence->method_count; i++) {
		enum fence_method method = fence->methods[i];

		if (!ways[method]->retire)
			continue;
		job_clear(&task->job);
		ways[method]->retire(task);
		if (task->job.error)
			failures_add(&failures, method, &task->job);
	}
	job_fail(&task->job, failures.error, "%s", failures.text);
}

/* Whatever the methods are now: an earlier daemon may have had others. */
static void release(struct task *task)
{
	way_reservation.release(task);
}

struct withdrawal {
	struct site site;
	struct fence_job job;
};

static void call_withdrawal(void *data, const atomic_bool *given_up)
{
	struct withdrawal *withdrawal = data;

	(void)given_up;
	withdrawal_run(&withdrawal->site, &withdrawal->job);
}

static void withdraw(struct task *task)
{
	struct withdrawal withdrawal = { *task->site, task->job };
	int status;

	/* A process that is its own file system stops by itself. */
	if (task->site->host->own_device)
		return;
	/* The daemon may end between the unmount and the retirement. */
	if (task->watchdog)
		watchdog_doom(task->watchdog, task->job.volume);
	status = wait_for_call(call_withdrawal, &withdrawal, sizeof(withdrawal), NO_DEADLINE,
			       task->closing);
	if (status)
		job_fail(&task->job, -status, "cannot withdraw: %s", strerror(-status));
	else
		task->job = withdrawal.job;
}

void task_run(struct task *task)
{
	static way_step_fn *const kinds[] = {
		[FENCE_ENROL] = enrol,	   [FENCE_CUT_OFF] = cut_off,	[FENCE_RETIRE] = retire,
		[FENCE_RELEASE] = release, [FENCE_WITHDRAW] = withdraw, [FENCE_DRILL] = drill,
	};

	task->job.error = 0;
	kinds[task->job.kind](task);
	task->job.ended_at_s = time(NULL);
}
