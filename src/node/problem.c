// SPDX-License-Identifier: Apache-2.0
#include "node/problem.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/log.h"
#include "etcd/failure.h"

void problem_set(struct problem *problem, int error, const char *format, ...)
{
	va_list args;

	problem->error = error;
	va_start(args, format);
	vsnprintf(problem->text, sizeof(problem->text), format, args);
	va_end(args);
	log_make_printable(problem->text);
}

void problem_set_unreachable(struct problem *problem, const char *error)
{
	problem_set(problem, EHOSTUNREACH, "%s: %s", failure_headline(error, "etcd is unreachable"),
		    error);
}
