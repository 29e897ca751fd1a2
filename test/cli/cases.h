/* SPDX-License-Identifier: Apache-2.0 */
/* The groups of tests, each of which runs in a new workspace. */
#ifndef ETLM_TEST_CLI_CASES_H
#define ETLM_TEST_CLI_CASES_H

#include "cli/workspace.h"

void add_usage_cases(TCase *tcase);
void add_control_cases(TCase *tcase);
void add_init_cases(TCase *tcase);
void add_status_cases(TCase *tcase);
void add_confirm_cases(TCase *tcase);

void add_doctor_cases(TCase *tcase);
void add_drain_cases(TCase *tcase);
void add_fence_cases(TCase *tcase);
void add_remove_cases(TCase *tcase);

#endif
