/* SPDX-License-Identifier: Apache-2.0 */
/* The instance metadata service, version 2. */
#ifndef ETLM_AWS_METADATA_H
#define ETLM_AWS_METADATA_H

#include "aws/attempt.h"

/* Reads the item at latest/meta-data/@path. Returns 0 or a negative errno. */
int metadata_get(struct attempt *attempt, const char *url, const char *path, const char **value);

#endif
