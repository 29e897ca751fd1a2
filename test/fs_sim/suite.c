// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/script.h"

Suite *test_suite(void)
{
	Suite *suite = suite_create("etlmfs");

	add_promise_cases(suite);
	add_limit_cases(suite);
	add_damage_cases(suite);
	add_race_cases(suite);
	add_afterlife_cases(suite);
	return suite;
}
