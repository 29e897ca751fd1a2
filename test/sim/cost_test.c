// SPDX-License-Identifier: Apache-2.0
/* What locking costs in commits and keys, and work that is too large for one commit. */
#include "sim/habits.h"
#include "sim/script.h"
#include "support/suite.h"

#define FIRST_BLOCK 0x10000
/* Several batches' worth. */
#define MANY 200
#define PAST_HOLD_TIME_MS 300

static const struct etlm_name rgrp = { ETLM_RGRP, 0x11 };

static uint64_t commits(const struct world *world)
{
	uint64_t count = 0;

	for (unsigned machine = 0; machine < world->machine_count; machine++)
		count += node_status(world->machines[machine].node).commits;
	return count;
}

static struct client *lock(struct world *world, unsigned machine, struct etlm_name name,
			   unsigned mode)
{
	struct client *client = &world_resource(world, 0, name)->clients[machine];

	ck_assert_int_eq(client_lock(client, world->machines[machine].mounts[0], mode, 0), 0);
	return client;
}

static void visit_files(struct world *world, unsigned machine, unsigned inode_mode)
{
	for (uint64_t block = FIRST_BLOCK; block < FIRST_BLOCK + MANY; block++) {
		struct client *inode;

		lock(world, machine, (struct etlm_name){ ETLM_IOPEN, block }, ETLM_PR);
		world_settle(world);
		inode = lock(world, machine, (struct etlm_name){ ETLM_INODE, block }, inode_mode);
		world_settle(world);
		ck_assert_uint_eq(inode->held, inode_mode);
	}
}

START_TEST(creating_files_in_one_range_takes_one_commit)
{
	struct world *world = script_world(_i);
	uint64_t before = commits(world);

	visit_files(world, 0, ETLM_EX);
	ck_assert_uint_eq(commits(world) - before, 1);
	ck_assert_uint_eq(world_keys_of(world, 0), 2);
	world_free(world);
}
END_TEST

START_TEST(readers_share_claims)
{
	struct world *world = script_world(_i);
	uint64_t before = commits(world);

	for (unsigned machine = 0; machine < 3; machine++)
		visit_files(world, machine, ETLM_PR);
	ck_assert_uint_le(commits(world) - before, 16);
	/* A later reader takes two names by holds before it sees that the claim has shrunk. */
	ck_assert_uint_le(world_count_keys(world, "ls/one/hold/"), 4);
	world_free(world);
}
END_TEST

static struct client *inode_of(struct world *world, unsigned machine, uint64_t block)
{
	return &world_resource(world, 0, (struct etlm_name){ ETLM_INODE, block })->clients[machine];
}

/* B takes the inode while A gives way wherever it is called back. Returns how often that is. */
static unsigned take_from_creator(struct world *world, uint64_t block, unsigned mode)
{
	struct client *taker = lock(world, 1, (struct etlm_name){ ETLM_INODE, block }, mode);
	unsigned yielded = 0;

	world_settle(world);
	for (uint64_t each = FIRST_BLOCK; each < FIRST_BLOCK + MANY; each++)
		yielded += habit_yield(inode_of(world, 0, each));
	world_settle(world);
	ck_assert_uint_eq(taker->held, mode);
	return yielded;
}

START_TEST(going_through_a_peers_new_files_takes_few_commits_in_any_order)
{
	const unsigned strides[] = { 1, MANY - 1, 37 };
	struct world *world = script_world(_i);
	uint64_t before;

	visit_files(world, 0, ETLM_EX);
	world_run(world, PAST_HOLD_TIME_MS);
	before = commits(world);
	for (uint64_t i = 0; i < MANY; i++)
		take_from_creator(world, FIRST_BLOCK + i * strides[_i / 2] % MANY,
				  _i % 2 ? ETLM_EX : ETLM_PR);
	ck_assert_uint_le(commits(world) - before, MANY / 6);
	world_free(world);
}
END_TEST

START_TEST(recall_ahead_spares_a_busy_inode_and_one_that_came_straight_back)
{
	const struct etlm_name wanted_back = { ETLM_INODE, SIM_BUSY_BLOCK + 10 };
	struct world *world = script_world(_i);

	visit_files(world, 0, ETLM_EX);
	world_run(world, PAST_HOLD_TIME_MS);
	ck_assert_uint_eq(take_from_creator(world, SIM_BUSY_BLOCK + 1, ETLM_PR), 1);
	ck_assert_uint_eq(take_from_creator(world, SIM_BUSY_BLOCK + 2, ETLM_PR), 1);
	ck_assert_uint_gt(take_from_creator(world, SIM_BUSY_BLOCK + 3, ETLM_PR), 30);
	ck_assert_uint_eq(inode_of(world, 0, SIM_BUSY_BLOCK)->held, ETLM_EX);
	ck_assert_uint_eq(inode_of(world, 0, wanted_back.number)->held, ETLM_PR);

	lock(world, 0, wanted_back, ETLM_EX);
	world_run(world, PAST_HOLD_TIME_MS);
	ck_assert_uint_gt(take_from_creator(world, SIM_BUSY_BLOCK + 60, ETLM_PR), 30);
	ck_assert_uint_eq(inode_of(world, 0, wanted_back.number)->held, ETLM_EX);
	world_free(world);
}
END_TEST

START_TEST(recall_ahead_spares_locks_that_gfs2_would_give_up_only_later)
{
	struct world *world = script_world(_i);

	visit_files(world, 0, ETLM_EX);
	for (uint64_t i = 0; i < 5; i++)
		ck_assert_uint_eq(take_from_creator(world, FIRST_BLOCK + i, ETLM_PR), 1);
	world_free(world);
}
END_TEST

START_TEST(two_files_that_change_hands_leave_their_neighbours_alone)
{
	struct world *world = script_world(_i);

	visit_files(world, 0, ETLM_EX);
	world_run(world, PAST_HOLD_TIME_MS);
	for (uint64_t turn = 0; turn < 10; turn++) {
		uint64_t block = FIRST_BLOCK + turn % 2;

		ck_assert_uint_eq(take_from_creator(world, block, ETLM_EX), 1);
		lock(world, 1, (struct etlm_name){ ETLM_INODE, block }, ETLM_NL);
		lock(world, 0, (struct etlm_name){ ETLM_INODE, block }, ETLM_EX);
		world_settle(world);
	}
	world_free(world);
}
END_TEST

START_TEST(creator_keeps_the_blocks_above_its_last_file)
{
	const struct etlm_name first = { ETLM_INODE, FIRST_BLOCK };
	struct world *world = script_world(_i);
	uint64_t before;

	SCRIPT(world, first, { "A EX", "A[EX]" }, { "B PR", "A[bast:PR]" },
	       { "A PR", "A[PR] B[PR]" });
	before = commits(world);
	SCRIPT(world, first, { "A+ EX", "A+[EX]" });
	ck_assert_uint_eq(commits(world), before);
	world_free(world);
}
END_TEST

START_TEST(free_lock_takes_one_commit_and_a_hand_off_two)
{
	struct world *world = script_world(_i);
	uint64_t before = commits(world);

	SCRIPT(world, rgrp, { "A EX", "A[EX]" });
	ck_assert_uint_eq(commits(world) - before, 1);
	SCRIPT(world, rgrp, { "B EX", "A[bast:EX]" }, { "A NL", "A[NL] B[EX]" });
	ck_assert_uint_eq(commits(world) - before, 3);
	world_free(world);
}
END_TEST

START_TEST(hand_off_out_of_a_claim_takes_one_commit_of_its_owner)
{
	const struct etlm_name iopen = { ETLM_IOPEN, FIRST_BLOCK };
	struct world *world = script_world(_i);
	const struct node *owner = world->machines[0].node;
	uint64_t before;

	SCRIPT(world, iopen, { "A PR", "A[PR]" });
	before = node_status(owner).commits;
	SCRIPT(world, iopen, { "B EX", "A[bast:EX]" }, { "A NL", "A[NL] B[EX]" });
	ck_assert_uint_eq(node_status(owner).commits - before, 1);
	world_free(world);
}
END_TEST

START_TEST(requests_that_are_ready_together_share_commits)
{
	struct world *world = script_world(_i);
	uint64_t before = commits(world);

	for (uint64_t number = 0; number < MANY; number++)
		lock(world, 0, (struct etlm_name){ ETLM_RGRP, number << 12 }, ETLM_EX);
	world_settle(world);
	ck_assert_uint_eq(world_keys_of(world, 0), MANY);
	ck_assert_uint_le(commits(world) - before, MANY / 15);
	world_free(world);
}
END_TEST

START_TEST(recall_of_more_names_than_fit_in_a_commit_serves_them_all)
{
	struct world *world = script_world(_i);
	struct client *readers[MANY];

	visit_files(world, 0, ETLM_EX);
	for (uint64_t i = 0; i < MANY; i++)
		readers[i] =
			lock(world, 1, (struct etlm_name){ ETLM_INODE, FIRST_BLOCK + i }, ETLM_PR);
	world_settle(world);
	for (size_t i = 0; i < MANY; i++) {
		ck_assert_str_eq(readers[i]->resource->clients[0].events, "EX bast:PR");
		lock(world, 0, readers[i]->resource->name, ETLM_PR);
	}
	world_settle(world);
	for (size_t i = 0; i < MANY; i++)
		ck_assert_uint_eq(readers[i]->held, ETLM_PR);
	world_free(world);
}
END_TEST

START_TEST(claim_shrinks_however_many_names_wait_in_its_range)
{
	const struct etlm_name spare = { ETLM_INODE, FIRST_BLOCK + MANY + 1 };
	struct world *world = script_world(_i);
	struct client *late;

	visit_files(world, 0, ETLM_EX);
	for (uint64_t i = 0; i < MANY; i++)
		lock(world, 1, (struct etlm_name){ ETLM_INODE, FIRST_BLOCK + i }, ETLM_PR);
	world_settle(world);
	late = lock(world, 2, spare, ETLM_EX);
	for (uint64_t i = 0; i < MANY / 2 && late->busy; i++) {
		lock(world, 0, (struct etlm_name){ ETLM_INODE, FIRST_BLOCK + i }, ETLM_PR);
		for (int steps = 0; steps < 100 && world_step(world);)
			steps++;
	}
	ck_assert_uint_eq(late->held, ETLM_EX);
	world_free(world);
}
END_TEST

START_TEST(idle_claim_is_dropped_and_an_idle_node_commits_nothing)
{
	const struct etlm_name inode = { ETLM_INODE, FIRST_BLOCK };
	struct world *world = script_world(_i);
	struct table *table = &world->machines[0].mounts[0]->table;
	uint64_t before;

	SCRIPT(world, inode, { "A EX", "A[EX]" });
	for (int sweeps = 0; sweeps < 3; sweeps++)
		table_sweep(table);
	SCRIPT(world, inode, { "wait 1", NULL }, { "A unlock", "A[unlocked]" });
	ck_assert_uint_eq(world_keys_of(world, 0), 1);
	for (int sweeps = 0; sweeps < 2; sweeps++)
		table_sweep(table);
	world_settle(world);
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
	before = commits(world);
	world_run(world, 120000);
	ck_assert_uint_eq(commits(world), before);
	world_free(world);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("cost");
	TCase *tests = tcase_create("cost");

	tcase_set_timeout(tests, 300);
	tcase_add_loop_test(tests, creating_files_in_one_range_takes_one_commit, 0, 3);
	tcase_add_loop_test(tests, readers_share_claims, 0, 3);
	tcase_add_loop_test(tests, going_through_a_peers_new_files_takes_few_commits_in_any_order,
			    0, 6);
	tcase_add_loop_test(tests, recall_ahead_spares_a_busy_inode_and_one_that_came_straight_back,
			    0, 3);
	tcase_add_test(tests, recall_ahead_spares_locks_that_gfs2_would_give_up_only_later);
	tcase_add_loop_test(tests, two_files_that_change_hands_leave_their_neighbours_alone, 0, 3);
	tcase_add_loop_test(tests, creator_keeps_the_blocks_above_its_last_file, 0, 10);
	tcase_add_loop_test(tests, free_lock_takes_one_commit_and_a_hand_off_two, 0, 10);
	tcase_add_loop_test(tests, hand_off_out_of_a_claim_takes_one_commit_of_its_owner, 0, 10);
	tcase_add_loop_test(tests, requests_that_are_ready_together_share_commits, 0, 3);
	tcase_add_loop_test(tests, recall_of_more_names_than_fit_in_a_commit_serves_them_all, 0, 3);
	tcase_add_loop_test(tests, idle_claim_is_dropped_and_an_idle_node_commits_nothing, 0, 3);
	tcase_add_loop_test(tests, claim_shrinks_however_many_names_wait_in_its_range, 0, 3);
	suite_add_tcase(suite, tests);
	return suite;
}
