// SPDX-License-Identifier: Apache-2.0
/* Fencing by persistent reservation, with a deadline that the kernel's ioctls lack. */
#include <errno.h>
#include <pthread.h>

#include "base/clock.h"
#include "fence/outcome.h"
#include "fence/reservation.h"
#include "fence/way.h"

struct errand {
	struct site site;
	struct fence_job job;
	unsigned first_path;
};

/* Not the fencer's, since an errand that hangs outlives that. A cut-off never waits for it. */
static pthread_mutex_t notes_mutex = PTHREAD_MUTEX_INITIALIZER;

/* Not derived from a job's tries: a round may have fewer of them than a disk has paths. */
static atomic_uint next_first_path;

static void run_errand(void *data, const atomic_bool *given_up)
{
	struct errand *errand = data;

	if (errand->job.kind == FENCE_CUT_OFF) {
		reservation_cut_off(&errand->site, &errand->job, errand->first_path, given_up);
		return;
	}
	if (errand->job.kind == FENCE_DRILL) {
		reservation_drill(&errand->site, &errand->job);
		return;
	}
	pthread_mutex_lock(&notes_mutex);
	/* Begun late, a retirement could take the key from under a newer mount. */
	if (*given_up)
		job_fail(&errand->job, ETIMEDOUT, "another call still waits for a disk");
	else if (errand->job.kind == FENCE_ENROL)
		reservation_enrol(&errand->site, &errand->job);
	else if (errand->job.kind == FENCE_RETIRE)
		reservation_retire(&errand->site, &errand->job);
	else
		reservation_release(&errand->site, &errand->job);
	pthread_mutex_unlock(&notes_mutex);
}

static void send_errand(struct task *task)
{
	unsigned timeout_ms = task->config->fence.limits[FENCE_BY_RESERVATION].timeout_ms;
	struct errand errand = { *task->site, task->job, next_first_path };
	int status = wait_for_call(run_errand, &errand, sizeof(errand), clock_now_ms() + timeout_ms,
				   task->closing);

	if (status)
		job_fail(&task->job, -status, "no answer from the disk within %u ms", timeout_ms);
	else
		task->job = errand.job;
	/* Jobs that fail together move on by one path, or they could skip the good one. */
	if (task->job.error && task->job.kind == FENCE_CUT_OFF)
		atomic_compare_exchange_strong(&next_first_path, &errand.first_path,
					       errand.first_path + 1);
}

static bool reaches(const struct fence_handle *victim)
{
	return victim->key;
}

const struct way way_reservation = {
	.enrol = send_errand,
	.cut_off = send_errand,
	.drill = send_errand,
	.retire = send_errand,
	.release = send_errand,
	.reaches = reaches,
};
