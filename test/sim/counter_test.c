// SPDX-License-Identifier: Apache-2.0
/* What a node counts for its operator. */
#include "sim/script.h"
#include "support/suite.h"

static const struct etlm_name rgrp = { ETLM_RGRP, 0x11 };

static struct world *world;

static void finish(void)
{
	world_free(world);
}

static struct node_status status_of(unsigned machine)
{
	return node_status(world->machines[machine].node);
}

START_TEST(request_waits_from_its_arrival_to_its_answer)
{
	world = script_world(_i);
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A+ EX", "A+[EX]" }, { "B EX", "A[bast:EX]" },
	       { "wait 2000", NULL }, { "B+ EX", "A+[bast:EX]" }, { "wait 2000", NULL });
	ck_assert_uint_eq(status_of(0).waiting, 0);
	ck_assert_uint_eq(status_of(1).requests, 2);
	ck_assert_uint_eq(status_of(1).waiting, 2);
	ck_assert_uint_gt(status_of(1).oldest_wait_ms, 3500);
	ck_assert_uint_le(status_of(1).oldest_wait_ms, 4000);

	SCRIPT(world, rgrp, { "A NL", "A[NL] B[EX]" });
	ck_assert_uint_eq(status_of(1).waiting, 1);
	ck_assert_uint_eq(status_of(1).oldest_wait_ms, 2000);
	SCRIPT(world, rgrp, { "A+ NL", "A+[NL] B+[EX]" });
	ck_assert_uint_eq(status_of(1).waiting, 0);
	ck_assert_uint_eq(status_of(1).oldest_wait_ms, 0);
}
END_TEST

START_TEST(commit_is_timed_across_its_failed_attempts)
{
	uint64_t timed = 0;
	struct node_status status;

	world = script_world(_i);
	world->leases_last = true;
	ck_assert_uint_eq(status_of(0).commit_ms_buckets[0], status_of(0).commits);
	client_lock(&world_resource(world, 0, rgrp)->clients[0], world->machines[0].mounts[0],
		    ETLM_EX, 0);
	while (!memory_etcd_pending(world->etcd))
		ck_assert(world_step(world));
	memory_etcd_advance(world->etcd, 0, MEMORY_DROP);
	SCRIPT(world, rgrp, { "A cut", NULL }, { "wait 6000", NULL }, { "A heal", NULL },
	       { "wait 3000", "A[EX]" });
	status = status_of(0);
	for (size_t i = 0; i < COMMIT_MS_BUCKETS; i++)
		timed += status.commit_ms_buckets[i];
	ck_assert_uint_eq(timed, status.commits);
	ck_assert_uint_eq(status.commit_ms_buckets[COMMIT_MS_BUCKETS - 1], 1);
	ck_assert_uint_ge(status.commit_ms_sum, 6000);
	ck_assert_uint_gt(status.commit_failures, 1);
	ck_assert_uint_eq(status_of(1).commit_failures, 0);
}
END_TEST

START_TEST(fences_and_their_failures_are_counted_by_the_fencer)
{
	world = script_world(_i);
	world->fence_by = PROOF_NONE;
	SCRIPT(world, rgrp, { "A crash", NULL }, { "wait 5000", NULL });
	ck_assert_uint_gt(status_of(1).fence_failures + status_of(2).fence_failures, 0);
	ck_assert_uint_eq(status_of(1).fences + status_of(2).fences, 0);
	world->fence_by = PROOF_MACHINE;
	SCRIPT(world, rgrp, { "wait 3000", NULL });
	ck_assert_uint_eq(status_of(1).fences + status_of(2).fences, 1);
}
END_TEST

Suite *test_suite(void)
{
	const TTest *const all[] = {
		request_waits_from_its_arrival_to_its_answer,
		commit_is_timed_across_its_failed_attempts,
		fences_and_their_failures_are_counted_by_the_fencer,
	};
	Suite *suite = suite_create("counter");
	TCase *tests = tcase_create("counter");

	tcase_set_timeout(tests, 60);
	tcase_add_checked_fixture(tests, NULL, finish);
	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		tcase_add_loop_test(tests, all[i], 0, SIM_WORKERS);
	suite_add_tcase(suite, tests);
	return suite;
}
