// SPDX-License-Identifier: Apache-2.0
/* What etlmd tells systemd, the journal and Prometheus. */
#include "monitor/cases.h"

Suite *test_suite(void)
{
	Suite *suite = suite_create("monitoring");

	suite_add_tcase(suite, arguments_cases());
	suite_add_tcase(suite, log_cases());
	suite_add_tcase(suite, metrics_cases());
	suite_add_tcase(suite, readiness_cases());
	return suite;
}
