/* SPDX-License-Identifier: Apache-2.0 */
/* Prints a report of etlm trace for a person. It shows nothing that the JSON lacks. */
#ifndef ETLM_CLI_TRACE_REPORT_H
#define ETLM_CLI_TRACE_REPORT_H

#include <jansson.h>

void trace_report_print(const json_t *report);

#endif
