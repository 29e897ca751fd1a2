// SPDX-License-Identifier: Apache-2.0
/* Fencing between processes that have a volume mounted themselves, and the timer. */
#include <errno.h>
#include <stdlib.h>

#include "fence/rig.h"
#include "fence/target.h"

#define TIMER_MS 10000

static char devices[2][PATH_MAX];

/* GFS2 has nothing in sysfs then. */
static void start_process(struct machine *machine)
{
	char *device = devices[machine == b];

	ck_assert(realpath(PATH("%s/fs/gfs2/c:v/device", machine->root), device));
	unmount(machine, "v");
	machine->host.own_device = device;
	machine->host.timer_ms = TIMER_MS;
	boot(machine, "[reservation]\nretries = 0\n");
	expect_success(enrol(machine));
}

static struct fence_job cut_off_b_after(uint64_t doomed_for_ms)
{
	return run_job(a, (struct fence_job){ .kind = FENCE_CUT_OFF,
					      .doomed_for_ms = doomed_for_ms,
					      .victim = b->self,
					      .handle = b->handle });
}

START_TEST(reservation_comes_before_the_timer)
{
	start_process(a);
	start_process(b);
	expect_success(run_job(b, (struct fence_job){ .kind = FENCE_RELEASE }));
	ck_assert(target_lets_write("sdb00"));
	expect_proof(cut_off_b_after(TIMER_MS), PROOF_DISK);
	ck_assert(target_lets_write("sda00") && !target_lets_write("sdb00"));
	expect_success(retire(a));
	ck_assert_uint_eq(target[0].keys[0][0], 0);
}
END_TEST

START_TEST(timer_is_waited_out_where_no_way_works)
{
	target[0].unsupported = true;
	start_process(a);
	start_process(b);
	expect_failure(cut_off_b_after(TIMER_MS - 1), "fence itself in 1 ms");
	expect_proof(cut_off_b_after(TIMER_MS), PROOF_TIMER);
}
END_TEST

START_TEST(timer_is_doubled_for_a_victim_that_had_its_lease)
{
	struct fence_job job = { .kind = FENCE_CUT_OFF,
				 .had_lease = true,
				 .doomed_for_ms = 2 * TIMER_MS - 1 };

	target[0].unsupported = true;
	start_process(a);
	start_process(b);
	job.victim = b->self;
	job.handle = b->handle;
	expect_failure(run_job(a, job), "fence itself in 1 ms");
	job.doomed_for_ms++;
	expect_proof(run_job(a, job), PROOF_TIMER);
}
END_TEST

START_TEST(timer_follows_a_way_that_fails)
{
	start_process(a);
	start_process(b);
	target[0].down[0][0] = true;
	expect_failure(cut_off_b_after(0), "reservation");
	expect_proof(cut_off_b_after(TIMER_MS), PROOF_TIMER);
}
END_TEST

START_TEST(fenced_process_goes_by_no_timer)
{
	start_process(a);
	start_process(b);
	expect_proof(cut_off(b, a), PROOF_DISK);
	ck_assert_int_eq(cut_off_b_after(TIMER_MS).error, EKEYREVOKED);
}
END_TEST

TCase *process_cases(void)
{
	TCase *tcase = rig_case("process");

	tcase_add_test(tcase, reservation_comes_before_the_timer);
	tcase_add_test(tcase, timer_is_waited_out_where_no_way_works);
	tcase_add_test(tcase, timer_is_doubled_for_a_victim_that_had_its_lease);
	tcase_add_test(tcase, timer_follows_a_way_that_fails);
	tcase_add_test(tcase, fenced_process_goes_by_no_timer);
	return tcase;
}
