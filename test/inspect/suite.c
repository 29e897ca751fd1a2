// SPDX-License-Identifier: Apache-2.0
/* Puts the tests of etlm locks, top and why together. */
#include "cli/real_etcd.h"
#include "inspect/rig.h"

static void teardown(void)
{
	rig_teardown();
	real_etcd_stop();
	workspace_teardown();
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("inspect");

	add_dump_cases(workspace_add_group(suite, "dumps", teardown));
	add_gather_cases(workspace_add_group(suite, "gather", teardown));
	add_chain_cases(workspace_add_group(suite, "chain", teardown));
	add_contention_cases(workspace_add_group(suite, "contention", teardown));
	add_command_cases(workspace_add_group(suite, "commands", teardown));
	add_why_cases(workspace_add_group(suite, "why", teardown));
	return suite;
}
