// SPDX-License-Identifier: Apache-2.0
/* Puts the schema's tests together. */
#include "schema/cases.h"

struct arena *arena;

static void setup(void)
{
	arena = arena_new();
}

static void teardown(void)
{
	arena_free(arena);
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("schema");
	TCase *tcase = tcase_create("schema");

	tcase_add_checked_fixture(tcase, setup, teardown);
	add_format_cases(tcase);
	add_round_trip_cases(tcase);
	add_damage_cases(tcase);
	suite_add_tcase(suite, tcase);
	return suite;
}
