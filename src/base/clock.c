// SPDX-License-Identifier: Apache-2.0
#include "base/clock.h"

#include <limits.h>
#include <sys/param.h>
#include <time.h>

uint64_t clock_now_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

unsigned clock_left_ms(uint64_t deadline_ms)
{
	uint64_t now_ms = clock_now_ms();

	return now_ms < deadline_ms ? MIN(deadline_ms - now_ms, INT_MAX) : 0;
}
