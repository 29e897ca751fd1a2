// SPDX-License-Identifier: Apache-2.0
#include "fence/outcome.h"

#include <stdarg.h>
#include <stdio.h>

bool job_fail(struct fence_job *job, int error, const char *format, ...)
{
	va_list args;

	job->error = error;
	va_start(args, format);
	vsnprintf(job->detail, sizeof(job->detail), format, args);
	va_end(args);
	return false;
}

void job_pass(struct fence_job *job, const char *format, ...)
{
	va_list args;

	job->error = 0;
	va_start(args, format);
	vsnprintf(job->detail, sizeof(job->detail), format, args);
	va_end(args);
}

void job_clear(struct fence_job *job)
{
	job->error = 0;
	job->detail[0] = '\0';
}
