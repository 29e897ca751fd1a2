/* SPDX-License-Identifier: Apache-2.0 */
/* All of etlm's commands: finding one, and describing them. */
#ifndef ETLM_CLI_CATALOGUE_H
#define ETLM_CLI_CATALOGUE_H

#include <stdio.h>

#include "cli/command.h"

/* Every command has these. */
extern const struct command_option catalogue_common_options[];

/* The command that @words, which end in a NULL, start with. Exits if there is none. */
const struct command *catalogue_find(struct arena *arena, char **words);

void catalogue_print_usage(FILE *out, struct arena *arena);
void catalogue_print_help(const struct command *command, struct arena *arena);
/* Prints the commands and options that may follow @words, one on each line. */
void catalogue_complete(char **words);

#endif
