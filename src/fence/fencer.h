/* SPDX-License-Identifier: Apache-2.0 */
/* Runs fence jobs on threads of their own. Its calls belong to the loop's thread. */
#ifndef ETLM_FENCE_FENCER_H
#define ETLM_FENCE_FENCER_H

#include <uv.h>

#include "cluster/fence_job.h"

struct fencer {
	/* Set by the user before the loop runs. Called once for each job, with its outcome. */
	void (*done)(void *arg, const struct fence_job *job);
	void *arg;

	/* Copies the job. */
	void (*start)(struct fencer *fencer, const struct fence_job *job);
	/*
	 * A quorum has said that this node was not doomed at @asked_ms, on uv_now()'s clock.
	 * NULL unless there is a watchdog to feed.
	 */
	void (*vouch)(struct fencer *fencer, uint64_t asked_ms);
	/* Abandons all jobs, promptly and with no further callback. */
	void (*close)(struct fencer *fencer);
};

#endif
