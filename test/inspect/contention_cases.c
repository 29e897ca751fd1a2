// SPDX-License-Identifier: Apache-2.0
/* The tally behind etlm top. */
#include "cli/inspect/contention.h"
#include "inspect/rig.h"

#define WAIT(type, number, name_of_node, how, serial)                                              \
	(&(struct lock_wait){ .name = { ETLM_##type, number },                                     \
			      .node = { name_of_node },                                            \
			      .state = WAIT_##how,                                                 \
			      .request = (serial) })

static struct contention contention;

static void change(const struct lock_wait *wait, uint64_t now_ms)
{
	contention_change(&contention, "home", wait, now_ms);
}

static const char *report(size_t limit, uint64_t now_ms)
{
	return rig_flatten(contention_close(&contention, limit, now_ms));
}

START_TEST(waits_are_timed_and_split_between_intervals)
{
	change(WAIT(RGRP, 1, "n1", QUEUED, 1), 100);
	change(WAIT(RGRP, 1, "n1", GRANTED, 1), 130);
	change(WAIT(RGRP, 1, "n1", DELETED, 0), 140);
	change(WAIT(RGRP, 1, "n2", QUEUED, 1), 150);
	change(WAIT(RGRP, 1, "n2", DELETED, 0), 160);
	change(WAIT(FLOCK, 2, "n1", TRYING, 2), 200);
	change(WAIT(FLOCK, 2, "n1", ASKING, 2), 205);
	change(WAIT(FLOCK, 2, "n1", REFUSED, 2), 210);
	change(WAIT(PLOCK, 3, "n1", QUEUED, 3), 800);
	change(WAIT(PLOCK, 3, "n1", QUEUED, 4), 900);
	ck_assert_str_eq(report(2, 1000),
			 "{'contended':3,'total':{'handoffs':2,'refusals':1,'waited_ms':350,"
			 "'longest_ms':200,'waiters':2},'locks':["
			 "{'volume':'home','lock':'plock/0000000000000003','handoffs':0,"
			 "'refusals':0,'waited_ms':300,'longest_ms':200,'waiters':2},"
			 "{'volume':'home','lock':'rgrp/0000000000000001','handoffs':2,"
			 "'refusals':0,'waited_ms':40,'longest_ms':30,'waiters':0}]}");
	change(WAIT(PLOCK, 3, "n1", GRANTED, 3), 1500);
	assert_contains(report(2, 2000), "{'contended':1,'total':{'handoffs':1,'refusals':0,"
					 "'waited_ms':1500,'longest_ms':1100,'waiters':1}");
	contention_fini(&contention);
}
END_TEST

START_TEST(new_list_ends_only_the_waits_that_it_lacks)
{
	change(WAIT(RGRP, 1, "n1", QUEUED, 1), 0);
	change(WAIT(RGRP, 2, "n1", QUEUED, 2), 0);
	contention_change(&contention, "www", WAIT(RGRP, 1, "n1", QUEUED, 3), 0);
	contention_relist(&contention, "home", WAIT(RGRP, 2, "n1", QUEUED, 2), 1, 10);
	assert_contains(report(0, 100), "'handoffs':1,'refusals':0,'waited_ms':210,"
					"'longest_ms':100,'waiters':2}");
	contention_fini(&contention);
}
END_TEST

START_TEST(memory_is_bounded)
{
	for (unsigned number = 0; number <= CONTENTION_MAX_LOCKS; number++) {
		change(WAIT(INODE, number, "n1", QUEUED, 1), 0);
		change(WAIT(INODE, number, "n1", GRANTED, 1), 0);
	}
	ck_assert(contention.overflowed);
	assert_contains(report(0, 0), "{'contended':65536,");
	ck_assert(!contention.overflowed && !contention.locks);
}
END_TEST

void add_contention_cases(TCase *tcase)
{
	tcase_add_test(tcase, waits_are_timed_and_split_between_intervals);
	tcase_add_test(tcase, new_list_ends_only_the_waits_that_it_lacks);
	tcase_add_test(tcase, memory_is_bounded);
}
