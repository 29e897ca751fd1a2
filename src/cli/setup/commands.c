// SPDX-License-Identifier: Apache-2.0
/* The commands that make a cluster, and add and remove its nodes. */
#include "cli/command.h"

extern const struct command init_command;

const struct command *const setup_commands[] = { &init_command, NULL };
