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

static TCase *add_group(Suite *suite, const char *name)
{
	TCase *tcase = tcase_create(name);

	tcase_add_checked_fixture(tcase, workspace_setup, teardown);
	suite_add_tcase(suite, tcase);
	return tcase;
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("inspect");

	add_dump_cases(add_group(suite, "dumps"));
	add_gather_cases(add_group(suite, "gather"));
	add_chain_cases(add_group(suite, "chain"));
	add_contention_cases(add_group(suite, "contention"));
	add_command_cases(add_group(suite, "commands"));
	add_why_cases(add_group(suite, "why"));
	return suite;
}
