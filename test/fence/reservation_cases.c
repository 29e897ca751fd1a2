// SPDX-License-Identifier: Apache-2.0
/* Who can write the model's disks after each job. */
#include <unistd.h>

#include "base/clock.h"
#include "fence/rig.h"
#include "fence/target.h"

#define FOREIGN_KEY 0x1234

static void enrol_both(void)
{
	boot(a, "");
	boot(b, "");
	expect_success(enrol(a));
	expect_success(enrol(b));
}

static struct fence_limits *limits_of(struct machine *machine)
{
	return &machine->config.fence.limits[FENCE_BY_RESERVATION];
}

static void mount_on_multipath(struct machine *machine)
{
	stack(machine, "dm-0", "sd?00");
	stack(machine, "dm-0", "sd?01");
	put_file(PATH("%s/block/dm-0/dm/uuid", machine->root), "mpath-3600\n");
	stack(machine, "dm-1", "dm-0");
	mount_on(machine, "v", "dm-1");
}

START_TEST(victim_cannot_write_or_register_until_it_reboots)
{
	enrol_both();
	ck_assert(target_lets_write("sdb00"));
	expect_proof(cut_off(a, b), PROOF_DISK);
	expect_proof(cut_off(a, b), PROOF_DISK);
	expect_failure(enrol(b), "fenced off sdb00 and must reboot");
	expect_failure(resume(b), "must reboot");
	expect_failure(cut_off(b, a), "must reboot");
	expect_success(retire(b));
	expect_failure(enrol(b), "must reboot");
	ck_assert(target_lets_write("sda00") && !target_lets_write("sdb00"));

	boot(b, "");
	expect_success(enrol(b));
	ck_assert(target_lets_write("sdb00"));
}
END_TEST

START_TEST(lost_notes_do_not_undo_a_fence)
{
	enrol_both();
	expect_proof(cut_off(a, b), PROOF_DISK);
	b->boots--;
	boot(b, "");
	expect_failure(resume(b), "must reboot");
	ck_assert(!target_lets_write("sdb00"));
}
END_TEST

START_TEST(disk_is_recognised_under_a_new_name)
{
	put_file(PATH("%s/block/sdb00/device/wwid", b->root), "t10.LIO a/b\n");
	put_file(PATH("%s/block/sdb01/device/wwid", b->root), "t10.LIO a/b\n");
	enrol_both();
	expect_proof(cut_off(a, b), PROOF_DISK);
	mount_on(b, "v", "sdb01");
	expect_failure(enrol(b), "must reboot");
}
END_TEST

START_TEST(success_without_effect_is_no_proof)
{
	enrol_both();
	target[0].ignores_preemption = true;
	expect_failure(cut_off(a, b), "sda00 keeps key");
}
END_TEST

START_TEST(cut_off_restores_a_released_reservation)
{
	enrol_both();
	target[0].reservation = RESERVED_FOR_NOBODY;
	expect_proof(cut_off(a, b), PROOF_DISK);
	ck_assert(!target_lets_write("sdb00"));
}
END_TEST

START_TEST(only_a_peers_key_is_preempted)
{
	enrol_both();
	target[0].keys[2][0] = b->handle.key = FOREIGN_KEY;
	target[0].changes = 0;
	expect_failure(cut_off(a, b), "not a peer's");
	expect_failure(cut_off(a, a), "not a peer's");
	ck_assert_uint_eq(target[0].changes, 0);
}
END_TEST

START_TEST(foreign_state_refuses_the_mount_untouched)
{
	boot(a, "[fence]\nmethods = agent reservation\n[agent]\nprogram = /bin/true\n");
	stack(a, "dm-0", "sda00");
	stack(a, "dm-0", "sda10");
	mount_on(a, "v", "dm-0");
	target[1].keys[2][0] = FOREIGN_KEY;
	expect_failure(enrol(a), "sda10 has key 0x1234, which is not this cluster's");
	target[1] = (struct target_disk){ .reservation = RESERVED_OTHERWISE };
	expect_failure(enrol(a), "somebody else's reservation");
	expect_success(retire(a));
	ck_assert_uint_eq(target[0].changes + target[1].changes, 0);
}
END_TEST

START_TEST(disk_without_reservations_needs_another_way)
{
	target[0].unsupported = true;
	boot(a, "");
	expect_failure(
		enrol(a),
		"no way to fence (reservation: sda00 has no persistent reservations); use a disk");
	boot(a, "[fence]\nmethods = reservation agent\n[agent]\nprogram = /bin/true\n");
	expect_success(enrol(a));
	ck_assert_uint_eq(a->handle.key, 0);
	ck_assert_str_eq(a->handle.plug, "a");
}
END_TEST

START_TEST(last_node_to_leave_frees_the_disk)
{
	enrol_both();
	unmount(a, "v");
	expect_success(retire(a));
	ck_assert(!target_lets_write("sda00"));
	expect_success(retire(b));
	ck_assert_int_eq(target[0].reservation, RESERVED_FOR_NOBODY);
	expect_success(enrol(b));
	ck_assert_int_eq(target[0].reservation, RESERVED_FOR_REGISTRANTS);
}
END_TEST

static void leave_but_keep_the_key(struct machine *machine)
{
	unmount(machine, "v");
	expect_success(run_job(
		machine, (struct fence_job){ .kind = FENCE_RETIRE, .keep_reservation = true }));
}

static struct fence_job release(struct machine *machine)
{
	return run_job(machine, (struct fence_job){ .kind = FENCE_RELEASE });
}

START_TEST(kept_reservation_shuts_the_victim_out_until_it_is_released)
{
	enrol_both();
	expect_proof(cut_off(a, b), PROOF_DISK);
	leave_but_keep_the_key(a);
	ck_assert(!target_lets_write("sdb00"));
	stop_daemon(a);
	start_daemon(a);
	expect_success(release(a));
	ck_assert_int_eq(target[0].reservation, RESERVED_FOR_NOBODY);
	mount_on(a, "v", "sda00");
	expect_success(enrol(a));
}
END_TEST

START_TEST(release_spares_a_key_that_is_in_use_again)
{
	enrol_both();
	leave_but_keep_the_key(a);
	mount_on(a, "v", "sda00");
	expect_success(enrol(a));
	expect_success(release(a));
	ck_assert(target_lets_write("sda00"));
	expect_success(retire(a));
	ck_assert(!target_lets_write("sda00"));
}
END_TEST

START_TEST(release_follows_the_disk_and_not_its_old_name)
{
	put_file(PATH("%s/block/sda00/device/wwid", a->root), "naa.1\n");
	enrol_both();
	leave_but_keep_the_key(a);
	put_file(PATH("%s/block/sda00/device/wwid", a->root), "naa.12\n");
	expect_failure(release(a), "no path leads to disk-naa-1");
	put_file(PATH("%s/block/sda01/device/wwid", a->root), "naa.1\n");
	target[0].keys[0][1] = a->handle.key;
	expect_failure(release(a), "keeps this node's key");
	ck_assert(target_lets_write("sda00") && !target_lets_write("sda01"));
}
END_TEST

START_TEST(key_on_a_path_that_was_down_is_released_later)
{
	mount_on_multipath(a);
	boot(a, "");
	expect_success(enrol(a));
	target[0].down[0][1] = true;
	expect_failure(retire(a), "keeps this node's key");
	target[0].down[0][1] = false;
	expect_success(release(a));
	ck_assert_int_eq(target[0].reservation, RESERVED_FOR_NOBODY);
}
END_TEST

static void enrol_both_with_one_path_of_two(void)
{
	mount_on_multipath(a);
	ck_assert_int_eq(unlink(PATH("%s/block/dm-0/slaves/sda01", a->root)), 0);
	enrol_both();
}

START_TEST(path_added_while_the_key_is_kept_is_registered)
{
	enrol_both_with_one_path_of_two();
	leave_but_keep_the_key(a);
	mount_on_multipath(a);
	target[0].down[0][1] = true;
	expect_failure(enrol(a), "cannot register on sda01");
	ck_assert(target_lets_write("sda00"));
	target[0].down[0][1] = false;
	expect_success(enrol(a));
	ck_assert(target_lets_write("sda01"));
}
END_TEST

START_TEST(registration_in_use_is_never_renewed)
{
	enrol_both_with_one_path_of_two();
	mount_on(a, "w", "dm-1");
	target[0].changes = 0;
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_ENROL, .volume = "w" }));
	ck_assert_uint_eq(target[0].changes, 0);
}
END_TEST

START_TEST(volumes_on_one_disk_share_a_registration)
{
	put_file(PATH("%s/block/sda00/sda00p1/partition", a->root), "1\n");
	stack(a, "dm-0", "sda00/sda00p1");
	mount_on(a, "w", "dm-0");
	enrol_both();
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_ENROL, .volume = "w" }));
	expect_success(retire(a));
	ck_assert(target_lets_write("sda00"));
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_RETIRE, .volume = "w" }));
	ck_assert(!target_lets_write("sda00"));
}
END_TEST

static void enrol_both_on_two_disks(void)
{
	for (struct machine *machine = a; machine <= b; machine++) {
		stack(machine, "dm-0", "sd?00");
		stack(machine, "dm-0", "sd?10");
		mount_on(machine, "v", "dm-0");
	}
	enrol_both();
}

START_TEST(disk_that_may_be_draining_does_not_hold_up_the_next)
{
	enrol_both_on_two_disks();
	target[0].keys[1][0] = 0;
	expect_failure(cut_off(a, b), "writes may be under way");
	ck_assert(!target_lets_write("sdb10"));
}
END_TEST

START_TEST(every_disk_must_confirm)
{
	enrol_both_on_two_disks();
	target[1].down[0][0] = true;
	expect_failure(cut_off(a, b), "cannot read the keys on sda10");
	target[1].down[0][0] = false;
	expect_proof(cut_off(a, b), PROOF_DISK);
	ck_assert(!target_lets_write("sdb00") && !target_lets_write("sdb10"));
}
END_TEST

START_TEST(all_paths_register_and_any_one_fences)
{
	mount_on_multipath(a);
	mount_on_multipath(b);
	enrol_both();
	ck_assert(target_lets_write("sdb00") && target_lets_write("sdb01"));
	target[0].down[0][0] = true;
	expect_proof(cut_off(a, b), PROOF_DISK);
	ck_assert(!target_lets_write("sdb00") && !target_lets_write("sdb01"));
	target[0].down[0][0] = false;
	expect_success(retire(a));
	ck_assert_int_eq(target[0].reservation, RESERVED_FOR_NOBODY);
}
END_TEST

START_TEST(dead_path_refuses_the_mount_and_leaves_no_key)
{
	mount_on_multipath(a);
	boot(a, "");
	target[0].down[0][1] = true;
	expect_failure(enrol(a), "cannot register on sda01");
	expect_success(retire(a));
	ck_assert_uint_eq(target[0].keys[0][0], 0);
	target[0].down[0][1] = false;
	expect_success(enrol(a));
}
END_TEST

START_TEST(new_boot_clears_its_own_older_key)
{
	enrol_both();
	mount_on(a, "v", "sda01");
	boot(a, "");
	expect_success(enrol(a));
	ck_assert(!target_lets_write("sda00") && target_lets_write("sda01"));
	ck_assert(target_lets_write("sdb00"));
}
END_TEST

START_TEST(new_boot_registers_every_path_though_its_old_key_is_listed)
{
	mount_on_multipath(a);
	enrol_both();
	/* The old boot's logins are gone, and their key is still there. */
	for (int path = 0; path < TARGET_PATHS; path++) {
		target[0].keys[2][path] = target[0].keys[0][path];
		target[0].keys[0][path] = 0;
	}
	boot(a, "");
	expect_success(enrol(a));
	for (int path = 0; path < TARGET_PATHS; path++) {
		ck_assert_uint_eq(target[0].keys[0][path], a->handle.key);
		ck_assert_uint_eq(target[0].keys[2][path], 0);
	}
}
END_TEST

/* The new boot's key has replaced the one that kept the reservation. */
START_TEST(refused_mount_does_not_let_a_fenced_node_back)
{
	enrol_both();
	expect_proof(cut_off(a, b), PROOF_DISK);
	mount_on_multipath(a);
	target[0].down[0][1] = true;
	boot(a, "");
	expect_failure(enrol(a), "cannot register on sda01");
	leave_but_keep_the_key(a);
	ck_assert(!target_lets_write("sdb00"));
}
END_TEST

/* As when the retirement runs out of time behind a call that hangs. */
START_TEST(key_that_was_never_retired_is_released)
{
	enrol_both();
	unmount(a, "v");
	expect_success(release(a));
	ck_assert(!target_lets_write("sda00"));
}
END_TEST

START_TEST(resuming_changes_nothing_even_if_the_disk_is_away)
{
	enrol_both();
	target[0].changes = 0;
	expect_success(resume(a));
	target[0].down[0][0] = true;
	expect_success(resume(a));
	ck_assert_uint_eq(a->handle.key, target[0].keys[0][0]);
	ck_assert_uint_eq(target[0].changes, 0);
}
END_TEST

START_TEST(stopped_machine_only_loses_its_key)
{
	struct fence_job job = { .kind = FENCE_CUT_OFF, .proof = PROOF_MACHINE };

	enrol_both();
	job.handle = b->handle;
	target[0].down[0][0] = true;
	expect_proof(run_job(a, job), PROOF_MACHINE);
	target[0].down[0][0] = false;
	expect_proof(run_job(a, job), PROOF_MACHINE);
	ck_assert(!target_lets_write("sdb00"));
}
END_TEST

START_TEST(hung_disk_gives_way_to_the_next_method)
{
	boot(b, "");
	expect_success(enrol(b));
	b->handle.plug[0] = 'b';
	boot(a, "[fence]\nmethods = reservation agent\n[reservation]\ntimeout = "
		"100ms\n[agent]\nprogram = /bin/true\n");
	target_hang();
	expect_proof(cut_off(a, b), PROOF_MACHINE);
}
END_TEST

START_TEST(missing_key_is_no_proof_while_the_disk_drains)
{
	enrol_both();
	limits_of(a)->timeout_ms = 200;
	target[0].slow_to_drain = true;
	expect_failure(try_cut_off(a, b, 0), "no answer");
	AWAIT(target[0].draining);
	expect_failure(try_cut_off(a, b, 1), "no answer");
	limits_of(a)->timeout_ms = 10000;
	target[0].slow_to_drain = false;
	expect_proof(try_cut_off(a, b, 2), PROOF_DISK);
}
END_TEST

START_TEST(key_that_another_node_removed_is_no_proof_at_once)
{
	enrol_both();
	target[0].keys[1][0] = 0;
	expect_failure(cut_off(a, b), "writes may be under way");
}
END_TEST

START_TEST(missing_key_is_proof_after_the_time_to_drain)
{
	uint64_t started_ms = clock_now_ms();

	boot(a, "[reservation]\ndrain = 300ms\n");
	boot(b, "");
	expect_success(enrol(a));
	expect_success(enrol(b));
	target[0].keys[1][0] = 0;
	AWAIT(cut_off(a, b).proof == PROOF_DISK);
	ck_assert_uint_ge(clock_now_ms() - started_ms, 300);
}
END_TEST

START_TEST(preemption_whose_answer_is_lost_is_no_proof_at_once)
{
	enrol_both();
	target[0].loses_answers = true;
	expect_failure(cut_off(a, b), "writes may be under way");
	ck_assert(!target_lets_write("sdb00"));
}
END_TEST

START_TEST(answered_preemption_counts_for_the_next_daemon)
{
	enrol_both();
	expect_proof(cut_off(a, b), PROOF_DISK);
	expect_success(resume(a));
	expect_proof(cut_off(a, b), PROOF_DISK);
}
END_TEST

START_TEST(next_try_avoids_a_path_that_hangs)
{
	mount_on_multipath(a);
	enrol_both();
	target[0].hangs[0][0] = true;
	limits_of(a)->timeout_ms = 100;
	expect_failure(try_cut_off(a, b, 0), "no answer");
	limits_of(a)->timeout_ms = 10000;
	expect_proof(try_cut_off(a, b, 1), PROOF_DISK);
}
END_TEST

START_TEST(command_times_out_before_its_try)
{
	enrol_both();
	expect_proof(cut_off(a, b), PROOF_DISK);
	ck_assert_uint_gt(target[0].timeout_ms, 0);
	ck_assert_uint_lt(target[0].timeout_ms, limits_of(a)->timeout_ms);
}
END_TEST

TCase *reservation_cases(void)
{
	TCase *tcase = rig_case("reservation");

	tcase_add_test(tcase, victim_cannot_write_or_register_until_it_reboots);
	tcase_add_test(tcase, lost_notes_do_not_undo_a_fence);
	tcase_add_test(tcase, disk_is_recognised_under_a_new_name);
	tcase_add_test(tcase, success_without_effect_is_no_proof);
	tcase_add_test(tcase, cut_off_restores_a_released_reservation);
	tcase_add_test(tcase, only_a_peers_key_is_preempted);
	tcase_add_test(tcase, foreign_state_refuses_the_mount_untouched);
	tcase_add_test(tcase, disk_without_reservations_needs_another_way);
	tcase_add_test(tcase, last_node_to_leave_frees_the_disk);
	tcase_add_test(tcase, kept_reservation_shuts_the_victim_out_until_it_is_released);
	tcase_add_test(tcase, release_spares_a_key_that_is_in_use_again);
	tcase_add_test(tcase, release_follows_the_disk_and_not_its_old_name);
	tcase_add_test(tcase, key_on_a_path_that_was_down_is_released_later);
	tcase_add_test(tcase, path_added_while_the_key_is_kept_is_registered);
	tcase_add_test(tcase, registration_in_use_is_never_renewed);
	tcase_add_test(tcase, volumes_on_one_disk_share_a_registration);
	tcase_add_test(tcase, disk_that_may_be_draining_does_not_hold_up_the_next);
	tcase_add_test(tcase, every_disk_must_confirm);
	tcase_add_test(tcase, all_paths_register_and_any_one_fences);
	tcase_add_test(tcase, dead_path_refuses_the_mount_and_leaves_no_key);
	tcase_add_test(tcase, new_boot_clears_its_own_older_key);
	tcase_add_test(tcase, new_boot_registers_every_path_though_its_old_key_is_listed);
	tcase_add_test(tcase, refused_mount_does_not_let_a_fenced_node_back);
	tcase_add_test(tcase, key_that_was_never_retired_is_released);
	tcase_add_test(tcase, resuming_changes_nothing_even_if_the_disk_is_away);
	tcase_add_test(tcase, stopped_machine_only_loses_its_key);
	tcase_add_test(tcase, hung_disk_gives_way_to_the_next_method);
	tcase_add_test(tcase, missing_key_is_no_proof_while_the_disk_drains);
	tcase_add_test(tcase, key_that_another_node_removed_is_no_proof_at_once);
	tcase_add_test(tcase, missing_key_is_proof_after_the_time_to_drain);
	tcase_add_test(tcase, preemption_whose_answer_is_lost_is_no_proof_at_once);
	tcase_add_test(tcase, answered_preemption_counts_for_the_next_daemon);
	tcase_add_test(tcase, next_try_avoids_a_path_that_hangs);
	tcase_add_test(tcase, command_times_out_before_its_try);
	return tcase;
}
