/* SPDX-License-Identifier: Apache-2.0 */
/* Whether a cluster exists in an etcd, and the write that makes it so. */
#ifndef ETLM_CLI_SETUP_FOUNDING_H
#define ETLM_CLI_SETUP_FOUNDING_H

#include "cli/format.h"

void founding_choose_uuid(char uuid[UUID_TEXT_BYTES]);
/*
 * Finds the configured cluster's UUID. Given a @proposed one, it first founds the cluster with
 * that, unless it has any key. Returns NULL, or what went wrong.
 */
const char *founding_ensure(struct arena *arena, const struct config *config, const char *proposed,
			    char uuid[UUID_TEXT_BYTES]);
/* The line that makes the cluster's first volume. */
void founding_print_next_step(const char *cluster);

#endif
