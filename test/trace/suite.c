// SPDX-License-Identifier: Apache-2.0
/* Puts the tests of tracing together. */
#include "trace/cases.h"

Suite *test_suite(void)
{
	Suite *suite = suite_create("trace");

	suite_add_tcase(suite, stage_cases());
	suite_add_tcase(suite, histogram_cases());
	suite_add_tcase(suite, report_cases());
	suite_add_tcase(suite, tracee_cases());
	return suite;
}
