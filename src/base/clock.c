// SPDX-License-Identifier: Apache-2.0
#include "base/clock.h"

#include <limits.h>
#include <sys/param.h>
#include <time.h>

static uint64_t clock_read_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

uint64_t clock_now_ms(void)
{
	return clock_read_ms(CLOCK_MONOTONIC);
}

uint64_t clock_boot_ms(void)
{
	return clock_read_ms(CLOCK_BOOTTIME);
}

uint64_t clock_unix_ms(void)
{
	return clock_read_ms(CLOCK_REALTIME);
}

unsigned clock_left_ms(uint64_t deadline_ms)
{
	uint64_t now_ms = clock_now_ms();

	return now_ms < deadline_ms ? MIN(deadline_ms - now_ms, INT_MAX) : 0;
}
