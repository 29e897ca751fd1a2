// SPDX-License-Identifier: Apache-2.0
/* Puts the tests of the commands and the control socket together. */
#include "cli/cases.h"
#include "cli/local_daemon.h"
#include "cli/real_etcd.h"

static void teardown(void)
{
	local_daemon_stop();
	real_etcd_stop();
	workspace_teardown();
}

static TCase *add_group(Suite *suite, const char *name)
{
	TCase *tcase = tcase_create(name);

	tcase_add_checked_fixture(tcase, workspace_setup, teardown);
	suite_add_tcase(suite, tcase);
	return tcase;
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("commands");

	add_usage_cases(add_group(suite, "usage"));
	add_control_cases(add_group(suite, "control"));
	add_init_cases(add_group(suite, "init"));
	add_status_cases(add_group(suite, "status"));
	add_confirm_cases(add_group(suite, "confirm"));
	return suite;
}
