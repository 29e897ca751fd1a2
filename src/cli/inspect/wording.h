/* SPDX-License-Identifier: Apache-2.0 */
/* Times and byte ranges, for people. */
#ifndef ETLM_CLI_INSPECT_WORDING_H
#define ETLM_CLI_INSPECT_WORDING_H

#include <jansson.h>
#include <stdio.h>

/* These fit a table's column. Null is "-". */
void write_duration(FILE *out, const json_t *ms);
void write_bytes(FILE *out, const json_t *bytes);

#endif
