/* SPDX-License-Identifier: Apache-2.0 */
#ifndef ETLM_TEST_MONITOR_CASES_H
#define ETLM_TEST_MONITOR_CASES_H

#include "cli/workspace.h"

TCase *arguments_cases(void);
TCase *log_cases(void);
TCase *metrics_cases(void);
TCase *readiness_cases(void);

#endif
