/* SPDX-License-Identifier: Apache-2.0 */
/* Asks the daemon, etcd's keys and etcd's members side by side, and judges what comes in time. */
#ifndef ETLM_CLI_OVERVIEW_H
#define ETLM_CLI_OVERVIEW_H

#include "cli/command.h"
#include "cli/errand.h"
#include "cli/health/survey.h"
#include "cli/inquiry.h"

#define OVERVIEW_TIMEOUT_OPTION                                                                    \
	{                                                                                          \
		"timeout", "TIME", "how long to wait for answers; default: 1.8s"                   \
	}

struct overview {
	const struct config *config;
	enum survey_depth depth;
	unsigned timeout_ms;
	uint64_t deadline_ms;
	struct errand keys, members;
	struct inquiry daemon;
};

/* The command must have OVERVIEW_TIMEOUT_OPTION. */
void overview_start(struct overview *overview, struct invocation *invocation,
		    enum survey_depth depth);
/* Returns by the deadline, with what "etlm status --json" prints. */
json_t *overview_finish(struct overview *overview);

#endif
