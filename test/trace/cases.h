/* SPDX-License-Identifier: Apache-2.0 */
/* The groups of tests for etlm trace. None loads BPF; test/lab/test_trace.py does. */
#ifndef ETLM_TEST_TRACE_CASES_H
#define ETLM_TEST_TRACE_CASES_H

#include "base/must.h"
#include "support/suite.h"

TCase *stage_cases(void);
TCase *histogram_cases(void);
TCase *report_cases(void);
TCase *tracee_cases(void);

#endif
