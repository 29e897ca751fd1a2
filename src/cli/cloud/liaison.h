/* SPDX-License-Identifier: Apache-2.0 */
/* All that `etlm lifecycle` says to AWS. It repeats what fails, and logs each new failure once. */
#ifndef ETLM_CLI_CLOUD_LIAISON_H
#define ETLM_CLI_CLOUD_LIAISON_H

#include "aws/auto_scaling.h"
#include "config/config.h"

struct liaison {
	struct hook hook;
	unsigned interval_ms; /* between two looks, and two tries */
	uint64_t heartbeat_due_ms;
	char last_failure[200];
};

void liaison_init(struct liaison *liaison, const struct config *config, unsigned interval_ms);

/* Returns once Auto Scaling means to terminate this instance. */
void liaison_await_termination(struct liaison *liaison);
/* Sends a heartbeat if one is due. That can take some seconds. */
void liaison_ask_for_time(struct liaison *liaison);
/* Returns true once the hook holds the instance no more, or false if there is no hook. */
bool liaison_release(struct liaison *liaison);

#endif
