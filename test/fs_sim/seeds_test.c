// SPDX-License-Identifier: Apache-2.0
/*
 * Random lives of a volume, which build/test/simulate_fs replays. Without any one of the
 * comparisons that safety rests on, some life fails.
 */
#include <signal.h>

#include "base/must.h"
#include "fs_sim/scenario.h"
#include "sim/sabotage.h"
#include "support/suite.h"

#define ROUNDS 6
#define SEEDS_PER_ROUND 16
#define SABOTAGED_SEEDS 500

START_TEST(invariants_hold)
{
	for (int seed = _i * SEEDS_PER_ROUND; seed < (_i + 1) * SEEDS_PER_ROUND; seed++)
		ck_assert_uint_ne(fs_scenario_run(seed), 0);
}
END_TEST

START_TEST(seed_replays_exactly)
{
	ck_assert_uint_eq(fs_scenario_run(_i), fs_scenario_run(_i));
}
END_TEST

static void run_duels(void)
{
	for (unsigned index = 0; index < duel_count; index++)
		for (unsigned round = 0; round < DUEL_ROUNDS; round++)
			duel_run(index, round);
}

START_TEST(conflicting_calls_take_effect_one_after_the_other)
{
	run_duels();
}
END_TEST

#define BY_DUEL UINT64_MAX

static const struct {
	struct sabotage sabotage;
	uint64_t first_seed; /* only saves time: it was the first to fail when this was written */
} cases[] = {
	/* A publication compares the writer's lock key. */
	{ { ETCD_EXISTS, "/lock/", NULL }, 79 },
	/* A grant compares those of others. */
	{ { ETCD_WRITTEN_AT, "/lock/", NULL }, 0 },
	/* Only one copy of a commit lands. */
	{ { ETCD_VALUE_IS, "/seq/", NULL }, 1 },
	/* A name is free; it is what was read; its folder exists; a folder is empty. */
	{ { ETCD_WRITTEN_AT, "/name/", "!/orphan/" }, BY_DUEL },
	{ { ETCD_VALUE_IS, "/name/", NULL }, BY_DUEL },
	{ { ETCD_EXISTS, "/parent", NULL }, BY_DUEL },
	{ { ETCD_WRITTEN_AT, "/name/", "/orphan/" }, 0 },
	/* A link count; no folder has moved; a range of inode numbers; an arena. */
	{ { ETCD_WRITTEN_AT, "/links", NULL }, BY_DUEL },
	{ { ETCD_UNCHANGED_SINCE, "/moves", NULL }, BY_DUEL },
	{ { ETCD_WRITTEN_AT, "/next-inode", NULL }, BY_DUEL },
	{ { ETCD_WRITTEN_AT, "/arena/", NULL }, 2 },
};

START_TEST(missing_comparison_is_noticed)
{
	sabotage = &cases[_i].sabotage;
	if (cases[_i].first_seed == BY_DUEL)
		run_duels();
	for (uint64_t tries = 0; cases[_i].first_seed != BY_DUEL && tries < SABOTAGED_SEEDS;
	     tries++)
		fs_scenario_run(cases[_i].first_seed + tries * FS_SCENARIOS);
	ck_abort_msg("nothing failed without the comparison of %s", sabotage->key);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("etlmfs seeds");
	TCase *seeds = tcase_create("seeds"), *sabotaged = tcase_create("sabotage");

	tcase_add_loop_test(seeds, invariants_hold, 0, ROUNDS);
	tcase_add_loop_test(seeds, seed_replays_exactly, 0, FS_SCENARIOS);
	tcase_add_test(seeds, conflicting_calls_take_effect_one_after_the_other);
	suite_add_tcase(suite, seeds);
	tcase_set_timeout(sabotaged, 500);
	tcase_add_loop_test_raise_signal(sabotaged, missing_comparison_is_noticed, SIGABRT, 0,
					 ARRAY_SIZE(cases));
	suite_add_tcase(suite, sabotaged);
	return suite;
}
