// SPDX-License-Identifier: Apache-2.0
/* The commands that show locks and who waits for them. */
#include "cli/command.h"

const struct command *const inspect_commands[] = { NULL };
