/* SPDX-License-Identifier: Apache-2.0 */
/*
 * etlmd's note of the voters that it has discovered. The next daemon and etlm read it, so that they
 * reach etcd while all of the configured endpoints are down.
 */
#ifndef ETLM_CONFIG_VOTERS_H
#define ETLM_CONFIG_VOTERS_H

#include "config/config.h"

/* @voters are addresses, each after a space. Returns 0, or -1 with errno set. */
int voters_note(const struct config *config, const char *voters);
/* Adds them to the endpoints, if they were noted under this configuration. */
void voters_recall(struct config *config);

#endif
