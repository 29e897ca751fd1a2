/* SPDX-License-Identifier: Apache-2.0 */
/* Prints the report of "etlm why" as a tree. Its strings must be printable. */
#ifndef ETLM_CLI_INSPECT_CHAIN_PRINT_H
#define ETLM_CLI_INSPECT_CHAIN_PRINT_H

#include <jansson.h>

void chain_print(const json_t *report);

#endif
