// SPDX-License-Identifier: Apache-2.0
/* Fibers run in a repeatable order, and wake when they should. */
#include <string.h>

#include "base/fiber.h"
#include "support/suite.h"

static struct fibers *fibers;
static struct fiber_queue queue;
static char story[64];

struct sleeper {
	char name;
	struct fiber_queue *queue;
	uint64_t until_ms;
};

/* Tells of its start in lower case, and of its end in upper. */
static void sleeper_run(void *arg)
{
	struct sleeper *sleeper = arg;

	ck_assert_ptr_null(*fiber_local());
	*fiber_local() = sleeper;
	story[strlen(story)] = sleeper->name;
	fiber_wait(sleeper->queue, sleeper->until_ms);
	story[strlen(story)] = (char)(sleeper->name - 'a' + 'A');
	ck_assert_ptr_eq(*fiber_local(), sleeper);
}

#define SPAWN(...) fibers_spawn(fibers, sleeper_run, &(struct sleeper){ __VA_ARGS__ })

static void setup(void)
{
	fibers = fibers_new();
}

static void teardown(void)
{
	ck_assert_uint_eq(fibers_alive(fibers), 0);
	ck_assert_ptr_null(queue.waiters);
	fibers_free(fibers);
}

START_TEST(fibers_start_and_wake_in_order)
{
	SPAWN('a', &queue, FIBER_FOREVER);
	SPAWN('b', &queue, FIBER_FOREVER);
	ck_assert_str_eq(story, "");
	ck_assert_uint_eq(fibers_run(fibers, 1), FIBER_FOREVER);
	fiber_wake(&queue);
	fiber_wake(&queue);
	ck_assert_str_eq(story, "ab");
	ck_assert_uint_eq(fibers_alive(fibers), 2);
	fibers_run(fibers, 1);
	ck_assert_str_eq(story, "abAB");
}
END_TEST

START_TEST(timers_fire_by_time_and_then_by_age)
{
	SPAWN('a', NULL, 30);
	SPAWN('b', &queue, 20);
	SPAWN('c', NULL, 20);
	SPAWN('d', NULL, 10);
	ck_assert_uint_eq(fibers_run(fibers, 1), 10);
	ck_assert_uint_eq(fibers_run(fibers, 9), 10);
	ck_assert_uint_eq(fibers_run(fibers, 20), 30);
	ck_assert_uint_eq(fibers_now_ms(fibers), 20);
	ck_assert_str_eq(story, "abcdDBC");
	ck_assert_uint_eq(fibers_run(fibers, 99), FIBER_FOREVER);
}
END_TEST

START_TEST(wake_cancels_the_timer)
{
	SPAWN('a', &queue, 10);
	fibers_run(fibers, 1);
	fiber_wake(&queue);
	ck_assert_uint_eq(fibers_run(fibers, 2), FIBER_FOREVER);
	ck_assert_str_eq(story, "aA");
}
END_TEST

static void spawn_and_wake(void *sleeper)
{
	fibers_spawn(fibers, sleeper_run, sleeper);
	fiber_wake(&queue);
}

START_TEST(what_a_fiber_spawns_or_wakes_runs_in_the_same_call)
{
	SPAWN('a', &queue, FIBER_FOREVER);
	fibers_spawn(fibers, spawn_and_wake, &(struct sleeper){ 'b', NULL, 1 });
	ck_assert_uint_eq(fibers_run(fibers, 5), 1);
	ck_assert_str_eq(story, "abA");
	fibers_run(fibers, 5);
}
END_TEST

START_TEST(shutdown_ends_every_wait)
{
	SPAWN('a', &queue, FIBER_FOREVER);
	SPAWN('b', NULL, FIBER_FOREVER);
	SPAWN('c', &queue, 10);
	fibers_run(fibers, 1);
	fibers_wake_all(fibers);
	fibers_run(fibers, 1);
	ck_assert_str_eq(story, "abcCAB");
}
END_TEST

static void keep_stack(void *intact)
{
	static char marks;
	const char mark = marks = (char)((marks + 1) % 100);
	volatile char bytes[100000];

	for (size_t i = 0; i < sizeof(bytes); i += 5000)
		bytes[i] = mark;
	ck_assert_ptr_null(*fiber_local());
	*fiber_local() = intact;
	fiber_wait(&queue, FIBER_FOREVER);
	*(unsigned *)intact += bytes[95000] == mark;
}

START_TEST(many_fibers_keep_their_stacks_and_are_used_again)
{
	enum { MANY = 300 };
	unsigned intact = 0;

	for (int round = 0; round < 2; round++) {
		for (int i = 0; i < MANY; i++)
			fibers_spawn(fibers, keep_stack, &intact);
		fibers_run(fibers, 1);
		fiber_wake(&queue);
		fibers_run(fibers, 1);
	}
	ck_assert_uint_eq(intact, 2 * MANY);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("fiber");
	TCase *tests = tcase_create("fiber");

	tcase_add_checked_fixture(tests, setup, teardown);
	tcase_add_test(tests, fibers_start_and_wake_in_order);
	tcase_add_test(tests, timers_fire_by_time_and_then_by_age);
	tcase_add_test(tests, wake_cancels_the_timer);
	tcase_add_test(tests, what_a_fiber_spawns_or_wakes_runs_in_the_same_call);
	tcase_add_test(tests, shutdown_ends_every_wait);
	tcase_add_test(tests, many_fibers_keep_their_stacks_and_are_used_again);
	suite_add_tcase(suite, tests);
	return suite;
}
