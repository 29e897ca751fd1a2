/* SPDX-License-Identifier: Apache-2.0 */
/* The processes that keep a volume mounted. Nothing here touches the volume itself. */
#ifndef ETLM_CLI_USERS_H
#define ETLM_CLI_USERS_H

#include <jansson.h>
#include <stdint.h>

#include "cli/operate/mount_points.h"

/*
 * An array of {"pid", "command", "uses"}, with those that are found by @deadline_ms. For a mount
 * without a target, they are the processes whose own mount namespaces have it.
 */
json_t *users_find(const struct mount_point *mount, uint64_t deadline_ms);

#endif
