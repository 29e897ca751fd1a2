// SPDX-License-Identifier: Apache-2.0
/* Nodes, daemons and etcd fail. */
#include <stdio.h>

#include "node/session.h"
#include "sim/interruption.h"
#include "sim/script.h"
#include "sim/trace.h"
#include "support/suite.h"

#define INTERLEAVINGS 12
#define CLUSTER "/etlm/" SIM_CLUSTER "/"

static const struct etlm_name rgrp = { ETLM_RGRP, 0x11 };
static const struct etlm_name inode = { ETLM_INODE, 0x1234 };
static const struct etlm_name control = { ETLM_NONDISK, ETLM_CONTROL_LOCK };
static const struct etlm_name mounted = { ETLM_NONDISK, ETLM_MOUNTED_LOCK };
static const struct etlm_name live = { ETLM_NONDISK, ETLM_LIVE_LOCK };

static struct world *world;

static struct etlm_name journal(unsigned number)
{
	return (struct etlm_name){ ETLM_JOURNAL, number };
}

static struct sim_space *space_of(unsigned machine)
{
	return world->machines[machine].mounts[0];
}

static void start(uint64_t seed, enum fence_proof fence_by)
{
	world = script_world_with_journals(seed);
	world->fence_by = fence_by;
}

static void finish(void)
{
	if (world)
		world_free(world);
}

static bool says(unsigned machine, const char *text)
{
	const char *problem = node_status(world->machines[machine].node).problem;

	return problem && strstr(problem, text);
}

START_TEST(waiter_is_granted_once_the_dead_holder_is_fenced_and_reported)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, _i % 2 ? inode : rgrp, { "A EX", "A[EX]" }, { "A crash", NULL },
	       { "B EX", NULL }, { "wait 1500", NULL },
	       { "wait 1200", _i % 2 ? "B[EX]" : "B[EX/invalid]" });
	ck_assert_uint_eq(world->fences, 1);
	ck_assert_uint_eq(space_of(1)->failed[0], ETLM_BIT(0));
	ck_assert_uint_eq(space_of(2)->failed[0], ETLM_BIT(0));
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
	ck_assert_uint_eq(world_count_keys(world, "node/fence/"), 0);
}
END_TEST

START_TEST(dead_writer_leaves_the_control_block_invalid_with_its_bytes)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, control, { "B NL", "B[NL]" }, { "A EX", "A[EX]" }, { "A write X", NULL },
	       { "A NL", "A[NL]" }, { "A EX", "A[EX]" }, { "A crash", NULL }, { "wait 3000", NULL },
	       { "B EX", "B[EX/invalid]" }, { "B reads X", NULL }, { "B write Y", NULL },
	       { "B NL", "B[NL]" }, { "C PR", "C[PR]" }, { "C reads Y", NULL });
}
END_TEST

START_TEST(slot_without_a_journal_is_not_reported_as_failed)
{
	world = script_world(_i);
	SCRIPT(world, rgrp, { "C crash", NULL }, { "wait 3000", NULL });
	ck_assert_uint_eq(world_count_keys(world, "ls/one/member/slot/"), 2);
	ck_assert_uint_eq(space_of(0)->failed[0], 0);
}
END_TEST

START_TEST(reboot_is_its_own_proof_and_comes_before_the_rejoin)
{
	start(_i, PROOF_NONE);
	SCRIPT(world, rgrp, { "B EX", "B[EX]" }, { "B crash", NULL }, { "B boot", NULL },
	       { "B mount", NULL }, { "wait 6000", NULL }, { "B EX", "B[EX/invalid]" });
	ck_assert_uint_eq(space_of(1)->table.mount.slot, 2);
	ck_assert_uint_eq(space_of(0)->failed[0], ETLM_BIT(1));
}
END_TEST

START_TEST(reboot_without_a_hardware_id_proves_nothing)
{
	struct recovery_status status;

	start(_i, PROOF_NONE);
	world->machines[1].anonymous = true;
	SCRIPT(world, rgrp, { "B EX", "B[EX]" }, { "B crash", NULL }, { "B boot", NULL },
	       { "B mount", NULL }, { "A EX", NULL }, { "wait 40000", NULL });
	ck_assert(node_recovery_status(world->machines[0].node, 0, &status));
	ck_assert_str_eq(status.node, "B");
	world->fence_by = PROOF_DISK;
	SCRIPT(world, rgrp, { "wait 3000", "A[EX/invalid]" });
}
END_TEST

START_TEST(one_node_that_returns_after_a_total_crash_is_first_mounter)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, mounted, { "A PR", "A[PR]" }, { "B PR", "B[PR]" }, { "C PR", "C[PR]" },
	       { "A crash", NULL }, { "B crash", NULL }, { "C crash", NULL }, { "wait 5000", NULL },
	       { "C boot", NULL }, { "C mount", NULL }, { "wait 14000", NULL });
	ck_assert_uint_eq(world->fences, 0);
	SCRIPT(world, mounted, { "wait 2000", NULL }, { "C try EX", "C[EX]" });
	ck_assert_uint_eq(world->fences, 2);
	ck_assert_uint_eq(space_of(2)->table.mount.slot, 1);
	for (unsigned number = 0; number < 3; number++)
		SCRIPT(world, journal(number), { "C try EX", "C[EX]" });
}
END_TEST

START_TEST(two_nodes_lost_together_are_both_reported)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, rgrp, { "A PR", "A[PR]" }, { "B PR", "B[PR]" }, { "A crash", NULL },
	       { "B crash", NULL }, { "C EX", NULL }, { "wait 3000", "C[EX]" });
	ck_assert_uint_eq(space_of(2)->failed[0], ETLM_BIT(0) | ETLM_BIT(1));
	ck_assert_uint_eq(world->fences, 2);
}
END_TEST

START_TEST(one_death_is_one_fence_on_two_volumes)
{
	start(_i, PROOF_MACHINE);
	for (unsigned machine = 0; machine < 3; machine++)
		world_mount(world, machine, 1);
	SCRIPT(world, rgrp, { "wait 1", NULL }, { "A crash", NULL }, { "wait 3000", NULL });
	ck_assert_uint_eq(world_count_keys(world, "ls/one/member/slot/"), 2);
	ck_assert_uint_eq(world_count_keys(world, "ls/two/member/slot/"), 2);
	ck_assert_uint_eq(world->fences, 1);
}
END_TEST

START_TEST(failing_fence_is_shown_and_holds_up_only_the_victims_locks)
{
	struct recovery_status status;

	start(_i, PROOF_NONE);
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A crash", NULL }, { "B EX", NULL },
	       { "wait 60000", NULL }, { "B+ EX", "B+[EX]" }, { "C+ EX", "B+[bast:EX]" },
	       { "B+ NL", "B+[NL] C+[EX]" });
	ck_assert(node_recovery_status(world->machines[1].node, 0, &status));
	ck_assert_str_eq(status.state, "fencing");
	ck_assert_str_eq(status.failure, "the switch does not answer");

	script_confirm_stop_of_a(world);
	SCRIPT(world, rgrp, { "wait 1", "B[EX/invalid]" });
}
END_TEST

START_TEST(wait_for_a_watchdog_counts_from_the_doom_and_not_from_the_absence)
{
	start(_i, PROOF_MACHINE);
	world->watchdog_ms = 20000;
	/* After this outage, the survivors give A 15 s before they doom it. */
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A crash", NULL }, { "B cut", NULL },
	       { "C cut", NULL }, { "wait 3000", NULL }, { "B heal", NULL }, { "C heal", NULL },
	       { "B EX", NULL }, { "wait 34000", NULL }, { "wait 4000", "B[EX/invalid]" });
}
END_TEST

START_TEST(node_that_wakes_after_its_fence_commits_nothing_and_withdraws)
{
	start(_i, PROOF_DISK);
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { _i % 2 ? "A pause" : "A cut", NULL },
	       { "B EX", NULL }, { "wait 3000", "B[EX/invalid]" });
	/* A paused node may first hear, too late, that it was in B's way. */
	world->machines[0].paused = false;
	world_cut_off(world, 0, false);
	world_run(world, 1000);
	world_resource(world, 0, rgrp)->clients[0].events[0] = '\0';
	ck_assert(says(0, "fenced"));
	ck_assert(space_of(0)->left);
	SCRIPT(world, rgrp, { "A kill", NULL }, { "A start", NULL }, { "A mount", NULL },
	       { "wait 1000", NULL });
	ck_assert_int_eq(space_of(0)->refusal, ESTALE);
	ck_assert_uint_eq(world_count_keys(world, "node/member/"), 2);
}
END_TEST

START_TEST(only_an_enforced_fence_cuts_a_mount_off)
{
	static const enum fence_proof proofs[] = { PROOF_TIMER, PROOF_DISK, PROOF_MACHINE };
	enum fence_proof proof = proofs[_i % ARRAY_SIZE(proofs)];
	const struct census *census;
	struct identity victim;

	start(_i, proof);
	victim = world->machines[0].options.self;
	for (unsigned machine = 1; machine < 3; machine++) {
		struct node *node = world->machines[machine].node;

		((struct node_options *)node_session(node)->options)->is_mount = true;
	}
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A crash", NULL }, { "B EX", NULL },
	       { "wait 3000", "B[EX/invalid]" });
	census = &node_session(world->machines[2].node)->census;
	ck_assert_int_eq(census_knows_cut_off(census, &victim), proof != PROOF_TIMER);
	ck_assert_int_eq(census_knows_stopped(census, &victim), proof == PROOF_MACHINE);
}
END_TEST

static void leave_while_a_is_shut_out(uint64_t seed)
{
	start(seed, PROOF_DISK);
	SCRIPT(world, rgrp, { "A cut", NULL }, { "wait 3000", NULL }, { "B unmount", NULL },
	       { "B kill", NULL }, { "B start", NULL }, { "C unmount", NULL },
	       { "wait 20000", NULL });
	ck_assert(world->machines[1].keeps_key && world->machines[2].keeps_key);
}

START_TEST(reservation_stays_until_the_node_it_shuts_out_has_rebooted)
{
	leave_while_a_is_shut_out(_i);
	SCRIPT(world, rgrp, { "A crash", NULL }, { "A heal", NULL }, { "A boot", NULL });
	ck_assert(!world->machines[1].keeps_key && !world->machines[2].keeps_key);
}
END_TEST

START_TEST(confirmed_stop_releases_the_reservation_once_daemon_and_disk_are_back)
{
	leave_while_a_is_shut_out(_i);
	world->refuses_release = true;
	SCRIPT(world, rgrp, { "A crash", NULL }, { "B kill", NULL });
	script_confirm_stop_of_a(world);
	SCRIPT(world, rgrp, { "B start", NULL }, { "wait 20000", NULL });
	world->refuses_release = false;
	SCRIPT(world, rgrp, { "wait 5000", NULL });
	ck_assert(!world->machines[1].keeps_key && !world->machines[2].keeps_key);
}
END_TEST

START_TEST(etcd_that_drops_every_lease_gets_nobody_fenced)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, inode, { "A EX", "A[EX]" }, { "A cut", NULL }, { "B cut", NULL },
	       { "C cut", NULL }, { "wait 120000", NULL }, { "A+ EX", "A+[EX]" }, { "B PR", NULL },
	       { "B heal", NULL }, { "wait 5000", NULL }, { "C heal", NULL }, { "wait 5000", NULL },
	       { "A heal", NULL }, { "wait 1000", "A[bast:PR]" }, { "wait 30000", NULL });
	ck_assert_uint_eq(world_count_keys(world, "node/doomed/"), 0);
}
END_TEST

static void take_steps(unsigned steps)
{
	while (steps-- && world_step(world))
		;
}

START_TEST(first_node_back_after_a_long_outage_still_waits_for_the_others)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, rgrp, { "A cut", NULL }, { "B cut", NULL }, { "C cut", NULL },
	       { "wait 3000", NULL });
	/* B is back just long enough to learn that its lease has gone, for some number of steps. */
	world_cut_off(world, 1, false);
	world_set_time(world, world->now_ms + 100);
	take_steps(2 * _i);
	SCRIPT(world, rgrp, { "B cut", NULL }, { "wait 30000", NULL }, { "B heal", NULL },
	       { "wait 5000", NULL }, { "A heal", NULL }, { "C heal", NULL },
	       { "wait 20000", NULL });
	ck_assert_uint_eq(world_count_keys(world, "node/doomed/"), 0);
}
END_TEST

START_TEST(clone_with_the_same_hardware_id_proves_nothing_about_another_node)
{
	start(_i, PROOF_NONE);
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A pause", NULL }, { "B EX", NULL },
	       { "wait 3000", NULL }, { "C crash", NULL });
	world->machines[2].options.self.machine[0] = world->machines[0].options.self.machine[0];
	SCRIPT(world, rgrp, { "C boot", NULL }, { "wait 30000", NULL });
}
END_TEST

/* The old mount's LEFT is lost, and the next daemon takes the new mount's slot for the old one's.
 */
START_TEST(daemon_that_takes_over_an_unmount_brings_no_lock_back)
{
	struct machine *machine;

	start(_i, PROOF_MACHINE);
	machine = &world->machines[0];
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "B EX", "A[bast:EX]" });
	machine->kernel_deaf = true;
	SCRIPT(world, rgrp, { "A unmount", "B[EX/invalid]" });
	/* Or the new mount gets another slot, and the old one's is taken for lost. */
	if (_i % 2)
		SCRIPT(world, rgrp, { "C unmount", NULL }, { "C mount", NULL });
	SCRIPT(world, rgrp, { "A mount", NULL }, { "A kill", NULL });
	machine->kernel_deaf = false;
	SCRIPT(world, rgrp, { "A start", NULL }, { "A EX", "B[bast:EX]" });
	ck_assert(machine->kernel.spaces->left);
}
END_TEST

/* The first release is in a commit that fails and loses its reply; the second comes meanwhile. */
START_TEST(releases_stay_in_order_after_a_lost_reply)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, mounted, { "A EX", "A[EX]" });
	SCRIPT(world, control, { "A EX", "A[EX]" });
	for (unsigned round = 0; round < 40; round++) {
		struct sim_space *space = space_of(0);

		world->loss_odds = 4;
		world_unmount(world, 2, 0);
		world_mount(world, 2, 0);
		take_steps(sim_below(40));
		client_lock(&world_resource(world, 0, mounted)->clients[0], space, ETLM_NL, 0);
		take_steps(sim_below(40));
		client_lock(&world_resource(world, 0, control)->clients[0], space, ETLM_NL, 0);
		take_steps(200);
		world->loss_odds = 0;
		world_run(world, 1000);
		SCRIPT(world, mounted, { "A EX", "A[NL EX]" });
		SCRIPT(world, control, { "A EX", "A[NL EX]" });
	}
}
END_TEST

START_TEST(daemon_that_stays_away_gets_its_node_fenced)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A kill", NULL }, { "B EX", NULL },
	       { "wait 29000", NULL }, { "wait 5000", "B[EX/invalid]" });
}
END_TEST

START_TEST(second_machine_of_one_name_is_refused)
{
	struct machine *twin;

	start(_i, PROOF_MACHINE);
	twin = &world->machines[2];
	SCRIPT(world, journal(2), { "C NL", "C[NL]" }, { "C unmount", NULL }, { "C crash", NULL });
	twin->options.self.node = world->machines[0].options.self.node;
	SCRIPT(world, rgrp, { "C boot", NULL }, { "C mount", NULL }, { "wait 7000", NULL });
	ck_assert_int_eq(space_of(2)->refusal, EADDRINUSE);

	/* Nor does it slip in while etcd has dropped the first one's lease. */
	SCRIPT(world, rgrp, { "A cut", NULL }, { "B cut", NULL }, { "wait 10000", NULL },
	       { "A heal", NULL }, { "B heal", NULL }, { "wait 30000", NULL }, { "A EX", "A[EX]" });
	ck_assert(!node_status(twin->node).registered);
}
END_TEST

struct backup {
	struct arena *arena;
	struct etcd_kv *kvs;
	size_t count;
};

static struct backup backup_take(void)
{
	struct backup backup = { .arena = arena_new() };
	const struct etcd_kv *kvs;

	backup.count = memory_etcd_peek(world->etcd, etcd_prefix(backup.arena, CLUSTER), &kvs);
	backup.kvs = arena_alloc(backup.arena, backup.count * sizeof(*kvs));
	for (size_t i = 0; i < backup.count; i++) {
		backup.kvs[i].key = arena_printf(backup.arena, "%s", kvs[i].key);
		backup.kvs[i].value = arena_printf(backup.arena, "%s", kvs[i].value);
	}
	return backup;
}

/* Only keys that have changed are written, so that all other revisions stay. */
static void backup_restore(struct backup *backup)
{
	struct backup now = backup_take();

	for (size_t i = 0, old = 0; i < now.count; i++) {
		while (old < backup->count && strcmp(backup->kvs[old].key, now.kvs[i].key) < 0)
			old++;
		if (old == backup->count || strcmp(backup->kvs[old].key, now.kvs[i].key) != 0)
			memory_etcd_poke(world->etcd, now.kvs[i].key, NULL);
		else if (strcmp(backup->kvs[old].value, now.kvs[i].value) != 0)
			memory_etcd_poke(world->etcd, now.kvs[i].key, backup->kvs[old].value);
	}
	arena_free(now.arena);
	arena_free(backup->arena);
}

/* B has made no commit since the backup, so its own guard finds nothing wrong. */
START_TEST(restored_etcd_grants_nothing_even_to_an_idle_node)
{
	struct backup backup;

	start(_i, PROOF_MACHINE);
	backup = backup_take();
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A cut", NULL }, { "B cut", NULL },
	       { "C cut", NULL });
	if (_i % 2)
		SCRIPT(world, rgrp, { "A kill", NULL }, { "A start", NULL });
	world->tampered = true;
	backup_restore(&backup);
	SCRIPT(world, rgrp, { "B heal", NULL }, { "C heal", NULL }, { "B EX", NULL },
	       { "wait 500", NULL }, { "A heal", NULL }, { "wait 60000", NULL });
	ck_assert(says(0, "locking has stopped"));
	ck_assert(says(1, "locking has stopped"));
	ck_assert_uint_eq(world_count_keys(world, "halted"), 1);
	ck_assert_uint_eq(world->fences, 0);
}
END_TEST

START_TEST(withdrawing_node_keeps_what_it_wrote_until_it_is_fenced)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, live, { "A NL", "A[NL]" }, { "B PR", "B[PR]" }, { "C PR", "C[PR]" });
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "B EX", "A[bast:EX]" });
	SCRIPT(world, journal(0), { "A NL", "A[NL]" });
	SCRIPT(world, live, { "A ask EX", "A[EAGAIN] B[bast:EX] C[bast:EX]" });
	SCRIPT(world, rgrp, { "A NL", "A[NL]" }, { "A unlock", "A[unlocked]" },
	       { "wait 5000", NULL });
	world_resource(world, 0, rgrp)->lvb_doubtful = true;
	SCRIPT(world, rgrp, { "A unmount", "B[EX/invalid]" });
	ck_assert_uint_eq(world->fences, 1);
	ck_assert_uint_eq(space_of(1)->failed[0], ETLM_BIT(0));
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
}
END_TEST

START_TEST(fenced_node_is_granted_only_what_ends_its_withdraw)
{
	const struct etlm_head fenced = { ETLM_FENCED, 1 };

	start(_i, PROOF_DISK);
	SCRIPT(world, live, { "B PR", "B[PR]" });
	SCRIPT(world, inode, { "A PR", "A[PR]" }, { "A kill", NULL }, { "A EX", NULL });
	world->tampered = true;
	world_fail_clients(world, 0, 0);
	sim_kernel_receive(&world->machines[0].kernel, &fenced, sizeof(fenced));
	SCRIPT(world, inode, { "A+ PR", NULL });
	SCRIPT(world, live, { "A ask EX", "A[EX]" });
}
END_TEST

START_TEST(unmounting_node_hands_over_its_last_locks_and_is_no_failure)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "B EX", "A[bast:EX]" });
	SCRIPT(world, journal(0), { "A NL", "A[NL]" });
	SCRIPT(world, rgrp, { "A write X", NULL }, { "A NL", "A[NL]" },
	       { "A unlock", "A[unlocked]" }, { "A unmount", "B[EX]" }, { "B reads X", NULL });
	ck_assert_uint_eq(space_of(1)->failed[0], 0);
}
END_TEST

START_TEST(try_for_a_journal_in_replay_is_answered_after_it)
{
	start(_i, PROOF_MACHINE);
	SCRIPT(world, journal(1), { "C try EX", "C[EAGAIN]" });
	SCRIPT(world, journal(0), { "A crash", NULL }, { "wait 3000", NULL },
	       { "B try EX", "B[EX]" }, { "C try EX", NULL }, { "wait 500", NULL },
	       { "B NL", "B[NL] C[EX]" }, { "B try EX", NULL }, { "wait 4000", "B[EAGAIN]" });
}
END_TEST

START_TEST(purge_takes_more_keys_than_a_page_or_a_commit)
{
	char key[96];

	start(_i, PROOF_MACHINE);
	world->tampered = true;
	for (unsigned number = 0; number < 4500; number++) {
		snprintf(key, sizeof(key), CLUSTER "ls/one/hold/rgrp/%016x/EX/%c", number,
			 number % 9 ? 'A' : 'C');
		memory_etcd_poke(world->etcd, key, "request=1");
	}
	SCRIPT(world, rgrp, { "A crash", NULL }, { "wait 3000", NULL });
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
	ck_assert_uint_eq(world_count_keys(world, "ls/one/hold/rgrp/"), 500);
	ck_assert_uint_eq(world_count_keys(world, "ls/one/lvb/rgrp/"), 4000);
}
END_TEST

START_TEST(recovery_survives_an_interruption_at_any_step)
{
	interruption_run(_i);
}
END_TEST

Suite *test_suite(void)
{
	const TTest *const interleaved[] = {
		waiter_is_granted_once_the_dead_holder_is_fenced_and_reported,
		dead_writer_leaves_the_control_block_invalid_with_its_bytes,
		slot_without_a_journal_is_not_reported_as_failed,
		reboot_is_its_own_proof_and_comes_before_the_rejoin,
		reboot_without_a_hardware_id_proves_nothing,
		one_node_that_returns_after_a_total_crash_is_first_mounter,
		two_nodes_lost_together_are_both_reported,
		one_death_is_one_fence_on_two_volumes,
		failing_fence_is_shown_and_holds_up_only_the_victims_locks,
		wait_for_a_watchdog_counts_from_the_doom_and_not_from_the_absence,
		node_that_wakes_after_its_fence_commits_nothing_and_withdraws,
		only_an_enforced_fence_cuts_a_mount_off,
		reservation_stays_until_the_node_it_shuts_out_has_rebooted,
		confirmed_stop_releases_the_reservation_once_daemon_and_disk_are_back,
		etcd_that_drops_every_lease_gets_nobody_fenced,
		first_node_back_after_a_long_outage_still_waits_for_the_others,
		clone_with_the_same_hardware_id_proves_nothing_about_another_node,
		daemon_that_takes_over_an_unmount_brings_no_lock_back,
		releases_stay_in_order_after_a_lost_reply,
		daemon_that_stays_away_gets_its_node_fenced,
		second_machine_of_one_name_is_refused,
		restored_etcd_grants_nothing_even_to_an_idle_node,
		withdrawing_node_keeps_what_it_wrote_until_it_is_fenced,
		fenced_node_is_granted_only_what_ends_its_withdraw,
		unmounting_node_hands_over_its_last_locks_and_is_no_failure,
		try_for_a_journal_in_replay_is_answered_after_it,
	};
	Suite *suite = suite_create("recovery");
	TCase *tests = tcase_create("recovery");

	tcase_set_timeout(tests, 300);
	tcase_add_checked_fixture(tests, NULL, finish);
	for (size_t i = 0; i < ARRAY_SIZE(interleaved); i++)
		tcase_add_loop_test(tests, interleaved[i], 0, INTERLEAVINGS);
	tcase_add_test(tests, purge_takes_more_keys_than_a_page_or_a_commit);
	tcase_add_loop_test(tests, recovery_survives_an_interruption_at_any_step, 0, INTERRUPTIONS);
	suite_add_tcase(suite, tests);
	return suite;
}
