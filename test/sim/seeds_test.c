// SPDX-License-Identifier: Apache-2.0
/* Random lives of a cluster. build/test/simulate replays a seed that fails. */
#include "sim/scenario.h"
#include "support/suite.h"

#define ROUNDS 25
#define FILE_ROUNDS 10
#define ORDER_ROUNDS 3
#define SEEDS_PER_ROUND 100

START_TEST(invariants_hold)
{
	for (int seed = _i * SEEDS_PER_ROUND; seed < (_i + 1) * SEEDS_PER_ROUND; seed++)
		ck_assert_uint_ne(scenario_run(seed), 0);
}
END_TEST

START_TEST(invariants_hold_for_byte_ranges)
{
	for (int seed = _i * SEEDS_PER_ROUND; seed < (_i + 1) * SEEDS_PER_ROUND; seed++)
		ck_assert_uint_ne(scenario_run(FIRST_FILE_SEED + seed), 0);
}
END_TEST

START_TEST(invariants_hold_when_running_nodes_are_fenced)
{
	for (int seed = _i * SEEDS_PER_ROUND; seed < (_i + 1) * SEEDS_PER_ROUND; seed++)
		ck_assert_uint_ne(scenario_run(FIRST_ORDER_SEED + seed), 0);
}
END_TEST

START_TEST(seed_replays_exactly)
{
	uint64_t first = scenario_run(_i);

	ck_assert_uint_ne(scenario_run(_i + 1), first);
	ck_assert_uint_eq(scenario_run(_i), first);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("seeds");
	TCase *tests = tcase_create("seeds");

	tcase_set_timeout(tests, 300);
	tcase_add_loop_test(tests, invariants_hold, 0, ROUNDS);
	tcase_add_loop_test(tests, invariants_hold_for_byte_ranges, 0, FILE_ROUNDS);
	tcase_add_loop_test(tests, invariants_hold_when_running_nodes_are_fenced, 0, ORDER_ROUNDS);
	tcase_add_loop_test(tests, seed_replays_exactly, 0, 10);
	suite_add_tcase(suite, tests);
	return suite;
}
