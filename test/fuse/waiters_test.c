// SPDX-License-Identifier: Apache-2.0
/* The limit on calls that wait for a lock, without the thread for each that a mount would take. */
#include <stdlib.h>

#include "base/fiber.h"
#include "fs/mount/locks.h"
#include "support/suite.h"

#define LIMIT 4096
#define WAITS 1

struct caller {
	struct lock_call call;
	int status;
};

static struct own_link own_link;
static struct locks locks = { .link = &own_link };
static struct fibers *fibers;
static struct caller callers[LIMIT + 4];

static void caller_run(void *arg)
{
	struct caller *caller = arg;

	caller->status = locks_call(&locks, &caller->call);
}

/* No node answers the link, so every lock is still being asked for. */
static int lock_new_file(unsigned index, int mode, bool waits)
{
	callers[index] = (struct caller){ .call.plock = { .number = index + 1,
							  .extent = etlm_whole_file(mode),
							  .waits = waits },
					  .status = WAITS };
	fibers_spawn(fibers, caller_run, &callers[index]);
	fibers_run(fibers, 1);
	return callers[index].status;
}

START_TEST(one_waiter_too_many_is_refused_and_no_other_call)
{
	uv_loop_t loop;

	ck_assert_int_eq(uv_loop_init(&loop), 0);
	own_link_init(&own_link, &loop, "v");
	fibers = fibers_new();
	for (unsigned i = 0; i < LIMIT; i++)
		ck_assert_int_eq(lock_new_file(i, ETLM_EX, true), WAITS);
	ck_assert_int_eq(lock_new_file(LIMIT, ETLM_EX, true), -ENOLCK);
	ck_assert_int_eq(lock_new_file(LIMIT + 1, ETLM_NL, true), 0);
	ck_assert_int_eq(lock_new_file(LIMIT + 2, ETLM_EX, false), WAITS);

	locks_interrupt(&callers[0].call);
	fibers_run(fibers, 1);
	ck_assert_int_eq(callers[0].status, -EINTR);
	ck_assert_int_eq(lock_new_file(LIMIT + 3, ETLM_EX, true), WAITS);

	locks_stop(&locks);
	fibers_run(fibers, 1);
	ck_assert_int_eq(callers[LIMIT + 3].status, -EIO);
	fibers_free(fibers);
	locks_fini(&locks);
	own_link.link.close(&own_link.link);
	uv_run(&loop, UV_RUN_DEFAULT);
	ck_assert_int_eq(uv_loop_close(&loop), 0);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("waiters");
	TCase *tcase = tcase_create("waiters");

	tcase_add_test(tcase, one_waiter_too_many_is_refused_and_no_other_call);
	suite_add_tcase(suite, tcase);
	return suite;
}
