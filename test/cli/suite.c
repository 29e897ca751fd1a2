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

Suite *test_suite(void)
{
	Suite *suite = suite_create("commands");

	add_usage_cases(workspace_add_group(suite, "usage", teardown));
	add_control_cases(workspace_add_group(suite, "control", teardown));
	add_init_cases(workspace_add_group(suite, "init", teardown));
	add_status_cases(workspace_add_group(suite, "status", teardown));
	add_confirm_cases(workspace_add_group(suite, "confirm", teardown));
	return suite;
}
