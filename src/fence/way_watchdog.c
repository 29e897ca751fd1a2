// SPDX-License-Identifier: Apache-2.0
/* Fencing by the victim's own watchdog: its peers only wait. */
#include <errno.h>

#include "fence/outcome.h"
#include "fence/watchdog.h"
#include "fence/way.h"

static const char *explain(int error)
{
	if (error == EOPNOTSUPP)
		return "not a hardware watchdog with magic close that resets the machine";
	return error == ETIMEDOUT ? "etcd has not confirmed this node" : strerror(error);
}

static void enrol(struct task *task)
{
	int result = watchdog_get(task->watchdog, task->job.volume);

	if (result < 0)
		job_fail(&task->job, -result, "%s: %s", task->config->fence.watchdog.device,
			 explain(-result));
	else
		task->job.handle.watchdog_ms = (uint32_t)result;
}

/* It never waits, so that a reboot or the operator's word need not wait behind it. */
static void cut_off(struct task *task)
{
	struct fence_job *job = &task->job;

	if (job->doomed_for_ms >= job->handle.watchdog_ms)
		job->proof = PROOF_MACHINE;
	else
		job_fail(job, EINPROGRESS, "the victim is sure to have been reset in %u ms",
			 job->handle.watchdog_ms - (unsigned)job->doomed_for_ms);
}

static void drill(struct task *task)
{
	job_pass(&task->job,
		 "the node armed its watchdog when it mounted, and a fence would wait %u s; only a "
		 "real one shows that it resets",
		 task->job.handle.watchdog_ms / 1000);
}

static void retire(struct task *task)
{
	if (task->job.doomed)
		watchdog_doom(task->watchdog, task->job.volume);
	else
		watchdog_put(task->watchdog, task->job.volume);
}

static bool reaches(const struct fence_handle *victim)
{
	return victim->watchdog_ms;
}

const struct way way_watchdog = {
	.enrol = enrol,
	.cut_off = cut_off,
	.drill = drill,
	.retire = retire,
	.reaches = reaches,
};
