// SPDX-License-Identifier: Apache-2.0
/* The threads for tasks that block. */
#include "fs/mount/crew.h"
#include "support/suite.h"

#define TASKS 12

static uv_barrier_t all_running;
static unsigned done_count;

static void meet_the_others(struct crew_task *task)
{
	(void)task;
	uv_barrier_wait(&all_running);
}

static void count_done(struct crew_task *task)
{
	(void)task;
	done_count++;
}

START_TEST(tasks_that_wait_for_later_ones_all_end)
{
	struct crew_task tasks[TASKS];
	struct crew crew;
	uv_loop_t loop;

	uv_loop_init(&loop);
	uv_barrier_init(&all_running, TASKS);
	crew_init(&crew, &loop);
	for (unsigned round = 1; round <= 2; round++) {
		for (unsigned i = 0; i < TASKS; i++) {
			tasks[i] = (struct crew_task){ .run = meet_the_others, .done = count_done };
			crew_submit(&crew, &tasks[i]);
		}
		while (crew.task_count)
			uv_run(&loop, UV_RUN_ONCE);
		ck_assert_uint_eq(done_count, round * TASKS);
		ck_assert_uint_eq(crew.thread_count, TASKS);
	}
	crew_close(&crew);
	uv_run(&loop, UV_RUN_DEFAULT);
	ck_assert_int_eq(uv_loop_close(&loop), 0);
	uv_barrier_destroy(&all_running);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("crew");
	TCase *tcase = tcase_create("crew");

	tcase_add_test(tcase, tasks_that_wait_for_later_ones_all_end);
	suite_add_tcase(suite, tcase);
	return suite;
}
