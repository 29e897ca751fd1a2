// SPDX-License-Identifier: Apache-2.0
/* The commands that fence and retire nodes. */
#include "cli/command.h"

extern const struct command fence_test_command, fence_command, fence_confirm_command,
	fence_history_command, drain_command, node_remove_command;

const struct command *const operate_commands[] = {
	&fence_test_command,
	&fence_command,
	&fence_confirm_command,
	&fence_history_command,
	&drain_command,
	&node_remove_command,
	NULL,
};
