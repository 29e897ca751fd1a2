/* SPDX-License-Identifier: Apache-2.0 */
/* Reads a cluster's keys and sums them up, in memory that does not grow with its locks. */
#ifndef ETLM_CLI_SURVEY_H
#define ETLM_CLI_SURVEY_H

#include <jansson.h>

#include "tool/client.h"

enum survey_depth {
	SURVEY_OUTLINE, /* nodes, slots and waits: quick, however many locks there are */
	SURVEY_ALL_KEYS,
	SURVEY_ETLMFS, /* the outline, with sessions, arenas and the waits for inodes */
};

/* The "etcd" object of docs/cli.md; or NULL, with a string added to the array @problems. */
json_t *survey_read(struct client *client, enum survey_depth depth, json_t *problems);

#endif
