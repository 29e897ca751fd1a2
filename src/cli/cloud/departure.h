/* SPDX-License-Identifier: Apache-2.0 */
/* Takes this node out of the cluster, by commands that are each safe to run again. */
#ifndef ETLM_CLI_CLOUD_DEPARTURE_H
#define ETLM_CLI_CLOUD_DEPARTURE_H

#include "cli/cloud/liaison.h"
#include "cli/command.h"

/* What succeeded. */
struct departure {
	bool drained, stopped, left;
};

/*
 * Repeats each command until it succeeds or [aws] drain_timeout has passed. @loaded_path is where
 * the invocation's configuration came from.
 */
struct departure departure_run(const struct invocation *invocation, const char *loaded_path,
			       struct liaison *liaison);

#endif
