/* SPDX-License-Identifier: Apache-2.0 */
/* Shows the report of etlm status to a person. */
#ifndef ETLM_CLI_REPORT_H
#define ETLM_CLI_REPORT_H

#include <jansson.h>

/* @report is what --json prints. */
void report_print(const json_t *report);

#endif
