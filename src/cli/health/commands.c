// SPDX-License-Identifier: Apache-2.0
/* The commands that judge a node and its cluster. */
#include "cli/command.h"

extern const struct command status_command, doctor_command;

const struct command *const health_commands[] = { &status_command, &doctor_command, NULL };
