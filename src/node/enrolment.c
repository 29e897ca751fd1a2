// SPDX-License-Identifier: Apache-2.0
/* Making sure, before a join, that this node can fence and be fenced on the volume. */
#include "cluster/timeouts.h"
#include "node/internal.h"

uint64_t enrolment_poll(struct volume *volume)
{
	struct node *node = volume->node;
	struct fence_job job;

	if (volume->enrolment != JOB_NOT_STARTED || volume->refused ||
	    (volume->closed && !volume->may_have_slot))
		return NEVER_MS;
	if (node->now_ms < volume->enrol_ms)
		return volume->enrol_ms;
	job = volume_job(volume, FENCE_ENROL);
	volume->enrolment = JOB_RUNNING;
	volume->enrol_ms = node->now_ms;
	node->driver->to_fencer(node->driver, &job);
	return NEVER_MS;
}

void enrolment_take_job(struct volume *volume, const struct fence_job *job)
{
	volume->enrolment = job->error ? JOB_NOT_STARTED : JOB_DONE;
	volume->enrol_ms = volume->node->now_ms + FENCE_RETRY_MS;
	volume->handle = job->handle;
	problem_set(&volume->fencing_problem, job->error, "%s", job->detail);
	if (job->error)
		volume_refuse(volume, &volume->fencing_problem);
}
