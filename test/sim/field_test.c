// SPDX-License-Identifier: Apache-2.0
/* Situations that have hurt other clusters. docs/testing.md lists them. */
#include <errno.h>
#include <stdio.h>

#include "cluster/timeouts.h"
#include "sim/script.h"
#include "sim/trace.h"
#include "support/suite.h"

#define INTERLEAVINGS 8

static const struct etlm_name rgrp = { ETLM_RGRP, 0x11 };
static const struct etlm_name inode = { ETLM_INODE, 0x1234 };

static struct world *world;

/* Faults that the model of etcd does not have. They reach the first daemon of each machine. */
static bool watches_are_silent, etcd_is_full;
static struct etcd_transport sound;
static etcd_watch_fn *feed_takes_events;

static void pass_events(void *arg, int status, const struct etcd_kv *events, size_t count)
{
	if (status || !watches_are_silent)
		feed_takes_events(arg, status, events, count);
}

static struct etcd_watch *faulty_watch(struct etcd_transport *self, struct etcd_span span,
				       int64_t from_revision, etcd_watch_fn *changed, void *arg)
{
	ck_assert(!feed_takes_events || feed_takes_events == changed);
	feed_takes_events = changed;
	return sound.watch(self, span, from_revision, pass_events, arg);
}

struct refused_call {
	etcd_reply_fn *done;
	void *arg;
};

static void pass_refusal(void *arg, const struct etcd_reply *reply)
{
	struct refused_call *call = arg;

	(void)reply;
	call->done(call->arg, &(struct etcd_reply){ .status = -ETIMEDOUT,
						    .error = "database space exceeded" });
	free(call);
}

static bool has_put(const struct etcd_txn *txn)
{
	for (const struct etcd_op *op = txn->then.first; op; op = op->next)
		if (op->kind == ETCD_PUT)
			return true;
	return false;
}

static void faulty_txn(struct etcd_transport *self, const struct etcd_txn *txn, etcd_reply_fn *done,
		       void *arg)
{
	struct refused_call *call;

	if (!etcd_is_full || !has_put(txn)) {
		sound.txn(self, txn, done, arg);
		return;
	}
	call = must_calloc(1, sizeof(*call));
	*call = (struct refused_call){ done, arg };
	sound.status(self, pass_refusal, call);
}

static void start(uint64_t seed)
{
	world = script_world_with_journals(seed);
	sound = *world->machines[0].transport;
	for (unsigned machine = 0; machine < world->machine_count; machine++) {
		world->machines[machine].transport->watch = faulty_watch;
		world->machines[machine].transport->txn = faulty_txn;
	}
	/* Each feed watches anew after its next list. */
	world_run(world, 5000);
}

static void finish(void)
{
	if (world)
		world_free(world);
}

/* Its lease goes on answering renewals. */
static void forget_member(const char *node)
{
	char key[64];

	snprintf(key, sizeof(key), "/etlm/" SIM_CLUSTER "/node/member/%s", node);
	memory_etcd_poke(world->etcd, key, NULL);
}

static void expect_members(size_t count)
{
	ck_assert_uint_eq(world_count_keys(world, "node/member/"), count);
	ck_assert_uint_eq(world_count_keys(world, "node/doomed/"), 0);
}

static void expect_only_a_is_gone(void)
{
	ck_assert_uint_eq(world->fences, 1);
	ck_assert_uint_eq(world_count_keys(world, "node/doomed/"), 1);
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
	ck_assert_uint_eq(world_count_keys(world, "ls/one/member/slot/"), world->machine_count - 1);
	for (unsigned machine = 1; machine < world->machine_count; machine++)
		ck_assert_uint_eq(world->machines[machine].mounts[0]->failed[0], ETLM_BIT(0));
}

START_TEST(renewals_of_revoked_leases_prove_nothing)
{
	start(_i);
	SCRIPT(world, rgrp, { "A EX", "A[EX]" });
	forget_member("A");
	forget_member("B");
	forget_member("C");
	SCRIPT(world, rgrp, { "wait 30000", NULL });
	expect_members(3);
}
END_TEST

START_TEST(lease_that_outlives_its_node_only_delays_the_recovery)
{
	start(_i);
	world->leases_last = true;
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A crash", NULL }, { "B EX", NULL });
	for (unsigned elections = 0; elections < 20; elections++) {
		SCRIPT(world, rgrp, { "B cut", NULL }, { "C cut", NULL }, { "wait 1600", NULL });
		ck_assert_ptr_nonnull(strstr(node_status(world->machines[1].node).problem,
					     "etcd is unreachable"));
		SCRIPT(world, rgrp, { "B heal", NULL }, { "C heal", NULL }, { "wait 1000", NULL });
	}
	expect_members(3);
	forget_member("A");
	SCRIPT(world, rgrp, { "wait 16000", "B[EX/invalid]" });
	expect_only_a_is_gone();
}
END_TEST

START_TEST(silent_watches_delay_a_hand_off_and_a_recovery_by_seconds)
{
	start(_i);
	watches_are_silent = true;
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "B EX", NULL }, { "wait 5000", "A[bast:EX]" },
	       { "A NL", "A[NL]" }, { "wait 5000", "B[EX]" }, { "B NL", "B[NL]" },
	       { "A EX", "A[EX]" }, { "A crash", NULL }, { "B EX", NULL },
	       { "wait 13000", "B[EX/invalid]" }, { "wait 5000", NULL });
	expect_only_a_is_gone();
}
END_TEST

START_TEST(stale_view_of_the_members_dooms_nobody)
{
	start(_i);
	world_cut_off(world, 0, true);
	while (world_count_keys(world, "node/member/A"))
		world_run(world, 10);
	watches_are_silent = true;
	SCRIPT(world, rgrp, { "B pause", NULL }, { "C pause", NULL }, { "A heal", NULL },
	       { "wait 300", NULL }, { "B resume", NULL }, { "C resume", NULL },
	       { "wait 30000", NULL });
	expect_members(3);
}
END_TEST

START_TEST(full_etcd_stalls_new_locks_and_fences_nobody)
{
	start(_i);
	SCRIPT(world, inode, { "A EX", "A[EX]" });
	etcd_is_full = true;
	SCRIPT(world, inode, { "A+ EX", "A+[EX]" }, { "B PR", NULL }, { "wait 60000", NULL });
	ck_assert_ptr_nonnull(
		strstr(node_status(world->machines[1].node).problem, "space exceeded"));
	etcd_is_full = false;
	SCRIPT(world, inode, { "wait 1000", "A[bast:PR]" }, { "A NL", "A[NL] B[PR]" });
	expect_members(3);
}
END_TEST

START_TEST(confirmed_fence_waits_calmly_for_a_full_etcd)
{
	start(_i);
	world->fence_by = PROOF_NONE;
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A crash", NULL }, { "B EX", NULL },
	       { "wait 3000", NULL });
	etcd_is_full = true;
	script_confirm_stop_of_a(world);
	SCRIPT(world, rgrp, { "wait 5000", NULL });
	etcd_is_full = false;
	SCRIPT(world, rgrp, { "wait 1000", "B[EX/invalid]" });
}
END_TEST

START_TEST(survivor_that_has_lost_its_disk_leaves_the_fence_to_another)
{
	start(_i);
	world->machines[1 + _i % 2].cannot_fence = true;
	SCRIPT(world, rgrp, { "A EX", "A[EX]" }, { "A crash", NULL }, { "B EX", NULL },
	       { "wait 3000", "B[EX/invalid]" });
	expect_only_a_is_gone();
}
END_TEST

START_TEST(clean_stop_leaves_nothing_and_the_next_start_fences_nobody)
{
	start(_i);
	SCRIPT(world, rgrp, { "A unmount", NULL }, { "B unmount", NULL }, { "C unmount", NULL },
	       { "A crash", NULL }, { "B kill", NULL }, { "C kill", NULL }, { "wait 60000", NULL });
	ck_assert_uint_eq(world_count_keys(world, "ls/") + world_count_keys(world, "node/"), 0);
	SCRIPT(world, rgrp, { "A boot", NULL }, { "A mount", NULL }, { "A EX", "A[EX]" },
	       { "B start", NULL }, { "B mount", NULL }, { "wait 30000", NULL });
	expect_members(2);
}
END_TEST

static int64_t lease_of_a(void)
{
	const struct etcd_kv *kv;

	ck_assert_uint_eq(
		memory_etcd_peek(world->etcd, etcd_key("/etlm/" SIM_CLUSTER "/node/member/A"), &kv),
		1);
	return kv->lease;
}

static void stop_daemon_of_a(void)
{
	ck_assert(!world_warn_daemon(world, 0));
	world_settle(world);
	ck_assert(world_warn_daemon(world, 0));
	world_kill_daemon(world, 0);
}

/* As if it had no CPU: neither its daemon nor its keeper renews. */
static void starve_a(void)
{
	SCRIPT(world, rgrp, { "A pause", NULL }, { "wait 20000", NULL }, { "A resume", NULL },
	       { "wait 1000", NULL });
	expect_members(3);
}

START_TEST(planned_restart_survives_starvation_and_then_fails_over_as_fast_as_ever)
{
	start(_i);
	SCRIPT(world, rgrp, { "A EX", "A[EX]" });
	stop_daemon_of_a();
	starve_a();
	SCRIPT(world, rgrp, { "A start", NULL });
	starve_a();
	starve_a();
	world_run(world, SETTLE_MS);
	ck_assert_uint_eq(node_status(world->machines[0].node).lease_losses, 0);
	SCRIPT(world, rgrp, { "A crash", NULL }, { "B EX", NULL },
	       { "wait 3000", "B[EX/invalid]" });
	expect_only_a_is_gone();
}
END_TEST

START_TEST(daemon_that_stays_stopped_gets_its_node_fenced_after_half_a_minute)
{
	start(_i);
	SCRIPT(world, rgrp, { "A EX", "A[EX]" });
	stop_daemon_of_a();
	SCRIPT(world, rgrp, { "B EX", NULL }, { "wait 29000", NULL },
	       { "wait 2000", "B[EX/invalid]" });
	expect_only_a_is_gone();
}
END_TEST

START_TEST(daemon_that_follows_a_crash_stays_on_the_lease_that_is_being_kept)
{
	int64_t lease;

	start(_i);
	lease = lease_of_a();
	SCRIPT(world, rgrp, { "A kill", NULL }, { "wait 5000", NULL }, { "A start", NULL },
	       { "wait 60000", NULL });
	ck_assert_int_eq(lease_of_a(), lease);
}
END_TEST

START_TEST(node_that_has_just_settled_fences_a_dead_peer_at_once)
{
	start(_i);
	SCRIPT(world, rgrp, { "B EX", "B[EX]" }, { "C unmount", NULL });
	stop_daemon_of_a();
	SCRIPT(world, rgrp, { "A start", NULL }, { "wait 11000", NULL }, { "B crash", NULL },
	       { "A EX", NULL }, { "wait 3000", "A[EX/invalid]" });
}
END_TEST

START_TEST(node_that_unmounted_while_its_daemon_was_away_leaves_no_slot)
{
	start(_i);
	SCRIPT(world, rgrp, { "A PR", "A[PR]" }, { "A kill", NULL }, { "A unmount", NULL },
	       { "B EX", NULL }, { "wait 10000", NULL }, { "A start", "B[EX]" });
	ck_assert_uint_eq(world_count_keys(world, "ls/one/member/slot/"), 2);
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
	expect_members(3);
}
END_TEST

START_TEST(doomed_node_never_fences_the_node_that_doomed_it)
{
	start(_i);
	world->fence_by = PROOF_NONE;
	SCRIPT(world, rgrp, { "C unmount", NULL }, { "A cut", NULL }, { "wait 3000", NULL },
	       { "B cut", NULL }, { "wait 3000", NULL });
	world->fence_by = PROOF_DISK;
	SCRIPT(world, rgrp, { "A heal", NULL }, { "wait 60000", NULL });
	ck_assert_uint_eq(world->fences, 0);
	SCRIPT(world, rgrp, { "B heal", NULL }, { "wait 3000", NULL }, { "B EX", "B[EX]" });
	ck_assert_uint_eq(world->fences, 1);
	ck_assert_uint_eq(world_count_keys(world, "node/doomed/B"), 0);
}
END_TEST

START_TEST(fenced_node_mounts_again_after_a_reboot)
{
	start(_i);
	world->fence_by = PROOF_DISK;
	SCRIPT(world, rgrp, { "A cut", NULL }, { "wait 3000", NULL }, { "A crash", NULL },
	       { "A heal", NULL }, { "A boot", NULL }, { "A mount", NULL }, { "A EX", "A[EX]" });
	ck_assert_uint_eq(world->fences, 1);
}
END_TEST

START_TEST(one_death_among_many_is_one_fence)
{
	sim_seed(_i);
	world = world_new(SIM_NODES, 1);
	for (unsigned machine = 0; machine < SIM_NODES; machine++) {
		world_mount(world, machine, 0);
		world_settle(world);
	}
	SCRIPT(world, ((struct etlm_name){ ETLM_JOURNAL, 0 }), { "A EX", "A[EX]" },
	       { "A crash", NULL }, { "wait 60000", NULL });
	expect_only_a_is_gone();
}
END_TEST

/* False once @steps are more than the mount or unmount takes. */
static bool die_after(unsigned steps, bool mounting)
{
	bool interrupted = true;

	world = script_world_with_journals(steps);
	SCRIPT(world, inode, { "A PR", "A[PR]" });
	world_unmount(world, 0, 0);
	if (mounting) {
		world_settle(world);
		world_mount(world, 0, 0);
	}
	while (steps-- && interrupted)
		interrupted = world_step(world);
	SCRIPT(world, rgrp, { "A crash", NULL }, { "wait 16000", NULL });
	ck_assert_uint_eq(world_count_keys(world, "ls/one/member/slot/"), 2);
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
	SCRIPT(world, inode, { "B EX", "B[EX]" });
	world_free(world);
	world = NULL;
	return interrupted;
}

START_TEST(death_at_any_step_of_a_mount_or_an_unmount_leaves_nothing)
{
	for (unsigned steps = 0; die_after(steps, _i); steps++)
		;
}
END_TEST

Suite *test_suite(void)
{
	const TTest *const interleaved[] = {
		renewals_of_revoked_leases_prove_nothing,
		lease_that_outlives_its_node_only_delays_the_recovery,
		silent_watches_delay_a_hand_off_and_a_recovery_by_seconds,
		stale_view_of_the_members_dooms_nobody,
		full_etcd_stalls_new_locks_and_fences_nobody,
		confirmed_fence_waits_calmly_for_a_full_etcd,
		survivor_that_has_lost_its_disk_leaves_the_fence_to_another,
		clean_stop_leaves_nothing_and_the_next_start_fences_nobody,
		planned_restart_survives_starvation_and_then_fails_over_as_fast_as_ever,
		daemon_that_stays_stopped_gets_its_node_fenced_after_half_a_minute,
		daemon_that_follows_a_crash_stays_on_the_lease_that_is_being_kept,
		node_that_has_just_settled_fences_a_dead_peer_at_once,
		node_that_unmounted_while_its_daemon_was_away_leaves_no_slot,
		doomed_node_never_fences_the_node_that_doomed_it,
		fenced_node_mounts_again_after_a_reboot,
		one_death_among_many_is_one_fence,
	};
	Suite *suite = suite_create("field");
	TCase *tests = tcase_create("field");

	tcase_set_timeout(tests, 300);
	tcase_add_checked_fixture(tests, NULL, finish);
	for (size_t i = 0; i < ARRAY_SIZE(interleaved); i++)
		tcase_add_loop_test(tests, interleaved[i], 0, INTERLEAVINGS);
	tcase_add_loop_test(tests, death_at_any_step_of_a_mount_or_an_unmount_leaves_nothing, 0, 2);
	suite_add_tcase(suite, tests);
	return suite;
}
