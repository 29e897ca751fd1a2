/* SPDX-License-Identifier: Apache-2.0 */
/* The cluster's record of fences, as "fences" in docs/cli.md. */
#ifndef ETLM_CLI_HISTORY_H
#define ETLM_CLI_HISTORY_H

#include <jansson.h>

#include "tool/client.h"

/* Adds each to the array @fences, oldest first. Returns the client's status. */
int history_read(struct client *client, json_t *fences);
void history_print(const json_t *fences);

#endif
