// SPDX-License-Identifier: Apache-2.0
/* The commands that serve a node on AWS. */
#include "cli/command.h"

const struct command *const cloud_commands[] = { NULL };
