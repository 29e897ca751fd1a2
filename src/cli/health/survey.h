/* SPDX-License-Identifier: Apache-2.0 */
/* Reads all of a cluster's keys and sums them up, in memory that does not grow with its locks. */
#ifndef ETLM_CLI_SURVEY_H
#define ETLM_CLI_SURVEY_H

#include <jansson.h>

#include "config/config.h"

/*
 * The "etcd" object of docs/cli.md; or NULL, with a string added to the array @problems.
 * @patience_ms is for etcd's first reply.
 */
json_t *survey_cluster(const struct config *config, unsigned patience_ms, json_t *problems);

#endif
