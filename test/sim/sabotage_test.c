// SPDX-License-Identifier: Apache-2.0
/* Without any one of the comparisons that safety rests on, the simulator fails. */
#include <signal.h>

#include "base/must.h"
#include "sim/interruption.h"
#include "sim/sabotage.h"
#include "sim/scenario.h"
#include "support/suite.h"

#define SEEDS 20000

static const struct {
	struct sabotage sabotage;
	uint64_t first_seed; /* only saves time. If the test gets slow, copy the seeds that it
				prints. */
} cases[] = {
	/* A grant. */
	{ { ETCD_WRITTEN_AT, "/hold/", NULL }, 0 },
	{ { ETCD_UNCHANGED_SINCE, "/wait/", "/EX/" }, 182 },
	{ { ETCD_UNCHANGED_SINCE, "/claim/", "/EX/" }, 5 },
	{ { ETCD_UNCHANGED_SINCE, "/lvb/", NULL }, 156 },
	/* A withdrawal, and an answer to a peer. */
	{ { ETCD_WRITTEN_AT, "/wait/", "!/hold/" }, 1033 },
	{ { ETCD_WRITTEN_AT, "/wait/", "/hold/" }, 0 },
	/* A wider claim. */
	{ { ETCD_UNCHANGED_SINCE, "/claim/", "!/EX/" }, 0 },
	{ { ETCD_UNCHANGED_SINCE, "/hold/", NULL }, 1 },
	{ { ETCD_UNCHANGED_SINCE, "/wait/", "/claim/" }, 13 },
	/* A batch, and a change of members. */
	{ { ETCD_WRITTEN_AT, "/epoch", "/recovery/" }, 38 },
	{ { ETCD_WRITTEN_AT, "/recovery/", "/epoch" }, 81 },
	{ { ETCD_WRITTEN_AT, "/epoch", "!/recovery/" }, 4 },
	/* The guard. */
	{ { ETCD_VALUE_IS, "/seq/", NULL }, 394 },
	{ { ETCD_WRITTEN_AT, "/doomed/", "!/fence/" }, 84 },
	/* Winning a fence, raising the barrier, and purging. */
	{ { ETCD_WRITTEN_AT, "/node/member/", "/fence/" }, 997 },
	{ { ETCD_WRITTEN_AT, "/fence/", "/doomed/" }, 0 },
	{ { ETCD_WRITTEN_AT, "/doomed/", "/fence/" }, 0 },
	{ { ETCD_WRITTEN_AT, "/slot/", "/recovery/" }, 3 },
	{ { ETCD_WRITTEN_AT, "/recovery/", "!/epoch" }, 0 },
	/* Bytes that a node takes, grants from what is free, and gives of its own. */
	{ { ETCD_UNCHANGED_SINCE, "/claim/plock/", "=/claim/" }, FIRST_FILE_SEED },
	{ { ETCD_UNCHANGED_SINCE, "/wait/plock/", "=/claim/" }, FIRST_FILE_SEED + 1 },
	{ { ETCD_UNCHANGED_SINCE, "/claim/plock/", "=/wait/" }, FIRST_FILE_SEED },
	{ { ETCD_UNCHANGED_SINCE, "/wait/plock/", "=/wait/ /claim/" }, FIRST_FILE_SEED + 73 },
	{ { ETCD_UNCHANGED_SINCE, "/wait/plock/", "!/claim/" }, FIRST_FILE_SEED + 450 },
	{ { ETCD_WRITTEN_AT, "/wait/plock/", NULL }, FIRST_FILE_SEED + 2 },
};

START_TEST(missing_comparison_is_noticed)
{
	uint64_t base = cases[_i].first_seed < FIRST_FILE_SEED ? 0 : FIRST_FILE_SEED;

	sabotage = &cases[_i].sabotage;
	scenario_run(cases[_i].first_seed);
	interruption_run(FENCER_LAGS);
	interruption_run(OPERATOR_CONFIRMS);
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		scenario_run(base + seed);
	ck_abort_msg("nothing failed without the comparison of %s", sabotage->key);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("sabotage");
	TCase *tests = tcase_create("sabotage");

	tcase_set_timeout(tests, 500);
	tcase_add_loop_test_raise_signal(tests, missing_comparison_is_noticed, SIGABRT, 0,
					 ARRAY_SIZE(cases));
	suite_add_tcase(suite, tests);
	return suite;
}
