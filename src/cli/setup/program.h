/* SPDX-License-Identifier: Apache-2.0 */
/* Another program, found on PATH. It gets no other variable, and dies with this process. */
#ifndef ETLM_CLI_SETUP_PROGRAM_H
#define ETLM_CLI_SETUP_PROGRAM_H

#include <sys/types.h>

#include "cli/setup/setup.h"

#define ARGUMENTS(...) ((const char *const[]){ __VA_ARGS__, NULL })

struct program {
	const char *name;
	pid_t pid; /* 0 unless it has been started and not finished */
	int pidfd, output_fd, errors_fd;
	char *output, *errors; /* once it is finished */
};

bool program_start(struct setup *setup, struct program *program, const char *const *arguments);
/* Whether it ends within that time. */
bool program_await(const struct program *program, unsigned patience_ms);
bool program_has_output(const struct program *program);
/* Kills it unless it ends in time. If it did not exit with 0, the error is its last complaint. */
bool program_finish(struct setup *setup, struct program *program, unsigned patience_ms);

#endif
