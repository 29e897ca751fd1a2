/* SPDX-License-Identifier: Apache-2.0 */
/* The commands of etlm. Each prints its own result and returns the exit code. */
#ifndef ETLM_CLI_COMMANDS_H
#define ETLM_CLI_COMMANDS_H

#include "config/config.h"

int command_init(const struct config *config);
int command_status(const struct config *config, bool as_json);
/* @node is a valid name. */
int command_fence_confirm(const struct config *config, const char *node);

#endif
