// SPDX-License-Identifier: Apache-2.0
/* etlm fence confirm against a real etcd. */
#include <limits.h>

#include "cli/cases.h"
#include "cli/real_etcd.h"
#include "cli/relay.h"
#include "etcd/txn.h"

#define WWW "/etlm/c/ls/www/"
#define RECORDED "recorded that node n2 (boot b2) has stopped\n"

static struct etcd_cluster *start_with_absent_n2(void)
{
	struct etcd_cluster *cluster = real_etcd_start(1);

	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE, HOME "member/epoch", "generation=2",
			    HOME "member/slot/01", SLOT_VALUE("n22", "b1"), HOME "member/slot/02",
			    SLOT_VALUE("n2", "b2")));
	return cluster;
}

static const char *confirm(void)
{
	struct outcome outcome = ETLM("fence", "confirm", "n2");

	ck_assert_msg(outcome.exit_code == 0, "%s", outcome.err);
	return outcome.out;
}

static void assert_fails(const char *node, const char *message)
{
	struct outcome outcome = ETLM("fence", "confirm", node);

	ck_assert_int_eq(outcome.exit_code, 1);
	ck_assert_str_eq(outcome.out, "");
	assert_contains(outcome.err, message);
}

/* These keys sort last here. */
static const char *census_dump(void)
{
	const char *census = strstr(real_etcd_dump(), CENSUS);

	return census ? census : "";
}

START_TEST(absent_boot_is_recorded_once)
{
	start_with_absent_n2();
	ck_assert_str_eq(confirm(), RECORDED);
	assert_contains(confirm(), "already known to have stopped; nothing changed");
	ck_assert_str_eq(census_dump(), CENSUS "doomed/n2/b2: stopped=yes machine=m-n2 @3\n");
	ck_assert_str_eq(workspace_compact(ETLM("fence", "confirm", "n22", "--json").out),
			 "{'node':'n22','recorded':['b1'],'live_boot':null}");
	assert_contains(workspace_compact(ETLM("fence", "confirm", "zz", "--json").out),
			"{'error':'node ");
}
END_TEST

START_TEST(every_boot_but_the_live_one_is_recorded)
{
	start_with_absent_n2();
	real_etcd_put(WORDS(WWW "member/epoch", "generation=2", WWW "member/slot/01",
			    SLOT_VALUE("n2", "b2"), WWW "member/slot/02", SLOT_VALUE("n2", "b3"),
			    CENSUS "member/n2", MEMBER_VALUE("b3"), CENSUS "doomed/n2/b0",
			    "stopped=no machine=old cause=order", CENSUS "doomed/n3/b0",
			    "stopped=no machine="));
	ck_assert_str_eq(confirm(), RECORDED "recorded that node n2 (boot b0) has stopped\n"
					     "node n2 (boot b3) is live, and was left alone\n");
	ck_assert_str_eq(census_dump(),
			 CENSUS "doomed/n2/b0: stopped=yes machine=old cause=order @4\n" CENSUS
				"doomed/n2/b2: stopped=yes machine=m-n2 @4\n" CENSUS
				"doomed/n3/b0: stopped=no machine= @3\n" CENSUS
				"member/n2: " MEMBER_VALUE("b3") " @3\n");
}
END_TEST

static const struct {
	const char *node, *pairs[5], *message;
} refusals[] = {
	{ "n23", { CENSUS "member/n1", MEMBER_VALUE("b1") }, "is unknown; the nearest is \"n22\"" },
	{ "n1", { CENSUS "member/n1", MEMBER_VALUE("b1") }, "node n1 is live (boot b1)" },
	{ "n2", { CENSUS "member/n2", MEMBER_VALUE("b2") }, "node n2 is live (boot b2)" },
	{ "n2",
	  { CENSUS "member/n2", MEMBER_VALUE("b2"), CENSUS "doomed/n2/b2", "stopped=no machine=" },
	  "node n2 is live (boot b2)" },
	{ "n2", { CENSUS "member/n2", "boot=b2" }, "which nodes are live is unreadable" },
	{ "n2", { FORMAT_KEY, "version=2" }, "has schema version 2" },
};

START_TEST(refusal_changes_nothing)
{
	const char *before;

	start_with_absent_n2();
	real_etcd_put(refusals[_i].pairs);
	before = real_etcd_dump();
	assert_fails(refusals[_i].node, refusals[_i].message);
	ck_assert_str_eq(real_etcd_dump(), before);
}
END_TEST

START_TEST(unreadable_slot_is_passed_over_aloud)
{
	struct outcome outcome;

	start_with_absent_n2();
	real_etcd_put(WORDS(HOME "member/slot/\\x1b", "node=n2 boot=b9"));
	outcome = ETLM("fence", "confirm", "n2");
	ck_assert_str_eq(outcome.out, RECORDED);
	assert_contains(outcome.err, "unreadable key " HOME "member/slot/\\x1b\n");
}
END_TEST

START_TEST(more_boots_than_a_transaction_holds_take_a_second_run)
{
	struct outcome first;

	start_with_absent_n2();
	real_etcd_put_many(CENSUS "doomed/n2/", ETCD_MAX_OPS, "", "stopped=no machine=");
	first = ETLM("fence", "confirm", "n2");
	ck_assert_int_eq(first.exit_code, 1);
	assert_contains(first.err, "more boots are left");
	confirm();
	ck_assert_ptr_null(strstr(census_dump(), "stopped=no"));
}
END_TEST

START_TEST(lost_etcd_is_named)
{
	etcd_cluster_kill(start_with_absent_n2(), 0);
	assert_fails("n2", "etcd does not answer: 127.0.0.1:");
}
END_TEST

static void start_losing_replies(unsigned count)
{
	relay_start(etcd_cluster_endpoints(start_with_absent_n2())[0], "stopped=yes", count);
}

static void return_n2(void)
{
	real_etcd_put(WORDS(CENSUS "member/n2", MEMBER_VALUE("b2")));
}

static void found_again(void)
{
	real_etcd_put(WORDS(FORMAT_KEY, "version=1 uuid=other"));
}

static void (*const surprises[])(void) = { return_n2, found_again };

START_TEST(change_between_read_and_write_stops_it)
{
	start_losing_replies(0);
	relay_before_write(surprises[_i]);
	assert_fails("n2", "nothing changed: the node or the cluster has just changed");
	ck_assert_ptr_null(strstr(census_dump(), "doomed"));
	relay_stop();
}
END_TEST

/* Only once the write has landed, which the first bytes from etcd do not prove. */
static void reboot_n2(void)
{
	while (!strstr(census_dump(), "stopped=yes"))
		continue;
	real_etcd_put(WORDS(CENSUS "member/n2", MEMBER_VALUE("b3")));
}

START_TEST(lost_reply_is_settled_by_reading_back)
{
	start_losing_replies(1);
	relay_on_loss(reboot_n2);
	ck_assert_str_eq(confirm(), RECORDED);
	assert_contains(census_dump(), "stopped=yes machine=m-n2 @3\n");
	ck_assert_uint_eq(relay_stop(), 1);
}
END_TEST

START_TEST(outcome_that_stays_unknown_is_called_so)
{
	start_losing_replies(UINT_MAX);
	assert_fails("n2", "may or may not be recorded");
	ck_assert_uint_gt(relay_stop(), 1);
}
END_TEST

void add_confirm_cases(TCase *tcase)
{
	tcase_add_test(tcase, absent_boot_is_recorded_once);
	tcase_add_test(tcase, every_boot_but_the_live_one_is_recorded);
	tcase_add_loop_test(tcase, refusal_changes_nothing, 0, ARRAY_SIZE(refusals));
	tcase_add_test(tcase, unreadable_slot_is_passed_over_aloud);
	tcase_add_test(tcase, more_boots_than_a_transaction_holds_take_a_second_run);
	tcase_add_test(tcase, lost_etcd_is_named);
	tcase_add_loop_test(tcase, change_between_read_and_write_stops_it, 0,
			    ARRAY_SIZE(surprises));
	tcase_add_test(tcase, lost_reply_is_settled_by_reading_back);
	tcase_add_test(tcase, outcome_that_stays_unknown_is_called_so);
}
