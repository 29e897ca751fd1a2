// SPDX-License-Identifier: Apache-2.0
/* When the watchdog is armed and fed, and how long peers wait for it. */
#include "base/clock.h"
#include "fence/dog.h"
#include "fence/rig.h"

#define SETTINGS "[fence]\nmethods = watchdog\n[watchdog]\noutage = 60s\n"
#define LIMIT_MS 60000
/* Long enough for three feedings. */
#define QUIET_MS 800

static void vouch_for_ms(uint64_t left_ms)
{
	a->fencer->vouch(a->fencer, clock_now_ms() + left_ms - LIMIT_MS);
}

static void boot_armed(void)
{
	boot(a, SETTINGS);
	vouch_for_ms(LIMIT_MS);
	ck_assert(!dog.armed);
	expect_success(enrol(a));
	ck_assert(dog.armed);
}

static void await_feeding(void)
{
	unsigned before = dog.feedings;

	AWAIT(dog.feedings > before + 2);
}

static void expect_no_feeding(void)
{
	unsigned before = dog.feedings;

	uv_sleep(QUIET_MS);
	ck_assert_uint_eq(dog.feedings, before);
}

START_TEST(unlisted_watchdog_is_left_alone)
{
	boot(a, "");
	expect_success(enrol(a));
	ck_assert(!a->fencer->vouch && !dog.armed);
	ck_assert_uint_eq(a->handle.watchdog_ms, 0);
}
END_TEST

START_TEST(handle_counts_the_devices_own_timeout)
{
	boot_armed();
	ck_assert_uint_eq(a->handle.watchdog_ms, (LIMIT_MS + 3 * DOG_TIMEOUT_S * 1000) * 11 / 10);
}
END_TEST

START_TEST(next_daemon_feeds_only_while_vouched_for)
{
	boot_armed();
	stop_daemon(a);
	ck_assert(dog.armed);
	start_daemon(a);
	vouch_for_ms(0);
	expect_no_feeding();
	vouch_for_ms(LIMIT_MS);
	await_feeding();
}
END_TEST

/* Peers go by the figure in the slot, which is from the mount. */
START_TEST(new_settings_do_not_stretch_the_time_of_a_mounted_node)
{
	uint32_t published_ms;

	boot_armed();
	published_ms = a->handle.watchdog_ms;
	stop_daemon(a);
	a->config.fence.watchdog.outage_s *= 2;
	start_daemon(a);
	vouch_for_ms(0);
	expect_no_feeding();
	vouch_for_ms(LIMIT_MS);
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_ENROL, .resumed = true }));
	ck_assert_uint_eq(a->handle.watchdog_ms, published_ms);
}
END_TEST

START_TEST(feeding_stops_when_the_vouch_grows_old)
{
	boot_armed();
	stop_daemon(a);
	start_daemon(a);
	vouch_for_ms(QUIET_MS);
	uv_sleep(QUIET_MS);
	/* This job has to wait for a feeding that is under way. */
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_RETIRE, .volume = "w" }));
	expect_no_feeding();
	ck_assert(dog.armed);
}
END_TEST

START_TEST(last_volume_disarms_even_after_a_restart)
{
	boot_armed();
	mount_on(a, "w", "sda00");
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_ENROL, .volume = "w" }));
	stop_daemon(a);
	start_daemon(a);
	expect_success(retire(a));
	ck_assert(dog.armed);
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_RETIRE, .volume = "w" }));
	ck_assert(!dog.armed);
}
END_TEST

START_TEST(default_rides_out_two_minutes_without_etcd)
{
	boot(a, "[fence]\nmethods = watchdog\n");
	a->fencer->vouch(a->fencer, clock_now_ms() - 120000);
	expect_success(enrol(a));
	await_feeding();
	ck_assert_uint_gt(a->handle.watchdog_ms, 120000 + 3 * DOG_TIMEOUT_S * 1000);
}
END_TEST

START_TEST(peer_waits_out_the_victims_time)
{
	struct fence_job job = { .kind = FENCE_CUT_OFF,
				 .handle.watchdog_ms = 300,
				 .doomed_for_ms = 299 };

	boot(a, SETTINGS);
	expect_failure(run_job(a, job), "reset in 1 ms");
	job.doomed_for_ms++;
	expect_proof(run_job(a, job), PROOF_MACHINE);
}
END_TEST

START_TEST(doomed_node_never_disarms)
{
	boot_armed();
	unmount(a, "v");
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_RETIRE, .doomed = true }));
	ck_assert(dog.armed);
	stop_daemon(a);
	start_daemon(a);
	expect_success(retire(a));
	expect_no_feeding();
	stop_daemon(a);
	ck_assert(dog.armed);
}
END_TEST

START_TEST(withdrawn_node_stays_armed_though_it_never_retires)
{
	boot_armed();
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_WITHDRAW }));
	unmount(a, "v");
	stop_daemon(a);
	ck_assert(dog.armed);
}
END_TEST

START_TEST(doom_does_not_arm_an_unused_watchdog)
{
	boot(a, SETTINGS);
	expect_success(run_job(a, (struct fence_job){ .kind = FENCE_RETIRE, .doomed = true }));
	vouch_for_ms(LIMIT_MS);
	expect_no_feeding();
	ck_assert(!dog.armed);
}
END_TEST

TCase *watchdog_cases(void)
{
	TCase *tcase = rig_case("watchdog");

	tcase_add_test(tcase, unlisted_watchdog_is_left_alone);
	tcase_add_test(tcase, handle_counts_the_devices_own_timeout);
	tcase_add_test(tcase, next_daemon_feeds_only_while_vouched_for);
	tcase_add_test(tcase, new_settings_do_not_stretch_the_time_of_a_mounted_node);
	tcase_add_test(tcase, feeding_stops_when_the_vouch_grows_old);
	tcase_add_test(tcase, last_volume_disarms_even_after_a_restart);
	tcase_add_test(tcase, default_rides_out_two_minutes_without_etcd);
	tcase_add_test(tcase, peer_waits_out_the_victims_time);
	tcase_add_test(tcase, doomed_node_never_disarms);
	tcase_add_test(tcase, withdrawn_node_stays_armed_though_it_never_retires);
	tcase_add_test(tcase, doom_does_not_arm_an_unused_watchdog);
	return tcase;
}
