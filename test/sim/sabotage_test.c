// SPDX-License-Identifier: Apache-2.0
/* Without any one of the comparisons that safety rests on, the simulator fails. */
#include <signal.h>

#include "base/must.h"
#include "sim/sabotage.h"
#include "sim/scenario.h"
#include "support/suite.h"

#define SEEDS 3000

static const struct sabotage sabotages[] = {
	/* A grant. */
	{ ETCD_WRITTEN_AT, "/hold/", NULL },
	{ ETCD_UNCHANGED_SINCE, "/wait/", "/EX/" },
	{ ETCD_UNCHANGED_SINCE, "/claim/", "/EX/" },
	{ ETCD_UNCHANGED_SINCE, "/lvb/", NULL },
	/* A withdrawal, and an answer to a peer. */
	{ ETCD_WRITTEN_AT, "/wait/", "!/hold/" },
	{ ETCD_WRITTEN_AT, "/wait/", "/hold/" },
	/* A wider claim. */
	{ ETCD_UNCHANGED_SINCE, "/claim/", "!/EX/" },
	{ ETCD_UNCHANGED_SINCE, "/hold/", NULL },
	{ ETCD_UNCHANGED_SINCE, "/wait/", "/claim/" },
	/* A batch, and a change of members. */
	{ ETCD_WRITTEN_AT, "/epoch", "/recovery/" },
	{ ETCD_WRITTEN_AT, "/recovery/", "/epoch" },
	{ ETCD_WRITTEN_AT, "/epoch", "!/recovery/" },
	/* The guard. */
	{ ETCD_VALUE_IS, "/seq/", NULL },
	{ ETCD_WRITTEN_AT, "/doomed/", "!/fence/" },
	/* Winning a fence, raising the barrier, and purging. */
	{ ETCD_WRITTEN_AT, "/node/member/", "/fence/" },
	{ ETCD_WRITTEN_AT, "/fence/", "/doomed/" },
	{ ETCD_WRITTEN_AT, "/doomed/", "/fence/" },
	{ ETCD_WRITTEN_AT, "/slot/", "/recovery/" },
	{ ETCD_WRITTEN_AT, "/recovery/", "!/epoch" },
};

START_TEST(missing_comparison_is_noticed)
{
	sabotage = &sabotages[_i];
	for (uint64_t seed = 0; seed < SEEDS; seed++)
		scenario_run(seed);
	ck_abort_msg("nothing failed without the comparison of %s", sabotage->key);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("sabotage");
	TCase *tests = tcase_create("sabotage");

	tcase_set_timeout(tests, 500);
	tcase_add_loop_test_raise_signal(tests, missing_comparison_is_noticed, SIGABRT, 0,
					 ARRAY_SIZE(sabotages));
	suite_add_tcase(suite, tests);
	return suite;
}
