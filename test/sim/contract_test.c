// SPDX-License-Identifier: Apache-2.0
/* What GFS2 expects of its lock manager, case by case, each under many interleavings. */
#include "sim/script.h"
#include "support/suite.h"

#define INTERLEAVINGS 30

enum names { HOLDS = 1, CLAIMS = 2, ANY = HOLDS | CLAIMS, FLOCK = 4, CONTROL = 8, IOPEN = 16 };

static const struct etlm_name names[] = {
	{ ETLM_RGRP, 0x11 },	{ ETLM_INODE, 0x1234 },
	{ ETLM_FLOCK, 0x1234 }, { ETLM_NONDISK, ETLM_CONTROL_LOCK },
	{ ETLM_IOPEN, 0x1234 },
};

struct contract_case {
	const char *title;
	enum names names;
	struct script_step steps[16];
};

// clang-format off
static const struct contract_case cases[] = {
	{ "every reader hears of a conflicting request", ANY, {
		{ "A PR", "A[PR]" }, { "B PR", "B[PR]" }, { "C CW", "A[bast:CW] B[bast:CW]" },
		{ "A NL", "A[NL]" }, { "B NL", "B[NL] C[CW]" } } },
	{ "lowering lets a reader in", ANY, {
		{ "A EX", "A[EX]" }, { "B PR", "A[bast:PR]" }, { "A PR", "A[PR] B[PR]" } } },
	{ "a reader waits behind a writer", ANY, {
		{ "A PR", "A[PR]" }, { "B EX", "A[bast:EX]" }, { "C PR", NULL },
		{ "A unlock", "A[unlocked] B[EX bast:PR]" }, { "B PR", "B[PR] C[PR]" } } },
	{ "a plain try is refused in silence and leaves no lock", ANY, {
		{ "A EX", "A[EX]" }, { "B try PR", "B[EAGAIN]" }, { "A NL", "A[NL]" },
		{ "B EX", "B[EX]" } } },
	{ "each try with a callback is heard", ANY, {
		{ "A PR", "A[PR]" }, { "B ask EX", "A[bast:EX] B[EAGAIN]" },
		{ "B ask EX", "A[bast:EX] B[EAGAIN]" } } },
	{ "the later of two conversions to EX gives way", ANY, {
		{ "A PR", "A[PR]" }, { "B PR", "B[PR]" }, { "A EX", "B[bast:EX]" },
		{ "B EX", "B[EDEADLK]" }, { "B NL", "A[EX] B[NL]" } } },
	{ "the later of two conversions to CW gives way", ANY, {
		{ "A PR", "A[PR]" }, { "B PR", "B[PR]" }, { "A CW", "B[bast:CW]" },
		{ "B CW", "B[EDEADLK]" }, { "B NL", "A[CW] B[NL]" } } },
	{ "a conversion gives way to one from NL, but a try overtakes it", ANY, {
		{ "A PR", "A[PR]" }, { "B NL", "B[NL]" }, { "B EX", "A[bast:EX]" },
		{ "A EX", "A[EDEADLK]" }, { "A try EX", "A[EX bast:EX]" } } },
	{ "conversions wait in order", ANY, {
		{ "A PR", "A[PR]" }, { "B NL", "B[NL]" }, { "C NL", "C[NL]" },
		{ "B EX", "A[bast:EX]" }, { "C PR", NULL }, { "A NL", "A[NL] B[EX bast:PR]" } } },
	{ "a conversion goes before an earlier new request", ANY, {
		{ "A PR", "A[PR]" }, { "B PR", "B[PR]" }, { "C EX", "A[bast:EX] B[bast:EX]" },
		{ "A EX", NULL }, { "B NL", "A[EX bast:EX] B[NL]" } } },
	{ "a node that lets go queues behind those who waited", ANY, {
		{ "A EX", "A[EX]" }, { "B EX", "A[bast:EX]" }, { "C EX", NULL },
		{ "A NL", "A[NL] B[EX bast:EX]" }, { "A EX", NULL },
		{ "B NL", "B[NL] C[EX bast:EX]" }, { "C NL", "A[EX] C[NL]" } } },
	{ "a cancelled request can be made again", ANY, {
		{ "A EX", "A[EX]" }, { "B EX", "A[bast:EX]" }, { "B cancel", "B[ECANCEL]" },
		{ "B EX", NULL }, { "A NL", "A[NL] B[EX]" } } },
	{ "each node that wants to delete an open file is heard", IOPEN, {
		{ "A PR", "A[PR]" }, { "B try EX", "B[EAGAIN]" }, { "B EX", "A[bast:EX]" },
		{ "C EX", "A[bast:EX]" } } },
	{ "a cancelled conversion keeps its mode", ANY, {
		{ "A PR", "A[PR]" }, { "B PR", "B[PR]" }, { "A EX", "B[bast:EX]" },
		{ "A cancel", "A[ECANCEL]" }, { "B NL", "B[NL]" }, { "C try EX", "C[EAGAIN]" },
		{ "C try PR", "C[PR]" } } },
	{ "a cancel that comes after EDEADLK reaches the next request", ANY, {
		{ "A PR", "A[PR]" }, { "B PR", "B[PR]" }, { "A EX", "B[bast:EX]" },
		{ "B EX", "B[EDEADLK]" }, { "B insist", NULL }, { "B NL", "A[EX] B[NL]" },
		{ "B EX", "B[ECANCEL]" }, { "B EX", "A[bast:EX]" } } },
	{ "a cancel that comes during a demotion reaches the next request", ANY, {
		{ "A EX", "A[EX]" }, { "B EX", "A[bast:EX]" }, { "wait 100", NULL },
		{ "A insist", NULL }, { "A NL", "A[NL] B[EX]" }, { "A EX", "A[ECANCEL]" } } },
	{ "a cancel that loses to the grant hits no later request", ANY, {
		{ "A EX", "A[EX]" }, { "A insist", NULL }, { "B EX", "A[bast:EX]" },
		{ "A NL", "A[NL] B[EX]" }, { "A EX", "B[bast:EX]" } } },
	{ "a cancel lets those behind it through", ANY, {
		{ "A PR", "A[PR]" }, { "B EX", "A[bast:EX]" }, { "C PR", NULL },
		{ "B cancel", "B[ECANCEL] C[PR]" } } },
	{ "a move from CW to PR lets a reader in", ANY, {
		{ "A CW", "A[CW]" }, { "B PR", "A[bast:PR]" }, { "A try PR", "A[PR] B[PR]" } } },
	{ "only a writer changes the value block", HOLDS | CONTROL, {
		{ "B NL", "B[NL]" }, { "A EX", "A[EX]" }, { "A write X", NULL }, { "A NL", "A[NL]" },
		{ "B PR", "B[PR]" }, { "B reads X", NULL }, { "B write Y", NULL }, { "B NL", "B[NL]" },
		{ "C PR", "C[PR]" }, { "C reads X", NULL } } },
	{ "a hand-off carries the value block", HOLDS, {
		{ "A EX", "A[EX]" }, { "A write X", NULL }, { "B PR", "A[bast:PR]" },
		{ "A NL", "A[NL] B[PR]" }, { "B reads X", NULL } } },
	{ "an inode's value block never reaches a peer", CLAIMS, {
		{ "A EX", "A[EX]" }, { "A write X", NULL }, { "B EX", "A[bast:EX]" },
		{ "A NL", "A[NL] B[EX]" }, { "B reads 0", NULL }, { "B write Y", NULL },
		{ "A EX", "B[bast:EX]" }, { "B NL", "A[EX] B[NL]" }, { "A reads 0", NULL } } },
	{ "an invalid value block keeps its bytes until it is written", HOLDS | CONTROL, {
		{ "B NL", "B[NL]" }, { "A EX", "A[EX]" }, { "A write X", NULL }, { "A NL", "A[NL]" },
		{ "A EX", "A[EX]" }, { "A unmount", NULL }, { "B EX", "B[EX/invalid]" },
		{ "B reads X", NULL }, { "B write Y", NULL }, { "B NL", "B[NL]" }, { "C PR", "C[PR]" },
		{ "C reads Y", NULL } } },
	{ "value blocks go with the last member", HOLDS | CONTROL, {
		{ "A EX", "A[EX]" }, { "A write X", NULL }, { "A NL", "A[NL]" }, { "A unmount", NULL },
		{ "B unmount", NULL }, { "C unmount", NULL }, { "B mount", NULL },
		{ "B write Y", NULL }, { "B PR", "B[PR]" }, { "B reads 0", NULL } } },
	{ "a node that lowers and asks again at once does not pass the reader that it let in", ANY, {
		{ "A EX", "A[EX]" }, { "B PR", "A[bast:PR]" }, { "A kill", NULL }, { "A PR", "A[PR]" },
		{ "A EX", NULL }, { "A start", "B[PR bast:EX]" }, { "B NL", "A[EX] B[NL]" } } },
	{ "a lock outlasts its daemon", ANY, {
		{ "A EX", "A[EX]" }, { "A kill", NULL }, { "B EX", NULL }, { "wait 25000", NULL },
		{ "A start", "A[bast:EX]" }, { "A NL", "A[NL] B[EX]" } } },
	{ "a claim never makes a try fail", CLAIMS, {
		{ "A EX", "A[EX]" }, { "B+ try EX", "B+[EX]" }, { "B try EX", "B[EAGAIN]" } } },
	{ "a cached flock is given up within one try", FLOCK, {
		{ "A EX", "A[EX]" }, { "B ask EX", "A[bast:EX]" }, { "wait 200", NULL },
		{ "A NL", "A[NL] B[EX]" } } },
	{ "a flock that is in use refuses a try after a grace", FLOCK, {
		{ "A EX", "A[EX]" }, { "B ask EX", "A[bast:EX]" }, { "wait 400", "B[EAGAIN]" },
		{ "B try EX", "B[EAGAIN]" } } },
	{ "without etcd a request waits and a release completes", HOLDS, {
		{ "A EX", "A[EX]" }, { "A cut", NULL }, { "A+ EX", NULL }, { "A NL", "A[NL]" },
		{ "wait 1000", NULL }, { "A heal", NULL }, { "wait 1000", "A+[EX]" },
		{ "B EX", "B[EX]" } } },
	{ "without etcd or a daemon a claim still grants", CLAIMS, {
		{ "A EX", "A[EX]" }, { "A cut", NULL }, { "A kill", NULL }, { "A+ EX", "A+[EX]" } } },
	{ "a lockspace released in EX hands over an invalid value block", HOLDS, {
		{ "A EX", "A[EX]" }, { "B EX", "A[bast:EX]" }, { "A unmount", "B[EX/invalid]" } } },
};
// clang-format on

START_TEST(contract_holds)
{
	const struct contract_case *current = &cases[_i];

	tcase_fn_start(current->title, __FILE__, __LINE__);
	for (size_t which = 0; which < ARRAY_SIZE(names); which++) {
		for (uint64_t seed = 0; current->names & ETLM_BIT(which) && seed < INTERLEAVINGS;
		     seed++) {
			struct world *world = script_world(seed);

			script_run(world, names[which], current->steps);
			world_free(world);
		}
	}
}
END_TEST

START_TEST(cancel_of_nothing_causes_no_callback)
{
	struct world *world = script_world(_i);
	struct client *client = &world_resource(world, 0, names[0])->clients[0];

	SCRIPT(world, names[0], { "A insist", NULL }, { "A EX", "A[ECANCEL]" }, { "A EX", "A[EX]" },
	       { "A cancel", NULL });
	ck_assert_int_eq(client_lock(client, client->space, ETLM_PR, 0), 0);
	SCRIPT(world, names[0], { "A cancel", "A[PR]" }, { "A unlock", "A[unlocked]" },
	       { "A insist", NULL }, { "wait 5000", NULL });
	world_free(world);
}
END_TEST

START_TEST(busy_lock_refuses_a_second_call)
{
	struct world *world = script_world(_i);
	struct client *client = &world_resource(world, 0, names[0])->clients[1];

	SCRIPT(world, names[0], { "A EX", "A[EX]" }, { "B NL", "B[NL]" }, { "B EX", "A[bast:EX]" });
	ck_assert_int_eq(client_lock(client, client->space, ETLM_PR, 0), -EBUSY);
	ck_assert_int_eq(client_unlock(client), -EBUSY);
	SCRIPT(world, names[0], { "A NL", "A[NL] B[EX]" });
	world_free(world);
}
END_TEST

START_TEST(released_lockspace_refuses_calls)
{
	struct world *world = script_world(_i);
	struct client *client = &world_resource(world, 0, names[0])->clients[0];
	struct sim_space *space = world->machines[0].mounts[0];

	SCRIPT(world, names[0], { "A EX", "A[EX]" }, { "A unmount", NULL });
	ck_assert_int_eq(table_unlock(&space->table, client->lksb.sb_lkid, 0, NULL, client),
			 -ENODEV);
	ck_assert_int_eq(client_lock(client, space, ETLM_PR, 0), -EINVAL);
	SCRIPT(world, names[0], { "B EX", "B[EX/invalid]" });
	world_free(world);
}
END_TEST

/* A withdrawing GFS2 drops its journal's inode, and only then starts to wait for the unlock. */
START_TEST(inode_unlocks_are_delayed_once_the_journal_is_released)
{
	const struct etlm_name own_journal = { ETLM_JOURNAL, 0 };
	struct world *world = script_world(_i);
	struct client *inode = &world_resource(world, 0, names[1])->clients[0];
	struct table *table = &world->machines[0].mounts[0]->table;

	SCRIPT(world, names[1], { "A PR", "A[PR]" });
	ck_assert_int_eq(client_unlock(inode), 0);
	ck_assert(!list_empty(&table->callbacks[TABLE_DEFERRED]));
	SCRIPT(world, names[1], { "wait 1", "A[unlocked]" }, { "A PR", "A[PR]" });
	SCRIPT(world, own_journal, { "A EX", "A[EX]" }, { "A NL", "A[NL]" });
	ck_assert_int_eq(client_unlock(inode), 0);
	ck_assert(!list_empty(&table->callbacks[TABLE_DELAYED]));
	world_free(world);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("contract");
	TCase *tests = tcase_create("contract");

	tcase_set_timeout(tests, 300);
	tcase_add_loop_test(tests, contract_holds, 0, ARRAY_SIZE(cases));
	tcase_add_loop_test(tests, cancel_of_nothing_causes_no_callback, 0, 3);
	tcase_add_loop_test(tests, busy_lock_refuses_a_second_call, 0, 3);
	tcase_add_loop_test(tests, released_lockspace_refuses_calls, 0, 3);
	tcase_add_test(tests, inode_unlocks_are_delayed_once_the_journal_is_released);
	suite_add_tcase(suite, tests);
	return suite;
}
