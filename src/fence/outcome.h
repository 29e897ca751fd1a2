/* SPDX-License-Identifier: Apache-2.0 */
/* Writes a job's outcome. */
#ifndef ETLM_FENCE_OUTCOME_H
#define ETLM_FENCE_OUTCOME_H

#include "cluster/fence_job.h"

/* Sets .error, a positive errno, and .detail. Returns false, for the caller to pass on. */
bool job_fail(struct fence_job *job, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
/* Clears .error, and sets .detail. */
void job_pass(struct fence_job *job, const char *format, ...) __attribute__((format(printf, 2, 3)));
void job_clear(struct fence_job *job);

#endif
