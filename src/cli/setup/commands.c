// SPDX-License-Identifier: Apache-2.0
/* The commands that make a cluster, and add and remove its nodes. */
#include "cli/command.h"

extern const struct command found_command, invite_command, join_command, leave_command,
	renew_command, connect_command, init_command;

const struct command *const setup_commands[] = {
	&found_command, &invite_command,  &join_command, &leave_command,
	&renew_command, &connect_command, &init_command, NULL,
};
