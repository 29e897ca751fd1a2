// SPDX-License-Identifier: Apache-2.0
/* etlm node remove against a real etcd. */
#include <signal.h>

#include "cli/cases.h"
#include "cli/peer.h"
#include "cli/relay.h"

#define GENERATION "/etlm/c/gen/n2"
#define SEQUENCE "/etlm/c/seq/n2"

static struct etcd_cluster *etcd;

static void put_absent_n2(void)
{
	etcd = real_etcd_start(1);
	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE, GENERATION, "generation=3 boot=b2 machine=m",
			    SEQUENCE, "commits=5 run=0000000000000001", CENSUS "doomed/n2/b1",
			    "stopped=yes machine=m", CENSUS "doomed/n22/b1",
			    "stopped=no machine="));
}

static void delete_key(const char *key)
{
	etcd_cluster_ctl(etcd, WORDS("del", key), NULL, 0);
}

static void assert_refused(const char *node, const char *message)
{
	const char *before = real_etcd_dump();
	struct outcome outcome = ETLM("node", "remove", node);

	ck_assert_int_eq(outcome.exit_code, 1);
	assert_contains(outcome.err, message);
	ck_assert_str_eq(real_etcd_dump(), before);
}

static void assert_refused_while(const char *key, const char *value, const char *message)
{
	real_etcd_put(WORDS(key, value));
	assert_refused("n2", message);
	delete_key(key);
}

START_TEST(node_goes_only_once_nothing_depends_on_it)
{
	const char *left =
		FORMAT_KEY ": " FORMAT_VALUE " @2\n" GENERATION
			   ": generation=4 boot=b2 machine=m removed=yes @11\n" CENSUS
			   "doomed/n2/b1: stopped=yes machine=m @2\n" CENSUS
			   "doomed/n2/b2: stopped=yes machine=m cause=order by=removal @11\n" CENSUS
			   "doomed/n22/b1: stopped=no machine= @2\n" SEQUENCE
			   ": commits=5 run=0000000000000001 @2\n";

	put_absent_n2();
	assert_refused("n222", "is unknown; the nearest is \"n22\"");
	assert_refused_while(CENSUS "member/n2", MEMBER_VALUE("b2"), "node n2 is live");
	assert_refused_while(HOME "member/slot/01", SLOT_VALUE("n2", "b1"),
			     "still has a slot in volume home");
	assert_refused_while(HOME "member/slot/01", "node=n2 boot", "member/slot/01 is unreadable");
	assert_refused_while(CENSUS "doomed/n2/b2", "stopped=no machine=m", "may still be running");

	ck_assert_str_eq(ETLM("node", "remove", "n2").out, "node n2 is removed\n");
	ck_assert_str_eq(real_etcd_dump(), left);
	ck_assert_str_eq(workspace_compact(ETLM("node", "remove", "n2", "--json").out),
			 "{'node':'n2','removed':true}");
	ck_assert_str_eq(real_etcd_dump(), left);
	assert_contains(ETLM("fence", "n2").err, "is unknown");
}
END_TEST

/* A daemon that is not a member at the moment can still commit. */
static void join_as_n2(void)
{
	real_etcd_put(WORDS(SEQUENCE, "commits=6 run=0000000000000001", HOME "member/slot/01",
			    SLOT_VALUE("n2", "b2")));
}

START_TEST(node_that_joins_meanwhile_stays)
{
	put_absent_n2();
	relay_start(etcd_cluster_endpoints(etcd)[0], "removed=yes", 0);
	relay_before_write(join_as_n2);
	assert_contains(ETLM("node", "remove", "n2").err, "still has a slot");
	assert_contains(real_etcd_dump(), "generation=3 boot=b2");
	relay_stop();
}
END_TEST

START_TEST(removed_node_that_was_only_cut_off_halts_nobody)
{
	etcd = peers_setup();
	peer_start(2, "b2", WORDS(NULL));
	peer_signal(2, SIGSTOP);
	delete_key(CENSUS "member/n2");
	ck_assert_int_eq(ETLM("node", "remove", "n2").exit_code, 0);
	peer_signal(2, SIGCONT);
	peer_await(2, "this node has been fenced");
	assert_lacks(real_etcd_dump(), "halted");

	peer_signal(2, SIGKILL);
	peer_launch(2, "b2", WORDS(NULL));
	peer_await(2, "this node has been fenced");
	peer_signal(2, SIGKILL);
	peer_start(2, "b3", WORDS("home"));
	assert_contains(real_etcd_dump(), GENERATION ": generation=3 boot=b3");
}
END_TEST

static void stop_n2(void)
{
	peer_signal(2, SIGKILL);
	delete_key(CENSUS "member/n2");
}

/* b1 was wrongly said to have stopped, b2 was never doomed, and b3 has had the name since. */
START_TEST(removed_boots_stay_fenced_once_their_name_is_reused)
{
	etcd = peers_setup();
	real_etcd_put(WORDS(GENERATION, "generation=3 boot=b2 machine=m-n2", SEQUENCE,
			    "commits=5 run=0000000000000001"));
	real_etcd_put(WORDS(CENSUS "doomed/n2/b1", "stopped=yes machine=m-n2"));
	ck_assert_int_eq(ETLM("node", "remove", "n2").exit_code, 0);
	peer_start(2, "b3", WORDS(NULL));
	stop_n2();
	peer_launch(2, "b1", WORDS(NULL));
	peer_await(2, "this node has been fenced");
	stop_n2();
	peer_launch(2, "b2", WORDS(NULL));
	peer_await(2, "this node has been fenced");
	assert_contains(real_etcd_dump(), GENERATION ": generation=5 boot=b3");
	assert_contains(real_etcd_dump(), SEQUENCE ": commits=6 ");
	assert_lacks(ETLM("status", "--keys").out, "unreadable");
}
END_TEST

void add_remove_cases(TCase *tcase)
{
	tcase_add_test(tcase, node_goes_only_once_nothing_depends_on_it);
	tcase_add_test(tcase, node_that_joins_meanwhile_stays);
	tcase_add_test(tcase, removed_node_that_was_only_cut_off_halts_nobody);
	tcase_add_test(tcase, removed_boots_stay_fenced_once_their_name_is_reused);
}
