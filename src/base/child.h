/* SPDX-License-Identifier: Apache-2.0 */
/* A child process for work that may get stuck in the kernel, where no signal ends it. */
#ifndef ETLM_BASE_CHILD_H
#define ETLM_BASE_CHILD_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* Starts zeroed. */
struct child {
	pid_t pid;  /* 0 once it has been reaped */
	int status; /* from then on, as waitpid() gives it */
};

/* Has a copy of this process call @run and end. Returns 0 or a negative errno. */
int child_start(struct child *child, void (*run)(const void *arg), const void *arg);
/* Whether it has ended by @deadline_ms, on clock_now_ms(). */
bool child_await(struct child *child, uint64_t deadline_ms);
/* Does not wait, and does nothing if it has been reaped. */
void child_kill(const struct child *child);

#endif
