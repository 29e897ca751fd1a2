// SPDX-License-Identifier: Apache-2.0
/* The commands that fence and retire nodes. */
#include "cli/command.h"

extern const struct command fence_confirm_command;

const struct command *const operate_commands[] = { &fence_confirm_command, NULL };
