// SPDX-License-Identifier: Apache-2.0
/* etlm fence, fence test and fence history, against a real etcd and real nodes. */
#include <time.h>

#include "cli/cases.h"
#include "cli/peer.h"
#include "cli/relay.h"

#define WWW "/etlm/c/ls/www/"
#define PLUGGED(node, boot, plug)                                                                  \
	"node=" node " boot=" boot                                                                 \
	" machine= generation=1 joined=1 key=0000000000000000 plug=" plug                          \
	" instance= watchdog_ms=0"

static struct etcd_cluster *etcd;

static void start_pair(void)
{
	peers_setup();
	peer_start(1, "b1", WORDS("home", "www"));
	peer_start(2, "b2", WORDS("home", "www"));
}

/* Two live nodes, as keys only. */
static struct etcd_cluster *put_pair(void)
{
	etcd = real_etcd_start(1);
	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE, HOME "member/epoch", "generation=2",
			    HOME "member/slot/01", PLUGGED("n1", "b1", "p1"), HOME "member/slot/02",
			    PLUGGED("n2", "b2", "p2"), CENSUS "member/n1", MEMBER_VALUE("b1"),
			    CENSUS "member/n2", MEMBER_VALUE("b2")));
	return etcd;
}

static const char *expect(struct outcome outcome, int exit_code)
{
	ck_assert_msg(outcome.exit_code == exit_code, "exit code %d:\n%.1500s%.1500s",
		      outcome.exit_code, outcome.out, outcome.err);
	return arena_printf(workspace.arena, "%s%s", outcome.out, outcome.err);
}

START_TEST(live_node_is_fenced_once_and_the_history_says_how)
{
	struct outcome outcome;
	const char *json;

	start_pair();
	ck_assert_str_eq(expect(ETLM("fence", "history"), 0), "Fences on record: 0\n");
	outcome = ETLM("fence", "n2", "--json");
	expect(outcome, 0);
	json = workspace_compact(outcome.out);
	assert_contains(json, "{'node':'n2','stopped':true,'fences':[{'time':'20");
	assert_contains(json,
			"'node':'n2','boot':'b2','volume':'www','cause':'order','fencer':'n1',"
			"'method':'agent','proof':'machine','took_ms':");
	assert_contains(json, "'volume':'home'");
	ck_assert_str_eq(agent_calls(), "action=off plug=n2 port=n2 port_as_ip=1\n");
	assert_lacks(real_etcd_dump(), "member/slot/02");
	peer_await(2, "this node has been fenced");

	assert_contains(expect(ETLM("fence", "n2"), 0), "node n2 is fenced, and has stopped\n");
	ck_assert_str_eq(agent_calls(), "action=off plug=n2 port=n2 port_as_ip=1\n");

	real_etcd_put(WORDS(HISTORY_KEY, HISTORY_VALUE));
	real_etcd_put(WORDS("/etlm/c/history/\\x1b", ""));
	outcome = ETLM("fence", "history");
	assert_contains(
		expect(outcome, 0),
		"Fences on record: 3\n\n"
		"TIME                  NODE  VOLUME  CAUSE    FENCER  METHOD       PROOF    TOOK\n"
		"2023-11-14T22:13:20Z  n3    www     absence  n2      reservation  disk     0.2 "
		"s\n");
	assert_contains(outcome.err, "unreadable key /etlm/c/history/\\x1b\n");
	assert_contains(workspace_compact(ETLM("fence", "history", "--json").out),
			"{'fences':[{'time':'2023-11-14T22:13:20Z','node':'n3','boot':'b3',");
}
END_TEST

START_TEST(failing_fence_frees_nothing_and_says_why_it_waits)
{
	const char *text;

	start_pair();
	agent_will("exit 1");
	assert_contains(expect(ETLM("fence", "n2", "--timeout=100ms"), 1),
			"node n2 is doomed but not yet fenced");
	peer_await(1, "exited with 1");
	text = expect(ETLM("fence", "n2", "--timeout=1s"), 1);
	assert_contains(text, "go on trying: the last fence of node n2 on volume ");
	assert_contains(text, "action=off exited with 1\n");
	assert_contains(real_etcd_dump(), HOME "member/slot/02");

	agent_will("sleep 1");
	assert_contains(expect(ETLM("fence", "n2"), 0), "\nwaiting: ");
}
END_TEST

/* As a survivor does that has the proof of a disk. */
static void recover_home(void)
{
	assert_contains(real_etcd_dump(), "doomed/n2/b2: stopped=no machine= cause=order");
	etcd_cluster_ctl(etcd, WORDS("del", HOME "member/slot/02"), NULL, 0);
}

START_TEST(volume_that_the_node_may_still_write_is_a_failure)
{
	put_pair();
	real_etcd_put(WORDS(WWW "member/epoch", "generation=1", WWW "member/slot/01",
			    PLUGGED("n2", "b2", "p2")));
	/* The command reads waits only once it has doomed the node. */
	relay_start(etcd_cluster_endpoints(etcd)[0], HOME "wait/", 0);
	relay_before_write(recover_home);
	assert_contains(expect(ETLM("fence", "n2"), 1), "may still write volume www");
	relay_stop();
}
END_TEST

static void assert_refused(const char *node, const char *message)
{
	const char *before = real_etcd_dump();

	assert_contains(expect(ETLM("fence", node), 1), message);
	ck_assert_str_eq(real_etcd_dump(), before);
}

START_TEST(fence_that_nobody_could_carry_out_changes_nothing)
{
	put_pair();
	assert_refused("N2", "node \"N2\" is unknown; the nearest is \"n2\"");
	assert_refused("histroy", "the nearest is \"etlm fence history\"");
	assert_refused("somewhere", "is unknown; \"etlm status\" lists the members");
	real_etcd_put(WORDS(CENSUS "member/idle", MEMBER_VALUE("b3")));
	assert_refused("idle", "node idle has no volume mounted");

	real_etcd_put(WORDS(WWW "member/slot/01", PLUGGED("n1", "b1", ""), WWW "member/slot/02",
			    PLUGGED("n2", "b2", "p2")));
	assert_refused("n2", "no live node shares volume www and a way to fence");
	real_etcd_put(WORDS(HOME "member/slot/01", PLUGGED("n1", "b1", "")));
	assert_refused("n2", "nobody could fence node n2: no live node shares volume home");
	real_etcd_put(WORDS(HOME "member/slot/01", PLUGGED("n1", "b1", "p2")));
	assert_refused("n2", "nobody could fence");
	real_etcd_put(WORDS(HOME "member/slot/01", PLUGGED("n1", "b0", "p1")));
	assert_refused("n2", "nobody could fence");
	real_etcd_put(WORDS(HOME "member/slot/01", PLUGGED("n1", "b1", "p1\\x0aaction=off")));
	assert_refused("n2", "etcd key " HOME "member/slot/01 is unreadable");
	real_etcd_put(WORDS(HOME "member/slot/01", PLUGGED("n1", "b1", "p1"), "/etlm/c/halted",
			    "witness=n1"));
	assert_refused("n2", "the cluster is halted");

	etcd_cluster_kill(etcd, 0);
	assert_contains(expect(ETLM("fence", "n2"), 1), "etcd does not answer: 127.0.0.1:");
	assert_contains(workspace_compact(ETLM("fence", "history", "--json").out),
			"{'error':'etcd does not answer");
}
END_TEST

static void doom_n1(void)
{
	real_etcd_put(WORDS(CENSUS "doomed/n1/b1", "stopped=no machine= cause=order"));
}

START_TEST(two_nodes_that_fence_each_other_are_not_both_doomed)
{
	relay_start(etcd_cluster_endpoints(put_pair())[0], "cause=order", 0);
	relay_before_write(doom_n1);
	assert_contains(expect(ETLM("fence", "n2"), 1), "nobody could fence node n2");
	assert_lacks(real_etcd_dump(), "doomed/n2");
	relay_stop();
}
END_TEST

START_TEST(frozen_etcd_holds_no_command_up)
{
	time_t start;

	etcd_cluster_pause(put_pair(), 0);
	start = time(NULL);
	assert_contains(expect(ETLM("fence", "n2"), 1), "etcd does not answer");
	/* Generous to a busy machine, and still far below the configured timeout. */
	ck_assert_int_lt(time(NULL) - start, REAL_ETCD_TIMEOUT_MS / 1000 / 4);
}
END_TEST

START_TEST(drill_asks_for_the_status_and_writes_nothing)
{
	const char *before, *text;

	start_pair();
	peer_await(1, "'slot':1,'generation':2},{");
	peer_await(1, "'slot':1,'generation':2}]");
	before = real_etcd_dump();
	ck_assert_str_eq(ETLM("fence", "test", "n2").out,
			 "Drill against node n2: passed\n\n"
			 "VOLUME  METHOD  RESULT  DETAIL\n"
			 "home    agent   passed  the agent finds plug n2, and it is on\n"
			 "www     agent   passed  the agent finds plug n2, and it is on\n");
	ck_assert_str_eq(agent_calls(), "action=status plug=n2 port=n2 port_as_ip=1\naction=status "
					"plug=n2 port=n2 port_as_ip=1\n");

	agent_will("exit 2");
	assert_contains(workspace_compact(ETLM("fence", "test", "n2", "--json").out),
			"{'node':'n2','passed':false,'results':[{'volume':'home','method':'agent',"
			"'passed':false,'detail':'the agent says that plug n2 is off;");
	assert_contains(expect(ETLM("fence", "test", "n1"), 1), "a node never fences itself");
	assert_contains(expect(ETLM("fence", "test", "n22"), 1),
			"shares no volume with this node; the nearest that does is n2");

	agent_will("while [ -e will ]; do sleep 0.1; done");
	text = expect(ETLM("fence", "test", "n2", "--timeout=100ms"), 1);
	assert_contains(text, "not finished in time: etlmd is trying the ways to fence node n2");
	assert_contains(expect(ETLM("fence", "test", "n2"), 1),
			"a drill against n2 is still running");
	ck_assert_str_eq(real_etcd_dump(), before);
	assert_lacks(agent_calls(), "action=off");

	peers_stop();
	assert_contains(expect(ETLM("fence", "test", "n2"), 1), "etlmd.sock: it is not running");
}
END_TEST

void add_fence_cases(TCase *tcase)
{
	tcase_add_test(tcase, live_node_is_fenced_once_and_the_history_says_how);
	tcase_add_test(tcase, failing_fence_frees_nothing_and_says_why_it_waits);
	tcase_add_test(tcase, volume_that_the_node_may_still_write_is_a_failure);
	tcase_add_test(tcase, fence_that_nobody_could_carry_out_changes_nothing);
	tcase_add_test(tcase, two_nodes_that_fence_each_other_are_not_both_doomed);
	tcase_add_test(tcase, frozen_etcd_holds_no_command_up);
	tcase_add_test(tcase, drill_asks_for_the_status_and_writes_nothing);
}
