/* SPDX-License-Identifier: Apache-2.0 */
/* Waits that end when the fencer closes. Deadlines are on clock_now_ms()'s clock. */
#ifndef ETLM_FENCE_WAITING_H
#define ETLM_FENCE_WAITING_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NO_DEADLINE UINT64_MAX

/* Raised once, by any thread. */
struct flag {
	atomic_bool raised;
	int fd; /* readable once raised */
};

void flag_init(struct flag *flag);
void flag_fini(struct flag *flag);
void flag_raise(struct flag *flag);

/* Returns 0 once @fd is readable, -ETIMEDOUT or -ECANCELED. An @fd of -1 is never readable. */
int wait_readable(int fd, uint64_t deadline_ms, const struct flag *closing);

typedef void blocking_fn(void *data, const atomic_bool *given_up);

/*
 * For calls that nothing can interrupt. Runs @function on a thread of its own with a copy of
 * @data, and copies that back if it returns in time. If not, the thread is left to end by itself,
 * so @data must point to nothing that is ever freed. Returns as wait_readable(), or -EAGAIN.
 */
int wait_for_call(blocking_fn *function, void *data, size_t size, uint64_t deadline_ms,
		  const struct flag *closing);

#endif
