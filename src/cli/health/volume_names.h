/* SPDX-License-Identifier: Apache-2.0 */
/* Finds a cluster's volumes without reading their locks. */
#ifndef ETLM_CLI_VOLUME_NAMES_H
#define ETLM_CLI_VOLUME_NAMES_H

#include "cli/client.h"

/* It may call the client, and returns its status. @name lives as long as the client. */
typedef int volume_name_fn(void *arg, struct client *client, const char *name);

/* In the order of their keys. Returns the first status that is not 0. */
int volume_names_visit(struct client *client, volume_name_fn *visit, void *arg);

#endif
