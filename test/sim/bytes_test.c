// SPDX-License-Identifier: Apache-2.0
/* Byte-range locks: what callers see, in which order, and at what cost. */
#include "sim/script.h"
#include "sim/trace.h"
#include "support/suite.h"

#define SEEDS 6
#define FILE_KEY(kind) "/etlm/" SIM_CLUSTER "/ls/one/" kind "/plock/0000000000000040/"
#define RECORDS 2000
#define RING_TURNS 300

static struct world *world;
static struct locker *a, *a2, *b, *c;

static void start(uint64_t seed)
{
	struct sim_file *file;

	world = script_world(seed);
	file = &world->volumes[0].files[0];
	a = locker_of(file, 0, 0);
	a2 = locker_of(file, 0, 1);
	b = locker_of(file, 1, 0);
	c = locker_of(file, 2, 0);
}

static void finish(void)
{
	world_free(world);
}

static struct sim_space *space_of(unsigned machine)
{
	return world->machines[machine].mounts[0];
}

static int call(struct locker *locker, enum locker_call what, unsigned mode, unsigned first,
		unsigned last)
{
	locker_call(locker, space_of(locker->node), what, cells_extent(first, last, mode));
	world_settle(world);
	return locker->status;
}

static void close_file(struct locker *locker)
{
	ck_assert(locker_close(locker));
	world_settle(world);
}

static uint64_t commits(void)
{
	uint64_t count = 0;

	for (unsigned machine = 0; machine < world->machine_count; machine++)
		count += node_status(world->machines[machine].node).commits;
	return count;
}

#define GRANTED(...) ck_assert_int_eq(call(__VA_ARGS__), 0)
#define REFUSED(...) ck_assert_int_eq(call(__VA_ARGS__), -EAGAIN)
#define WAITS(locker, ...) ck_assert_int_eq(call(locker, LOCKER_WAITS, __VA_ARGS__), -EINPROGRESS)

static void assert_met(const struct locker *locker, const struct locker *holder,
		       struct etlm_extent extent)
{
	ck_assert_uint_eq(locker->plock.holder.pid, holder->pid);
	ck_assert_mem_eq(&locker->plock.holder.extent, &extent, sizeof(extent));
}

START_TEST(peer_sees_the_holder_and_gets_the_bytes_after_a_signal_and_a_close)
{
	start(_i);
	GRANTED(a, LOCKER_TRIES, ETLM_EX, 0, 0);
	REFUSED(b, LOCKER_TESTS, ETLM_PR, 0, 3);
	assert_met(b, a, (struct etlm_extent){ 0, 9, ETLM_EX });
	WAITS(b, ETLM_EX, 0, 0);
	locker_interrupt(b);
	close_file(a);
	ck_assert_uint_eq(b->held[0], ETLM_NL);
	GRANTED(c, LOCKER_TESTS, ETLM_EX, 0, 0);
	GRANTED(b, LOCKER_TRIES, ETLM_EX, 0, 0);
}
END_TEST

START_TEST(peer_sees_locks_split_and_merged)
{
	start(_i);
	GRANTED(a, LOCKER_TRIES, ETLM_EX, 1, 2);
	GRANTED(a, LOCKER_TRIES, ETLM_EX, 3, 6);
	REFUSED(b, LOCKER_TESTS, ETLM_PR, 4, 4);
	assert_met(b, a, cells_extent(1, 6, ETLM_EX));
	GRANTED(a, LOCKER_TRIES, ETLM_PR, 3, 4);
	GRANTED(b, LOCKER_TRIES, ETLM_PR, 3, 4);
	REFUSED(b, LOCKER_TRIES, ETLM_PR, 3, 11);
	assert_met(b, a, cells_extent(5, 6, ETLM_EX));
}
END_TEST

START_TEST(bytes_that_are_only_cached_stop_nobody)
{
	start(_i);
	GRANTED(a, LOCKER_TRIES, ETLM_PR, 0, 11);
	GRANTED(c, LOCKER_TRIES, ETLM_PR, 0, 11);
	close_file(a);
	close_file(c);
	GRANTED(b, LOCKER_TESTS, ETLM_EX, 0, 11);
	GRANTED(a, LOCKER_TRIES, ETLM_EX, 0, 11);
}
END_TEST

START_TEST(first_lock_takes_one_commit_and_a_hand_off_two)
{
	struct locker *turns[4];
	uint64_t before;

	start(_i);
	before = commits();
	GRANTED(a, LOCKER_WAITS, ETLM_EX, 5, 5);
	GRANTED(a2, LOCKER_WAITS, ETLM_EX, 6, 11);
	ck_assert_int_eq(call(a2, LOCKER_TRIES, ETLM_PR, 5, 5), -EBUSY);
	ck_assert_uint_eq(commits() - before, 1);

	memcpy(turns, (struct locker *[]){ a, b, c, a }, sizeof(turns));
	for (unsigned turn = 0; turn < 9; turn++) {
		before = commits();
		WAITS(turns[turn % 3 + 1], ETLM_EX, 5, 5);
		close_file(turns[turn % 3]);
		ck_assert_int_eq(turns[turn % 3 + 1]->status, 0);
		ck_assert_uint_eq(commits() - before, 2);
	}
}
END_TEST

START_TEST(waiters_are_served_in_order_and_a_releaser_goes_last)
{
	start(_i);
	GRANTED(a, LOCKER_WAITS, ETLM_EX, 0, 0);
	WAITS(c, ETLM_EX, 0, 1);
	WAITS(b, ETLM_EX, 0, 0);
	world_run(world, 1500);
	locker_close(a);
	WAITS(a, ETLM_EX, 0, 0);
	ck_assert(!c->status && locker_busy(b));
	close_file(c);
	ck_assert(!b->status && locker_busy(a));
	close_file(b);
	ck_assert_int_eq(a->status, 0);
}
END_TEST

/* As ping_pong does. Each takes the next cell and lets go of its own as soon as it can. */
START_TEST(ring_goes_round_without_a_timer)
{
	unsigned turns[3] = { 0 };

	start(_i);
	while (turns[0] < RING_TURNS || turns[1] < RING_TURNS || turns[2] < RING_TURNS) {
		unsigned machine = sim_below(3), turn = turns[machine];
		struct locker *locker = locker_of(a->file, machine, 0);

		if (!locker_busy(locker)) {
			if (turn > 1)
				locker_unlock(locker, cells_extent((turn - 2) % 4, (turn - 2) % 4,
								   ETLM_NL));
			for (unsigned steps = sim_below(4); steps; steps--)
				world_step(world);
			locker_call(locker, space_of(machine), LOCKER_WAITS,
				    cells_extent(turn % 4, turn % 4, ETLM_EX));
			turns[machine]++;
		}
		if (!world_step(world) && locker_busy(a) && locker_busy(b) && locker_busy(c))
			ck_abort_msg("the ring stands still");
	}
	ck_assert_uint_le(turns[0] + turns[1] + turns[2], 4 * RING_TURNS);
}
END_TEST

START_TEST(readers_that_take_turns_do_not_starve_a_writer)
{
	start(_i);
	GRANTED(a, LOCKER_WAITS, ETLM_PR, 0, 0);
	GRANTED(c, LOCKER_WAITS, ETLM_PR, 0, 0);
	WAITS(b, ETLM_EX, 0, 0);
	close_file(a);
	WAITS(a, ETLM_PR, 0, 0);
	close_file(c);
	ck_assert(!b->status && locker_busy(a));
}
END_TEST

START_TEST(lock_passes_a_waiter_that_is_blocked)
{
	start(_i);
	GRANTED(c, LOCKER_WAITS, ETLM_EX, 5, 11);
	GRANTED(a, LOCKER_WAITS, ETLM_EX, 0, 0);
	WAITS(b, ETLM_EX, 0, 3);
	/* The node that blocks it knows at once. Another gives it a moment. */
	GRANTED(a, LOCKER_WAITS, ETLM_EX, 1, 2);
	call(c, LOCKER_TRIES, ETLM_EX, 3, 3);
	world_run(world, 300);
	ck_assert(!c->status && locker_busy(b));
}
END_TEST

START_TEST(dead_nodes_bytes_go_only_with_its_fence)
{
	start(_i);
	world->fence_by = PROOF_NONE;
	GRANTED(a, LOCKER_WAITS, ETLM_EX, 0, 0);
	world_crash(world, 0);
	ck_assert_int_eq(call(b, LOCKER_TRIES, ETLM_EX, 0, 0), -EINPROGRESS);
	world_run(world, 10000);
	ck_assert(locker_busy(b));
	world->fence_by = PROOF_MACHINE;
	world_run(world, 10000);
	ck_assert_int_eq(b->status, 0);
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
}
END_TEST

START_TEST(released_lockspace_gives_up_its_bytes_and_fails_its_waiters)
{
	start(_i);
	GRANTED(a, LOCKER_WAITS, ETLM_EX, 0, 0);
	GRANTED(c, LOCKER_WAITS, ETLM_EX, 1, 1);
	WAITS(a2, ETLM_EX, 1, 1);
	WAITS(b, ETLM_EX, 0, 0);
	world_unmount(world, 0, 0);
	world_settle(world);
	ck_assert_int_eq(b->status, 0);
	ck_assert_uint_eq(world_keys_of(world, 0), 0);
}
END_TEST

START_TEST(cached_bytes_need_no_daemon_and_the_next_one_takes_over)
{
	start(_i);
	GRANTED(a, LOCKER_WAITS, ETLM_EX, 0, 0);
	WAITS(b, ETLM_EX, 0, 0);
	world_kill_daemon(world, 0);
	world_kill_daemon(world, 1);
	GRANTED(a2, LOCKER_TRIES, ETLM_EX, 7, 7);
	close_file(a);
	world_start_daemon(world, 0);
	world_start_daemon(world, 1);
	world_run(world, 1);
	ck_assert_int_eq(b->status, 0);
	REFUSED(b, LOCKER_TRIES, ETLM_PR, 7, 7);
}
END_TEST

START_TEST(unreadable_key_stalls_the_file_until_it_goes)
{
	const char *key = _i % 2 ? FILE_KEY("claim") "D" : FILE_KEY("wait") "0000000000000001/D";

	start(_i);
	world->tampered = true;
	memory_etcd_poke(world->etcd, key, "nonsense");
	WAITS(a, ETLM_PR, 0, 0);
	world_run(world, 3000);
	ck_assert(locker_busy(a));
	memory_etcd_poke(world->etcd, key, NULL);
	world_run(world, 8000);
	ck_assert_int_eq(a->status, 0);
}
END_TEST

static int apply_nothing(struct table_plock *plock)
{
	(void)plock;
	return 0;
}

static void wake_nobody(struct table_plock *plock)
{
	(void)plock;
}

static struct table_plock plock_of(uint64_t file, uint64_t byte, unsigned mode)
{
	return (struct table_plock){ .number = file,
				     .extent = { byte, byte, mode },
				     .waits = true,
				     .apply = apply_nothing,
				     .wake = wake_nobody };
}

/* For more ranges than a locker has cells. Each machine is one owner. */
static int set_byte(unsigned machine, uint64_t byte, unsigned mode)
{
	struct table_plock plock = plock_of(1, byte, mode);
	int status = table_plock_step(&space_of(machine)->table, &plock);

	world_settle(world);
	if (status == -EINPROGRESS)
		status = table_plock_step(&space_of(machine)->table, &plock);
	ck_assert_int_ne(status, -EINPROGRESS);
	return status;
}

static void visit(unsigned machine, uint64_t byte)
{
	ck_assert_int_eq(set_byte(machine, byte, ETLM_EX), 0);
	ck_assert_int_eq(set_byte(machine, byte, ETLM_NL), 0);
}

START_TEST(walk_through_a_peers_file_asks_ever_more_rarely)
{
	uint64_t stride = _i % 2 ? 1 : 4096, before;

	start(_i);
	for (uint64_t record = 0; record < RECORDS; record++)
		visit(0, record * stride);
	before = commits();
	for (uint64_t record = 0; record < RECORDS; record++)
		visit(1, record * stride);
	/* Two for each halving of what is left, and for each record that the peer remembers. */
	ck_assert_uint_le(commits() - before, stride == 1 ? 26 : 60);
}
END_TEST

START_TEST(nodes_with_regions_of_their_own_stop_asking)
{
	uint64_t before;

	start(_i);
	before = commits();
	for (unsigned turn = 0; turn < RECORDS; turn++)
		visit(turn % 3, turn % 3 * 1000 + sim_below(1000));
	ck_assert_uint_le(commits() - before, 60);
}
END_TEST

START_TEST(nodes_with_interleaved_records_stop_asking)
{
	uint64_t before = 0;

	start(_i);
	for (unsigned round = 0; round < 4; round++) {
		before = commits();
		for (unsigned record = 0; record < 60; record++)
			visit(record % 3, record * 100);
	}
	ck_assert_uint_eq(commits(), before);
}
END_TEST

START_TEST(range_past_the_limit_is_refused_until_there_is_room)
{
	const uint64_t end = 4 * ETLM_CACHE_EXTENTS;

	start(_i);
	for (uint64_t byte = 0; byte <= end; byte += 2)
		ck_assert_int_eq(set_byte(0, byte, ETLM_EX), 0);
	for (uint64_t byte = 1; byte < 2 * ETLM_CACHE_EXTENTS - 1; byte += 2)
		ck_assert_int_eq(set_byte(1, byte, ETLM_EX), 0);
	/* The holder has no room to split its range, and then the asker none for another. */
	ck_assert_int_eq(set_byte(2, end - 1, ETLM_EX), -ENOLCK);
	ck_assert_int_eq(set_byte(1, end + 10, ETLM_EX), 0);
	ck_assert_int_eq(set_byte(0, end + 1000, ETLM_EX), -ENOLCK);
	ck_assert_int_eq(set_byte(0, 0, ETLM_NL), 0);
	ck_assert_int_eq(set_byte(2, end - 1, ETLM_EX), 0);
}
END_TEST

START_TEST(wait_that_found_no_room_is_not_both_refused_and_granted)
{
	const uint64_t end = 4 * ETLM_CACHE_EXTENTS;
	struct table_plock plocks[2];

	start(_i);
	for (uint64_t byte = 0; byte <= end; byte += 2)
		ck_assert_int_eq(set_byte(0, byte, ETLM_EX), 0);
	for (uint64_t byte = 1; byte < 2 * ETLM_CACHE_EXTENTS - 3; byte += 2)
		ck_assert_int_eq(set_byte(1, byte, ETLM_EX), 0);
	/* The holder has room to leave a gap, but not to share a byte. It hears of both at once. */
	world_kill_daemon(world, 0);
	for (unsigned i = 0; i < 2; i++) {
		plocks[i] = plock_of(1, end - 1, i ? ETLM_EX : ETLM_PR);
		ck_assert_int_eq(table_plock_step(&space_of(2 - i)->table, &plocks[i]),
				 -EINPROGRESS);
		world_settle(world);
	}
	world_start_daemon(world, 0);
	world_run(world, 1000);
	ck_assert_int_eq(table_plock_step(&space_of(2)->table, &plocks[0]), 0);
	table_plock_cancel(&space_of(1)->table, &plocks[1]);
}
END_TEST

START_TEST(many_blocked_waiters_hold_a_lock_back_no_longer_than_one)
{
	static struct table_plock writers[20];
	struct table_plock reader = plock_of(1, 0, ETLM_PR);

	start(_i);
	ck_assert_int_eq(set_byte(0, 0, ETLM_PR), 0);
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++) {
		writers[i] = plock_of(1, 0, ETLM_EX);
		ck_assert_int_eq(table_plock_step(&space_of(1)->table, &writers[i]), -EINPROGRESS);
		world_run(world, 200);
	}
	ck_assert_int_eq(table_plock_step(&space_of(2)->table, &reader), -EINPROGRESS);
	world_run(world, 400);
	ck_assert_int_eq(table_plock_step(&space_of(2)->table, &reader), 0);
	for (size_t i = 0; i < ARRAY_SIZE(writers); i++)
		table_plock_cancel(&space_of(1)->table, &writers[i]);
}
END_TEST

START_TEST(interrupted_calls_do_not_pile_up_without_a_daemon)
{
	struct table *table;

	start(_i);
	table = &space_of(0)->table;
	world_kill_daemon(world, 0);
	WAITS(a, ETLM_EX, 0, 0);
	locker_interrupt(a);
	ck_assert_ptr_null(index_first(&table->files));
}
END_TEST

START_TEST(many_waiters_and_files_are_served_and_leave_nothing)
{
	static struct table_plock plocks[300];
	struct table *table;

	start(_i);
	table = &space_of(1)->table;
	visit(0, 0);
	for (size_t i = 0; i < ARRAY_SIZE(plocks); i++) {
		plocks[i] = plock_of(i % 3 ? i : 1, i, ETLM_EX);
		ck_assert_int_eq(table_plock_step(table, &plocks[i]), -EINPROGRESS);
	}
	world_settle(world);
	for (size_t i = 0; i < ARRAY_SIZE(plocks); i++) {
		ck_assert_int_eq(table_plock_step(table, &plocks[i]), 0);
		plocks[i].extent.mode = ETLM_NL;
		ck_assert_int_eq(table_plock_step(table, &plocks[i]), 0);
	}
	for (unsigned sweep = 0; sweep < 4; sweep++)
		table_sweep(&space_of(sweep % 2)->table);
	world_settle(world);
	ck_assert_uint_eq(world_count_file_keys(world), 0);
	ck_assert_ptr_null(index_first(&table->files));
}
END_TEST

Suite *test_suite(void)
{
	const TTest *const cases[] = {
		peer_sees_the_holder_and_gets_the_bytes_after_a_signal_and_a_close,
		peer_sees_locks_split_and_merged,
		bytes_that_are_only_cached_stop_nobody,
		first_lock_takes_one_commit_and_a_hand_off_two,
		waiters_are_served_in_order_and_a_releaser_goes_last,
		ring_goes_round_without_a_timer,
		readers_that_take_turns_do_not_starve_a_writer,
		lock_passes_a_waiter_that_is_blocked,
		dead_nodes_bytes_go_only_with_its_fence,
		released_lockspace_gives_up_its_bytes_and_fails_its_waiters,
		cached_bytes_need_no_daemon_and_the_next_one_takes_over,
		unreadable_key_stalls_the_file_until_it_goes,
		walk_through_a_peers_file_asks_ever_more_rarely,
		nodes_with_regions_of_their_own_stop_asking,
		nodes_with_interleaved_records_stop_asking,
		range_past_the_limit_is_refused_until_there_is_room,
		wait_that_found_no_room_is_not_both_refused_and_granted,
		many_blocked_waiters_hold_a_lock_back_no_longer_than_one,
		interrupted_calls_do_not_pile_up_without_a_daemon,
		many_waiters_and_files_are_served_and_leave_nothing,
	};
	Suite *suite = suite_create("bytes");
	TCase *tests = tcase_create("bytes");

	tcase_set_timeout(tests, 120);
	tcase_add_checked_fixture(tests, NULL, finish);
	for (size_t i = 0; i < ARRAY_SIZE(cases); i++)
		tcase_add_loop_test(tests, cases[i], 0, SEEDS);
	suite_add_tcase(suite, tests);
	return suite;
}
