// SPDX-License-Identifier: Apache-2.0
/* The commands that show locks and who waits for them. */
#include "cli/command.h"

extern const struct command locks_command, top_command, why_command;

const struct command *const inspect_commands[] = { &why_command, &locks_command, &top_command,
						   NULL };
