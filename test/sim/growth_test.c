// SPDX-License-Identifier: Apache-2.0
/* What must not grow with the number of nodes or locks. tools/scale measures it at full size. */
#include <stdio.h>
#include <sys/param.h>

#include "sim/script.h"
#include "sim/trace.h"
#include "support/suite.h"

#define VOLUME "/etlm/" SIM_CLUSTER "/ls/one/"
#define INTERLEAVINGS 3
#define RELIST_MS 5000
#define RECOVERY_MS 4000
#define MANY_KEYS 20000
#define MANY_LOCKS 600
/* More than a batch that is under way, a roll call, and the request's own commit. */
#define FEW_COMMITS 5

static const struct etlm_name rgrp = { ETLM_RGRP, 0x11 };

static struct world *world;
static struct arena *arena;

/* Of the machines that are spied on. */
static struct {
	size_t keys_read, longest_read, roster_lists, deletions;
} seen;

struct spied_call {
	etcd_reply_fn *done;
	void *arg;
};

static void (*real_txn)(struct etcd_transport *, const struct etcd_txn *, etcd_reply_fn *, void *);

static void count_reads(const struct etcd_result *result)
{
	for (size_t i = 0; result->results && i < result->count; i++)
		count_reads(&result->results[i]);
	if (result->results || !result->count)
		return;
	seen.keys_read += result->count;
	seen.longest_read = MAX(seen.longest_read, result->count);
	seen.roster_lists += !strcmp(result->kvs->key, VOLUME "member/epoch");
}

static void count_deletions(const struct etcd_txn *txn)
{
	for (const struct etcd_op *op = txn->then.first; op; op = op->next) {
		seen.deletions += op->kind == ETCD_DELETE;
		if (op->kind == ETCD_NESTED)
			count_deletions(op->nested);
	}
}

static void spy_on_reply(void *arg, const struct etcd_reply *reply)
{
	const struct spied_call *call = arg;

	count_reads(&reply->result);
	call->done(call->arg, reply);
}

static void spied_txn(struct etcd_transport *self, const struct etcd_txn *txn, etcd_reply_fn *done,
		      void *arg)
{
	struct spied_call *call = arena_alloc(arena, sizeof(*call));

	*call = (struct spied_call){ done, arg };
	count_deletions(txn);
	real_txn(self, txn, spy_on_reply, call);
}

static void spy_on(unsigned machine)
{
	real_txn = world->machines[machine].transport->txn;
	world->machines[machine].transport->txn = spied_txn;
}

static void mount_on(unsigned machine)
{
	const struct sim_space *space = world_mount(world, machine, 0);

	world_settle(world);
	ck_assert(sim_space_usable(space));
}

static void start(uint64_t seed, unsigned mounted)
{
	sim_seed(seed);
	arena = arena_new();
	world = world_new(SIM_NODES, 1);
	world->fence_by = PROOF_MACHINE;
	world_settle(world);
	for (unsigned machine = 0; machine < mounted; machine++)
		mount_on(machine);
}

static void finish(void)
{
	world_free(world);
	arena_free(arena);
}

static uint64_t commits_of(unsigned machine)
{
	return node_status(world->machines[machine].node).commits;
}

static uint64_t commits_from(unsigned first)
{
	return first < SIM_NODES ? commits_of(first) + commits_from(first + 1) : 0;
}

static struct client *lock(unsigned machine, struct etlm_name name, unsigned mode)
{
	struct client *client = client_of(world_resource(world, 0, name), machine);

	ck_assert_int_eq(client_lock(client, world->machines[machine].mounts[0], mode, 0), 0);
	return client;
}

/* @format takes the key's number, in which @step sets them apart. */
#define PLANT(count, step, format, value)                                                          \
	for (unsigned i = 0; i < (count); i++)                                                     \
	memory_etcd_poke(world->etcd, arena_printf(arena, VOLUME format, i *(step)), value)

START_TEST(idle_node_reads_no_list_of_members_again)
{
	const size_t periods = 12, feeds = 2;

	start(_i, SIM_NODES);
	world_run(world, 2ULL * RELIST_MS);
	spy_on(0);
	world_run(world, periods * RELIST_MS);
	ck_assert_uint_eq(seen.keys_read, periods * feeds);
}
END_TEST

START_TEST(answers_to_a_roll_call_cause_no_new_lists)
{
	start(_i, SIM_NODES);
	spy_on(0);
	for (unsigned slot = 2; slot <= SIM_NODES; slot++) {
		memory_etcd_poke(world->etcd,
				 arena_printf(arena, VOLUME "member/present/%02x", slot),
				 "called=1");
		world_settle(world);
	}
	ck_assert_uint_eq(seen.roster_lists, 0);
}
END_TEST

START_TEST(only_the_head_of_a_long_queue_commits_while_it_waits)
{
	struct client *rivals[SIM_NODES];
	uint64_t before;

	start(_i, SIM_NODES);
	for (unsigned machine = 0; machine < SIM_NODES; machine++) {
		rivals[machine] = lock(machine, rgrp, ETLM_EX);
		world_settle(world);
	}
	before = commits_from(2);
	world_run(world, 60000);
	ck_assert_uint_eq(commits_from(2), before);
	for (unsigned machine = 0; machine < SIM_NODES; machine++) {
		ck_assert_uint_eq(rivals[machine]->held, ETLM_EX);
		lock(machine, rgrp, ETLM_NL);
		world_settle(world);
	}
}
END_TEST

START_TEST(reader_gets_a_free_lock_though_the_reader_before_it_is_gone)
{
	struct client *reader;

	start(_i, 1);
	world->tampered = true;
	PLANT(1, 0, "hold/rgrp/%016x/EX/X", "request=1");
	PLANT(1, 0, "wait/rgrp/%016x/Y", "queued wanted=PR held=NL request=1");
	reader = lock(0, (struct etlm_name){ ETLM_RGRP, 0 }, ETLM_PR);
	world_settle(world);
	PLANT(1, 0, "hold/rgrp/%016x/EX/X", NULL);
	world_run(world, 10000);
	ck_assert_uint_eq(reader->held, ETLM_PR);
}
END_TEST

START_TEST(only_the_first_waiter_takes_up_a_release_that_has_served_nobody)
{
	const struct etlm_name name = { ETLM_RGRP, 0 };
	uint64_t before;

	start(_i, SIM_NODES);
	world->tampered = true;
	PLANT(1, 0, "hold/rgrp/%016x/EX/X", "request=1");
	for (unsigned machine = 0; machine < SIM_NODES; machine++) {
		lock(machine, name, ETLM_EX);
		world_settle(world);
	}
	before = commits_from(2);
	/* X asks again, and so shows that it has let go. */
	PLANT(1, 0, "hold/rgrp/%016x/EX/X", NULL);
	PLANT(1, 0, "wait/rgrp/%016x/X", "queued wanted=EX held=NL request=2");
	world_settle(world);
	ck_assert_uint_eq(client_of(world_resource(world, 0, name), 0)->held, ETLM_EX);
	ck_assert_uint_eq(commits_from(2), before);
}
END_TEST

START_TEST(waiter_that_has_moved_up_serves_itself_if_no_peer_does)
{
	struct client *last;

	start(_i, SIM_NODES);
	world->tampered = true;
	PLANT(1, 0, "hold/rgrp/%016x/EX/X", "request=1");
	PLANT(1, 0, "wait/rgrp/%016x/Y", "queued wanted=EX held=none request=1");
	PLANT(1, 0, "wait/rgrp/%016x/Z", "queued wanted=EX held=none request=1");
	last = lock(0, (struct etlm_name){ ETLM_RGRP, 0 }, ETLM_EX);
	world_run(world, 60000);
	ck_assert(last->busy);
	PLANT(1, 0, "hold/rgrp/%016x/EX/X", NULL);
	PLANT(1, 0, "wait/rgrp/%016x/Y", NULL);
	PLANT(1, 0, "wait/rgrp/%016x/Z", NULL);
	world_run(world, 1100);
	ck_assert_uint_eq(last->held, ETLM_EX);
}
END_TEST

START_TEST(restarted_daemon_finds_its_claim_among_many_page_by_page)
{
	start(_i, 1);
	world->tampered = true;
	world_kill_daemon(world, 0);
	PLANT(MANY_KEYS, ETLM_RANGE_NAMES, "claim/inode/%016x/B", "EX=000-fff PR=");
	PLANT(1, 0, "claim/iopen/%016x/A", "EX= PR=000-fff");
	world_start_daemon(world, 0);
	spy_on(0);
	world->loss_odds = _i ? 8 : 0;
	world_run(world, RECOVERY_MS);
	world->loss_odds = 0;
	world_run(world, RECOVERY_MS);
	ck_assert_uint_lt(seen.longest_read, MANY_KEYS);
	ck_assert_uint_eq(world_count_keys(world, "ls/one/claim/"), MANY_KEYS);
}
END_TEST

START_TEST(restarted_daemon_serves_a_request_before_it_has_read_everything_back)
{
	const enum etlm_type type = _i % 2 ? ETLM_INODE : ETLM_FLOCK;
	struct client *late;

	start(_i, 1);
	world->tampered = true;
	for (uint64_t i = 1; i <= MANY_LOCKS; i++)
		lock(0, (struct etlm_name){ type, i * ETLM_RANGE_NAMES }, ETLM_EX);
	world_settle(world);
	world_kill_daemon(world, 0);
	world_start_daemon(world, 0);
	while (commits_of(0) < 2)
		ck_assert(world_step(world));
	late = lock(0, (struct etlm_name){ type, 0 }, ETLM_EX);
	while (late->busy)
		ck_assert(world_step(world));
	ck_assert_uint_le(commits_of(0), 2 + FEW_COMMITS);

	world_settle(world);
	ck_assert_uint_ge(commits_of(0), MANY_LOCKS / BATCH_STEPS);
	ck_assert_uint_eq(world_keys_of(world, 0), MANY_LOCKS + 1);
}
END_TEST

static void let_b_purge_a(void)
{
	world->tampered = true;
	spy_on(1);
	world_crash(world, 0);
	world_run(world, RECOVERY_MS);
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
}

START_TEST(purge_deletes_keys_that_follow_each_other_as_a_span)
{
	start(_i, 2);
	PLANT(MANY_KEYS, 1, "hold/flock/%016x/PR/A", "request=1");
	PLANT(3, 777, "hold/flock/%016x/PR/B", "request=1");
	PLANT(3, 999, "hold/flock/%016x/PR/AA", "request=1");
	let_b_purge_a();
	ck_assert_uint_lt(seen.deletions, 50);
	ck_assert_uint_eq(world_count_keys(world, "ls/one/hold/flock/"), 6);
}
END_TEST

START_TEST(purge_reads_no_value_block_of_a_resource_group)
{
	start(_i, 2);
	PLANT(MANY_KEYS, 1, "lvb/rgrp/%016x",
	      "valid:0000000000000000000000000000000000000000000000000000000000000001");
	let_b_purge_a();
	ck_assert_uint_lt(seen.keys_read, 100);
}
END_TEST

START_TEST(purge_ends_though_the_dead_node_has_two_holds_on_one_name)
{
	start(_i, 2);
	PLANT(1, 0, "hold/rgrp/%016x/EX/A", "request=1");
	PLANT(1, 0, "hold/rgrp/%016x/PW/A", "request=1");
	let_b_purge_a();
	ck_assert_uint_eq(world_count_keys(world, "ls/one/lvb/rgrp/"), 1);
}
END_TEST

Suite *test_suite(void)
{
	const TTest *const interleaved[] = {
		idle_node_reads_no_list_of_members_again,
		answers_to_a_roll_call_cause_no_new_lists,
		only_the_head_of_a_long_queue_commits_while_it_waits,
		reader_gets_a_free_lock_though_the_reader_before_it_is_gone,
		only_the_first_waiter_takes_up_a_release_that_has_served_nobody,
		waiter_that_has_moved_up_serves_itself_if_no_peer_does,
		restarted_daemon_finds_its_claim_among_many_page_by_page,
		restarted_daemon_serves_a_request_before_it_has_read_everything_back,
	};
	Suite *suite = suite_create("growth");
	TCase *tests = tcase_create("growth");

	tcase_set_timeout(tests, 300);
	tcase_add_checked_fixture(tests, NULL, finish);
	for (size_t i = 0; i < ARRAY_SIZE(interleaved); i++)
		tcase_add_loop_test(tests, interleaved[i], 0, INTERLEAVINGS);
	tcase_add_test(tests, purge_deletes_keys_that_follow_each_other_as_a_span);
	tcase_add_test(tests, purge_reads_no_value_block_of_a_resource_group);
	tcase_add_test(tests, purge_ends_though_the_dead_node_has_two_holds_on_one_name);
	suite_add_tcase(suite, tests);
	return suite;
}
