// SPDX-License-Identifier: Apache-2.0
/* Joins, leaves, refused mounts, and an etcd that does not hold what it should. */
#include <stdlib.h>

#include "sim/script.h"
#include "support/suite.h"

#define CLUSTER "/etlm/" SIM_CLUSTER "/"
#define VOLUME CLUSTER "ls/one/"

static const struct etlm_name rgrp = { ETLM_RGRP, 0x11 };
static const struct etlm_name inode = { ETLM_INODE, 0x1234 };

static struct sim_space *space_of(struct world *world, unsigned machine)
{
	return world->machines[machine].mounts[0];
}

START_TEST(rejoining_node_gets_its_slot_back_and_nobody_replays)
{
	struct world *world = script_world(_i);
	uint32_t before = space_of(world, 0)->table.mount.generation;

	SCRIPT(world, rgrp, { "B unmount", NULL }, { "B mount", NULL });
	ck_assert_uint_eq(space_of(world, 1)->table.mount.slot, 2);
	for (unsigned machine = 0; machine < 3; machine++) {
		ck_assert_uint_eq(space_of(world, machine)->table.mount.generation, before + 2);
		ck_assert_uint_eq(space_of(world, machine)->failed[0], 0);
	}
	world_free(world);
}
END_TEST

START_TEST(mount_gives_up_a_slot_that_it_found_and_did_not_take)
{
	struct world *world = script_world(_i);
	const char *key = VOLUME "member/slot/02";
	const struct etcd_kv *slot;
	char *value;

	ck_assert_uint_eq(memory_etcd_peek(world->etcd, etcd_key(key), &slot), 1);
	value = strdup(slot->value);
	SCRIPT(world, rgrp, { "B unmount", NULL });
	world->tampered = true;
	memory_etcd_poke(world->etcd, key, value);
	SCRIPT(world, rgrp, { "B mount", NULL }, { "B unmount", NULL });
	ck_assert_uint_eq(world_count_keys(world, "ls/one/member/slot/"), 2);
	free(value);
	world_free(world);
}
END_TEST

static const char *problem_of(struct world *world, unsigned machine)
{
	struct volume_status status;

	ck_assert(node_volume_status(world->machines[machine].node, 0, &status));
	return status.problem;
}

/* Each mount calls the roll, and a script that asks for the status next must find it ready. */
START_TEST(roll_call_is_a_problem_only_once_it_has_lasted)
{
	struct world *world = script_world(_i);

	world->leases_last = true;
	SCRIPT(world, rgrp, { "B unmount", NULL }, { "A pause", NULL }, { "B mount", NULL },
	       { "wait 900", NULL });
	ck_assert_ptr_null(problem_of(world, 1));
	SCRIPT(world, rgrp, { "wait 1100", NULL });
	ck_assert_ptr_nonnull(strstr(problem_of(world, 1), "until each member has confirmed"));
	SCRIPT(world, rgrp, { "A resume", NULL });
	ck_assert_ptr_null(problem_of(world, 1));
	world_free(world);
}
END_TEST

START_TEST(node_that_leaves_with_an_inode_in_ex_is_reported_as_failed)
{
	struct world *world = script_world(_i);

	SCRIPT(world, inode, { "B EX", "B[EX]" }, { "B unmount", NULL }, { "B mount", NULL });
	ck_assert_uint_eq(space_of(world, 0)->failed[0], ETLM_BIT(1));
	ck_assert_uint_eq(space_of(world, 2)->failed[0], ETLM_BIT(1));
	ck_assert_uint_eq(space_of(world, 1)->failed[0], 0);
	world_free(world);
}
END_TEST

START_TEST(restarted_daemon_is_no_change_of_members)
{
	struct world *world = script_world(_i);
	unsigned before = space_of(world, 0)->memberships;

	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A kill", NULL }, { "A write X", NULL },
	       { "A NL", "A[NL]" }, { "B PR", NULL }, { "A start", "B[PR]" },
	       { "B reads X", NULL });
	ck_assert_uint_eq(space_of(world, 0)->memberships, before);
	world_free(world);
}
END_TEST

static const struct refusal {
	const char *cluster, *name, *key, *value;
	bool cut_off;
	int error;
	const char *reason;
} refusals[] = {
	{ SIM_CLUSTER, "one", NULL, NULL, true, EHOSTUNREACH, "etcd is unreachable" },
	{ SIM_CLUSTER, "one", CLUSTER "format", NULL, false, ENODATA, "etlm init" },
	{ SIM_CLUSTER, "one", CLUSTER "format", "version=2", false, EPROTONOSUPPORT, "version 2" },
	{ SIM_CLUSTER, "one", CLUSTER "format", "junk", false, EUCLEAN, "format is unreadable" },
	{ SIM_CLUSTER, "one", CLUSTER "seq/A", "junk", false, EUCLEAN, "seq/A is unreadable" },
	{ SIM_CLUSTER, "one", CLUSTER "node/member/A", "boot=other machine= version=1", false,
	  EADDRINUSE, "another machine" },
	{ "elsewhere", "one", NULL, NULL, false, EBADR, "belongs to cluster \"elsewhere\"" },
	{ SIM_CLUSTER, "../\033one", NULL, NULL, false, EINVAL, "only letters" },
};

START_TEST(refused_mount_says_why_and_leaves_nothing)
{
	const struct refusal *refusal = &refusals[_i];
	struct world *world = world_new(1, 1);
	struct sim_space *space;

	world->tampered = true;
	if (refusal->key)
		memory_etcd_poke(world->etcd, refusal->key, refusal->value);
	world_cut_off(world, 0, refusal->cut_off);
	space = sim_kernel_mount(&world->machines[0].kernel, refusal->cluster, refusal->name);
	world_run(world, 7000);
	ck_assert_int_eq(space->refusal, refusal->error);
	ck_assert_msg(strstr(space->reason, refusal->reason), "%s", space->reason);
	ck_assert(space->left);
	ck_assert_uint_eq(world_count_keys(world, "ls/"), 0);
	world_free(world);
}
END_TEST

START_TEST(mount_is_refused_without_a_way_to_fence)
{
	struct world *world = world_new(1, 1);

	world->refuses_enrolment = true;
	world_mount(world, 0, 0);
	world_settle(world);
	ck_assert_str_eq(space_of(world, 0)->reason, "no way to fence");
	ck_assert(space_of(world, 0)->left);
	ck_assert_uint_eq(world_count_keys(world, "ls/"), 0);
	world_free(world);
}
END_TEST

static const struct damage {
	const struct etlm_name *name;
	const char *key, *value;
} damages[] = {
	{ &rgrp, VOLUME "hold/rgrp/0000000000000011/XX/B", "request=1" },
	{ &rgrp, VOLUME "hold/rgrp/0000000000000011", "" },
	{ &rgrp, VOLUME "hold/rgrp/0000000000000011/PR/B", "junk" },
	{ &rgrp, VOLUME "wait/rgrp/0000000000000011/B", "junk" },
	{ &rgrp, VOLUME "wait/rgrp/0000000000000011/B/more",
	  "queued wanted=PR held=none request=1" },
	{ &rgrp, VOLUME "lvb/rgrp/0000000000000011", "valid:12" },
	{ &inode, VOLUME "hold/inode/0000000000001234/XX/B", "request=1" },
	{ &inode, VOLUME "hold/inode/0000000000001234/PR/B", "junk" },
	{ &inode, VOLUME "wait/inode/0000000000001234/B", "junk" },
	{ &inode, VOLUME "claim/inode/0000000000001000/B", "junk" },
	{ &inode, VOLUME "claim/inode/0000000000001000", "EX= PR=" },
	{ &inode, VOLUME "member/slot/00", "junk" },
};

START_TEST(unreadable_key_is_never_a_free_lock)
{
	const struct damage *damage = &damages[_i];
	struct world *world = script_world(_i);

	world->tampered = true;
	memory_etcd_poke(world->etcd, damage->key, damage->value);
	SCRIPT(world, *damage->name, { "wait 1", NULL }, { "A PR", NULL }, { "wait 30000", NULL });
	memory_etcd_poke(world->etcd, damage->key, NULL);
	SCRIPT(world, *damage->name, { "wait 10000", "A[PR]" });
	world_free(world);
}
END_TEST

static const struct {
	const char *key, *value, *reason;
} guards[] = {
	{ CLUSTER "format", NULL, "locking has stopped" },
	{ CLUSTER "format", "version=1 uuid=another", "locking has stopped" },
	{ CLUSTER "halted", "witness=B", "locking has stopped" },
	{ CLUSTER "seq/A", "commits=1 run=0000000000000001", "locking has stopped" },
	{ CLUSTER "gen/A", NULL, "locking has stopped" },
};

START_TEST(broken_guard_stops_all_commits)
{
	struct world *world = script_world(_i);

	world->tampered = true;
	memory_etcd_poke(world->etcd, guards[_i].key, guards[_i].value);
	SCRIPT(world, rgrp, { "A EX", NULL }, { "wait 30000", NULL });
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
	ck_assert_ptr_nonnull(
		strstr(node_status(world->machines[0].node).problem, guards[_i].reason));
	world_free(world);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("mount");
	TCase *tests = tcase_create("mount");

	tcase_set_timeout(tests, 300);
	tcase_add_loop_test(tests, rejoining_node_gets_its_slot_back_and_nobody_replays, 0, 10);
	tcase_add_loop_test(tests, mount_gives_up_a_slot_that_it_found_and_did_not_take, 0, 10);
	tcase_add_loop_test(tests, roll_call_is_a_problem_only_once_it_has_lasted, 0, 10);
	tcase_add_loop_test(tests, node_that_leaves_with_an_inode_in_ex_is_reported_as_failed, 0,
			    10);
	tcase_add_loop_test(tests, restarted_daemon_is_no_change_of_members, 0, 10);
	tcase_add_loop_test(tests, refused_mount_says_why_and_leaves_nothing, 0,
			    ARRAY_SIZE(refusals));
	tcase_add_test(tests, mount_is_refused_without_a_way_to_fence);
	tcase_add_loop_test(tests, unreadable_key_is_never_a_free_lock, 0, ARRAY_SIZE(damages));
	tcase_add_loop_test(tests, broken_guard_stops_all_commits, 0, ARRAY_SIZE(guards));
	suite_add_tcase(suite, tests);
	return suite;
}
