// SPDX-License-Identifier: Apache-2.0
/* The commands that serve a node on AWS. */
#include "cli/command.h"

extern const struct command lifecycle_command;

const struct command *const cloud_commands[] = { &lifecycle_command, NULL };
