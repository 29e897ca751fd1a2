/* SPDX-License-Identifier: Apache-2.0 */
/* The commands of etlm. Each prints its own result and returns the exit code. */
#ifndef ETLM_CLI_COMMANDS_H
#define ETLM_CLI_COMMANDS_H

#include "config/config.h"

struct trace_options {
	unsigned interval_s; /* 0 for one report, at the end */
	unsigned duration_s; /* 0 to run until a signal */
	unsigned buffer_kib;
	bool as_json;
};

int command_init(const struct config *config);
int command_status(const struct config *config, bool as_json);
/* @node is a valid name. */
int command_fence_confirm(const struct config *config, const char *node);
int command_trace(const struct config *config, const struct trace_options *options);

#endif
