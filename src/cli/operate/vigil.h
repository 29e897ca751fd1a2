/* SPDX-License-Identifier: Apache-2.0 */
/* A command's wait for work to end: bounded by --timeout, and saying what it waits for. */
#ifndef ETLM_CLI_VIGIL_H
#define ETLM_CLI_VIGIL_H

#include <stdint.h>

#include "cli/command.h"

#define VIGIL_TIMEOUT_OPTION                                                                       \
	{                                                                                          \
		"timeout", "TIME", "how long to wait; default: 5min"                               \
	}
/* For each answer of the daemon's. */
#define VIGIL_PATIENCE_MS 1000

struct vigil {
	uint64_t start_ms, deadline_ms;
	char reason[1024]; /* the last that was given */
	json_t *said;	   /* a set of reasons */
};

/* The command must have VIGIL_TIMEOUT_OPTION. */
void vigil_init(struct vigil *vigil, const struct invocation *invocation);
void vigil_fini(struct vigil *vigil);

/*
 * Pauses, or returns false at the deadline. After the first half second, it gives each new reason
 * on standard error.
 */
bool vigil_wait(struct vigil *vigil, const char *format, ...) __attribute__((format(printf, 2, 3)));

#endif
