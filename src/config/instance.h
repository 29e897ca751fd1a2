/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The id of this node's EC2 instance. etlmd leaves a note of it beside its socket, so that for the
 * rest of the boot neither a command nor a restart depends on the metadata service.
 */
#ifndef ETLM_CONFIG_INSTANCE_H
#define ETLM_CONFIG_INSTANCE_H

#include "config/config.h"

/*
 * Sets .fence.ec2.instance and returns 0. Or returns a negative errno, -ETIMEDOUT if waiting
 * longer may help, and sets @failure, which lives as long as @config.
 */
int instance_find(struct config *config, unsigned patience_ms, const char **failure);
/* Returns 0, or -1 with errno set. */
int instance_note(const struct config *config);

#endif
