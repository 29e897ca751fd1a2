// SPDX-License-Identifier: Apache-2.0
#include "sim/trace.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

bool sim_tracing;

static unsigned short dice[3];
static char advice[96];

/* Our own checks and the product's assertions both end in abort(). */
static void advise(int number)
{
	(void)number;
	(void)!write(STDERR_FILENO, advice, strlen(advice));
}

void sim_seed(uint64_t seed)
{
	uint64_t mixed = (seed + 1) * 0x9e3779b97f4a7c15;

	for (int i = 0; i < 3; i++)
		dice[i] = mixed >> (16 * (i + 1));
	snprintf(advice, sizeof(advice), "failed at seed %" PRIu64 "\n", seed);
	signal(SIGABRT, advise);
}

unsigned sim_below(unsigned bound)
{
	return (uint64_t)nrand48(dice) * bound >> 31;
}

static void print_line(const char *format, va_list args)
{
	vfprintf(stderr, format, args);
	fputc('\n', stderr);
}

void sim_trace(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_line(format, args);
	va_end(args);
}

void sim_fail(const char *format, ...)
{
	va_list args;

	va_start(args, format);
	print_line(format, args);
	va_end(args);
	abort();
}
