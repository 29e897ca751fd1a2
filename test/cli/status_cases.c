// SPDX-License-Identifier: Apache-2.0
/* etlm status against a real etcd and a daemon inside the test. */
#include <limits.h>
#include <stdlib.h>
#include <time.h>

#include "cli/cases.h"
#include "cli/local_daemon.h"
#include "cli/real_etcd.h"
#include "cli/relay.h"
#include "tool/client.h"

#define INODE "inode/0000000000012abc"
#define RGRP "rgrp/0000000000000011"

static struct etcd_cluster *start_ready_node(void)
{
	struct etcd_cluster *cluster = real_etcd_start(1);

	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE));
	ck_assert(local_daemon_start("c"));
	local_daemon_register();
	workspace.meanwhile = local_daemon_turn;
	return cluster;
}

static const char *status_text(int exit_code)
{
	struct outcome outcome = ETLM("status", PATIENTLY);

	ck_assert_msg(outcome.exit_code == exit_code, "exit code %d:\n%.3000s", outcome.exit_code,
		      outcome.out);
	ck_assert_str_eq(outcome.err, "");
	return outcome.out;
}

static const char *status_json(int exit_code)
{
	struct outcome outcome = ETLM("status", "--json", PATIENTLY);

	ck_assert_int_eq(outcome.exit_code, exit_code);
	return workspace_compact(outcome.out);
}

/* n3 is gone, and n2 has a slot in "www" from before its last boot. */
static void put_busy_cluster(void)
{
	static const char *const pairs[][2] = {
		{ "/etlm/c/gen/n1", "generation=1 boot=b1 machine=" },
		{ "/etlm/c/seq/n1", "commits=5 run=0000000000000001" },
		{ CENSUS "member/n1", MEMBER_VALUE("b1") },
		{ CENSUS "member/n2", "boot=b2 machine=m2 version=0.2.0" },
		{ HOME "journal/0000000000000000", "exists" },
		{ HOME "member/epoch", "generation=4" },
		{ HOME "member/failed/03", "generation=4" },
		{ HOME "member/slot/01", SLOT_VALUE("n1", "b1") },
		{ HOME "member/slot/02", SLOT_VALUE("n2", "b2") },
		{ HOME "member/slot/03", SLOT_VALUE("n3", "b3") },
		{ HOME "claim/inode/0000000000012000/n2", "EX=000-00f PR=abc" },
		{ HOME "claim/inode/0000000000012000/n3", "EX=100-1ff PR=" },
		{ HOME "hold/" INODE "/PR/n1", "request=1" },
		{ HOME "hold/" INODE "/PR/n3", "request=2" },
		{ HOME "hold/" RGRP "/EX/n3", "request=3" },
		{ HOME "wait/" INODE "/n1", "queued wanted=EX held=PR request=4" },
		{ HOME "wait/" RGRP "/n2", "asking wanted=PR held=none request=5" },
		{ HOME "wait/" RGRP "/n3", "granted wanted=EX held=none request=3 lvb=absent" },
		{ "/etlm/c/ls/www/member/epoch", "generation=1" },
		{ "/etlm/c/ls/www/member/slot/01", SLOT_VALUE("n2", "b0") },
		{ NULL },
	};

	real_etcd_put((const char *const *)pairs);
}

START_TEST(tables_show_members_slots_and_who_blocks)
{
	const char *endpoint = etcd_cluster_endpoints(start_ready_node())[0];
	const char *text;

	local_daemon_mount("home");
	put_busy_cluster();
	text = status_text(1);
	*strstr(text, "\nETCD MEMBER") = '\0';
	ck_assert_str_eq(
		text,
		arena_printf(workspace.arena,
			     "Status: NOT READY\n"
			     "PROBLEM: recovery of node n3 on volume home (absent) waits for its "
			     "return, or a survivor to doom it\n"
			     "PROBLEM: recovery of node n2 on volume www (absent) waits for its "
			     "return, or a survivor to doom it\n"
			     "\n"
			     "Node n1: etlmd " ETLM_VERSION
			     ", registered, etcd memory:1, commits 1\n"
			     "\n"
			     "VOLUME  STATE    SLOT  GENERATION\n"
			     "home    mounted  1     1\n"
			     "\n"
			     "Cluster c: UUID " UUID ", schema version 1, read from %s\n"
			     "\n"
			     "MEMBER  STATE   VERSION  BOOT\n"
			     "n1      live    0.1.0    b1\n"
			     "n2      live    0.2.0    b2\n"
			     "n3      absent  -        b3\n"
			     "n2      absent  -        b0\n"
			     "\n"
			     "Volume home: generation 4, claims 2, holds 3, waits 2\n"
			     "\n"
			     "SLOT  JOURNAL  NODE  STATE   FAILED\n"
			     "1     0        n1    live    no\n"
			     "2     1        n2    live    no\n"
			     "3     2        n3    absent  yes\n"
			     "\n"
			     "LOCK                    WAITER  HOLDS  WANTS  TRY  BLOCKED BY\n"
			     "inode/0000000000012abc  n1      PR     EX     no   n3 holds PR, n2 "
			     "claims PR\n"
			     "rgrp/0000000000000011   n2      -      PR     yes  n3 holds EX\n"
			     "\n"
			     "Volume www: generation 1, claims 0, holds 0, waits 0\n"
			     "\n"
			     "SLOT  JOURNAL  NODE  STATE   FAILED\n"
			     "1     0        n2    absent  no\n",
			     endpoint));
}
END_TEST

START_TEST(json_has_the_documented_fields)
{
	const char *json;

	start_ready_node();
	put_busy_cluster();
	json = status_json(1);
	assert_contains(json, "{'ready':false,'problems':['recovery of node n3 ");
	assert_contains(json, "'registered':true,");
	assert_contains(json, "'cluster':'c','uuid':'" UUID
			      "','schema_version':1,'halted':false,'witness':null,'counted':true,");
	assert_contains(json,
			"'members':[{'node':'n1','state':'live','boot':'b1','version':'0.1.0'},");
	assert_contains(json, "'recoveries':[{'volume':'home','slot':3,'node':'n3','boot':'b3','"
			      "state':'absent','fencer':null,'waits_for':'its return");
	assert_contains(json, "{'node':'n3','state':'absent','boot':'b3','version':null}");
	assert_contains(
		json,
		"'volumes':[{'name':'home','generation':4,'slots':[{'slot':1,"
		"'journal':0,'node':'n1','boot':'b1','fence_by':[],'failed':false,'owes_answer':"
		"false,'state':'live'},");
	assert_contains(json, "'claims':2,'holds':3,'waits':2,'waiting':[{'lock':'" INODE "',"
			      "'node':'n1','wanted':'EX','held':'PR','try':false,'blockers':["
			      "{'node':'n3','by':'hold','mode':'PR'},"
			      "{'node':'n2','by':'claim','mode':'PR'}]},");
	assert_contains(json, "'unreadable_count':0,'unreadable':[],");
}
END_TEST

START_TEST(wait_for_bytes_names_the_nodes_that_have_them)
{
	start_ready_node();
	real_etcd_put(WORDS(HOME "claim/plock/0000000000012abc/n2", "EX:0-4 PR:5-9",
			    HOME "claim/plock/0000000000012abc/n3", "EX:10-end",
			    HOME "wait/plock/0000000000012abc/0000000000000007/n1",
			    "queued EX:5-9"));
	assert_contains(
		status_json(0),
		"'claims':2,'holds':0,'waits':1,'waiting':[{'lock':'plock/0000000000012abc',"
		"'node':'n1','wanted':'EX','held':null,'try':false,'blockers':["
		"{'node':'n2','by':'claim','mode':'PR'}]}]");
}
END_TEST

#define DOOM CENSUS "doomed/n2/b2"
#define DOOMED DOOM, "stopped=no machine="
#define FENCER CENSUS "fence/n2", "fencer=n1"

static void start_with_slot_of_n2(void)
{
	start_ready_node();
	real_etcd_put(WORDS(HOME "member/epoch", "generation=1", HOME "member/slot/02",
			    SLOT_VALUE("n2", "b2")));
}

static const struct {
	const char *pairs[7], *problem;
} stages[] = {
	{ { FENCER }, "(absent) waits for its return" },
	{ { DOOMED }, "(doomed) waits for a survivor that can fence it" },
	{ { DOOMED, CENSUS "member/n2", MEMBER_VALUE("b2") }, "(doomed) waits" },
	{ { DOOMED, FENCER }, "(fencing, fencer n1) waits for proof" },
	{ { DOOM, "stopped=yes machine=" }, "(stopped) waits for a node that mounts" },
	{ { DOOMED, FENCER, HOME "member/recovery/02", "fencer=n1" },
	  "(purging, fencer n1) waits for the purge" },
};

START_TEST(each_stage_of_recovery_is_a_problem_that_names_the_node)
{
	start_with_slot_of_n2();
	real_etcd_put(stages[_i].pairs);
	assert_contains(status_json(1),
			arena_printf(workspace.arena,
				     "'problems':['recovery of node n2 on volume home %s",
				     stages[_i].problem));
}
END_TEST

START_TEST(unanswered_roll_call_is_a_warning_until_it_is_answered)
{
	start_with_slot_of_n2();
	real_etcd_put(WORDS(CENSUS "member/n2", MEMBER_VALUE("b2"), HOME "member/present/02",
			    "called=now"));
	real_etcd_put(WORDS(CENSUS "member/n1", MEMBER_VALUE("b1"), HOME "member/slot/01",
			    SLOT_VALUE("n1", "b1"), HOME "member/present/01", "called=now"));
	assert_contains(status_text(0), "ready\nWARNING: node n2 has not answered a roll call on "
					"volume home; the caller's new locks wait\n\n");
	real_etcd_put(WORDS(HOME "member/present/02", "called=4"));
	assert_contains(status_text(0), "Status: ready\n\n");
}
END_TEST

START_TEST(fenced_boot_that_may_run_is_a_warning_until_it_is_confirmed)
{
	start_ready_node();
	real_etcd_put(WORDS(DOOMED));
	assert_contains(status_text(0), "WARNING: node n2 (boot b2) is fenced but may still be");
	assert_contains(status_json(0), "'shut_out':[{'node':'n2','boot':'b2'}]");
	ck_assert_int_eq(ETLM("fence", "confirm", "n2").exit_code, 0);
	assert_contains(status_json(0), "'recoveries':[],'shut_out':[]");
}
END_TEST

START_TEST(boot_that_is_not_fenced_yet_is_not_called_so)
{
	start_with_slot_of_n2();
	real_etcd_put(WORDS(DOOMED));
	assert_contains(status_json(1), "'shut_out':[]");
}
END_TEST

START_TEST(halted_cluster_names_its_witness)
{
	start_ready_node();
	real_etcd_put(WORDS("/etlm/c/halted", "witness=n3"));
	assert_contains(status_text(1), "PROBLEM: the cluster is halted: node n3 found");
	assert_contains(status_json(1), "'halted':true,'witness':'n3'");
	real_etcd_put(WORDS("/etlm/c/halted", "\\x1b"));
	assert_contains(status_json(1), "'halted':true,'witness':null");
}
END_TEST

START_TEST(failed_fence_of_the_daemon_is_shown)
{
	const char *text;

	start_ready_node();
	local_daemon_mount("home");
	local_daemon_lose_peer();
	text = status_text(1);
	assert_contains(
		text,
		"PROBLEM: the last fence of node n2 on volume home failed: agent: no? power\n");
	assert_contains(text,
			"RECOVERING  VOLUME  STATE    FOR\nn2          home    fencing  0.3 s\n");
}
END_TEST

START_TEST(every_unreadable_key_is_shown_as_text)
{
	static const char *const pairs[][2] = {
		{ "/etlm/c/", "\\x1b[2J\\x00\\x7f\\xff\\x5c" },
		{ "/etlm/c/format2", FORMAT_VALUE },
		{ "/etlm/c/gen/n1", "generation=" },
		{ "/etlm/c/seq/n1", "commits=1" },
		{ CENSUS "member/n1", "boot=b1" },
		{ CENSUS "member/n2\\x00", MEMBER_VALUE("b2") },
		{ "/etlm/c/ls/home", "generation=1" },
		{ "/etlm/c/ls/\\xc3(/member/epoch", "generation=1" },
		{ HOME "claim/inode/0000000000012000/\\x0a", "EX=000 PR=" },
		{ HOME "hold/" INODE "/XX/n2", "request=1" },
		{ HOME "lvb/" RGRP, "valid:" },
		{ HOME "member/slot/00", SLOT_VALUE("n1", "b1") },
		{ HOME "member/slot/02", "node=\\x1b" },
		{ HOME "journal/1", "exists" },
		{ CENSUS "doomed/n2", "stopped=no machine=" },
		{ CENSUS "fence/n2", "fencer=\\x07" },
		{ "/etlm/c/halted2", "witness=n1" },
		{ HOME "note", "hello" },
		{ HOME "wait/" RGRP "/n2", "queued" },
		{ NULL },
	};
	const char *text, *json;

	start_ready_node();
	real_etcd_put((const char *const *)pairs);
	real_etcd_put(WORDS(HOME "wait/" INODE "/n1", "queued wanted=PR held=none request=1"));
	text = status_text(1);
	assert_contains(text, "PROBLEM: etcd has 19 unreadable keys\n");
	for (size_t i = 0; pairs[i][0]; i++) {
		assert_contains(text, arena_printf(workspace.arena, "\n%s  ", pairs[i][0]));
		assert_contains(text, arena_printf(workspace.arena, "  %s\n", pairs[i][1]));
	}
	assert_contains(text, "? holds EX, ?/\\x0a claims EX\n");
	json = status_json(1);
	assert_contains(json,
			"'unreadable_count':19,'unreadable':[{'key':'/etlm/c/','value':'\\\\x1b[");
}
END_TEST

START_TEST(keys_of_other_commands_are_passed_over)
{
	start_ready_node();
	real_etcd_put(WORDS("/etlm/c/inquiry/x", "\\x1b", "/etlm/c/etcd/y", ""));
	real_etcd_put(WORDS(HISTORY_KEY, HISTORY_VALUE));
	assert_contains(status_json(0), "'unreadable_count':0,");
	real_etcd_put(WORDS(HISTORY_KEY, "node="));
	assert_contains(status_json(1), "'unreadable_count':1,");
}
END_TEST

START_TEST(each_member_of_etcd_is_shown_and_a_lost_one_is_a_warning)
{
	struct etcd_cluster *cluster = real_etcd_start(3);
	const char *lost = etcd_cluster_endpoints(cluster)[2], *json, *text;

	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE));
	json = status_json(1);
	assert_contains(json, "'warnings':[],");
	assert_contains(json, "'reachable':true,'error':null,'role':'leader','version':'3.");
	assert_contains(json, "'role':'follower'");
	assert_contains(json, "'quota_bytes':2147483648,'alarms':null}]}");
	assert_lacks(json, "'latency_us':null");
	assert_lacks(json, "'size_bytes':0");

	etcd_cluster_kill(cluster, 2);
	etcd_cluster_await(cluster, 0);
	text = status_text(1);
	assert_contains(text, arena_printf(workspace.arena,
					   "WARNING: etcd member %s does not serve: ", lost));
	assert_contains(text, arena_printf(workspace.arena, "\n%s  no  ", lost));
	assert_contains(text, " MiB  2048.0 MiB\n");

	/* The last one has no quorum, and is still told from those that are silent. */
	etcd_cluster_pause(cluster, 1);
	json = workspace_compact(ETLM("status", "--json", "--timeout=3s").out);
	assert_lacks(json, arena_printf(workspace.arena,
					"'%s','reachable':false,'error':'no reply in time'",
					etcd_cluster_endpoints(cluster)[0]));
}
END_TEST

START_TEST(long_value_is_cut)
{
	start_ready_node();
	real_etcd_put(WORDS("/etlm/c/big", arena_printf(workspace.arena, "%0100000d", 0)));
	assert_contains(status_text(1), "000...\n");
}
END_TEST

START_TEST(counts_span_pages_and_waits_are_bounded)
{
	const char *endpoint = etcd_cluster_endpoints(start_ready_node())[0], *text;

	real_etcd_put_many(HOME "hold/inode/", CLIENT_PAGE_KEYS + 7, "/EX/n2", "request=1");
	real_etcd_put_many(HOME "wait/inode/", 60, "/n1", "queued wanted=EX held=none request=1");
	text = status_text(0);
	assert_contains(
		text, arena_printf(workspace.arena, "holds %d, waits 60\n", CLIENT_PAGE_KEYS + 7));
	assert_contains(text, "n2 holds EX\nWaits not shown: 10\n");

	/* The second page starts at a hold that nobody waits for, and never comes. */
	local_daemon_stop();
	relay_start(endpoint, arena_printf(workspace.arena, "%016x/EX/n2", CLIENT_PAGE_KEYS - 2),
		    UINT_MAX);
	text = status_text(1);
	assert_contains(text, "WARNING: there was no time to count and check the keys of locks");
	assert_contains(text, "Volume home: generation 0, waits 60\n");
	assert_contains(text, "n2 holds EX\nWaits not shown: 10\n");
	assert_contains(status_json(1), "'claims':null,'holds':null,'waits':60,");
	ck_assert_uint_eq(relay_stop(), 2);
}
END_TEST

START_TEST(more_than_a_page_of_keys_with_a_nul_is_passed)
{
	const char *text;

	start_ready_node();
	real_etcd_put_many("/etlm/c/junk\\x00", CLIENT_PAGE_KEYS + 1, "", "");
	real_etcd_put(WORDS(CENSUS "member/n9", MEMBER_VALUE("b9")));
	text = status_text(1);
	assert_contains(text, "\nn9      live");
	assert_contains(text, "Unreadable keys not shown: ");
}
END_TEST

START_TEST(cluster_that_was_never_founded_is_named_by_both)
{
	const char *text;

	real_etcd_start(1);
	ck_assert(local_daemon_start("c"));
	workspace.meanwhile = local_daemon_turn;
	text = status_text(1);
	assert_contains(text, "Status: NOT READY\nPROBLEM: etcd has no cluster \"c\"");
	assert_contains(text, "PROBLEM: etlmd waits: etcd has no cluster \"c\"");
	assert_contains(text, ", not registered, ");
}
END_TEST

START_TEST(problem_of_a_volume_is_not_ready)
{
	start_ready_node();
	local_daemon_mount("a b");
	assert_contains(status_text(1), "PROBLEM: volume a b waits: a volume's name may have only");
}
END_TEST

START_TEST(daemon_of_another_cluster_is_not_ready)
{
	start_ready_node();
	local_daemon_stop();
	ck_assert(local_daemon_start("other"));
	local_daemon_register();
	assert_contains(status_text(1), "PROBLEM: etlmd serves cluster \"other\", not \"c\"\n");
}
END_TEST

START_TEST(without_the_daemon_etcd_is_still_shown)
{
	const char *text;

	start_ready_node();
	local_daemon_stop();
	workspace.meanwhile = NULL;
	text = status_text(1);
	assert_contains(text, "etlmd.sock: it is not running\n");
	assert_contains(text, "Cluster c: UUID " UUID);
	assert_contains(status_json(1), "'daemon':null,'etcd':{");
}
END_TEST

START_TEST(without_etcd_the_daemon_is_still_shown)
{
	const char *text;

	etcd_cluster_kill(start_ready_node(), 0);
	text = status_text(1);
	assert_contains(text, "PROBLEM: etcd does not answer: 127.0.0.1:");
	assert_contains(text, "Node n1: etlmd ");
	assert_contains(status_json(1), "'etcd':null,");
}
END_TEST

START_TEST(frozen_daemon_and_etcd_do_not_hold_it_up)
{
	const char *text;
	time_t start;

	etcd_cluster_pause(start_ready_node(), 0);
	workspace.meanwhile = NULL;
	start = time(NULL);
	text = ETLM("status").out;
	/* Generous to a busy machine, and still far below the configured timeout. */
	ck_assert_int_lt(time(NULL) - start, REAL_ETCD_TIMEOUT_MS / 1000 / 4);
	assert_contains(text, ": no reply in time\nPROBLEM: etlmd does not answer on ");
	assert_contains(text, "etlmd.sock: no reply in time\n");
	assert_contains(text, "WARNING: etcd member 127.0.0.1:");
}
END_TEST

void add_status_cases(TCase *tcase)
{
	tcase_add_test(tcase, tables_show_members_slots_and_who_blocks);
	tcase_add_test(tcase, json_has_the_documented_fields);
	tcase_add_loop_test(tcase, each_stage_of_recovery_is_a_problem_that_names_the_node, 0,
			    ARRAY_SIZE(stages));
	tcase_add_test(tcase, unanswered_roll_call_is_a_warning_until_it_is_answered);
	tcase_add_test(tcase, fenced_boot_that_may_run_is_a_warning_until_it_is_confirmed);
	tcase_add_test(tcase, boot_that_is_not_fenced_yet_is_not_called_so);
	tcase_add_test(tcase, halted_cluster_names_its_witness);
	tcase_add_test(tcase, failed_fence_of_the_daemon_is_shown);
	tcase_add_test(tcase, every_unreadable_key_is_shown_as_text);
	tcase_add_test(tcase, wait_for_bytes_names_the_nodes_that_have_them);
	tcase_add_test(tcase, keys_of_other_commands_are_passed_over);
	tcase_add_test(tcase, each_member_of_etcd_is_shown_and_a_lost_one_is_a_warning);
	tcase_add_test(tcase, long_value_is_cut);
	tcase_add_test(tcase, counts_span_pages_and_waits_are_bounded);
	tcase_add_test(tcase, more_than_a_page_of_keys_with_a_nul_is_passed);
	tcase_add_test(tcase, cluster_that_was_never_founded_is_named_by_both);
	tcase_add_test(tcase, problem_of_a_volume_is_not_ready);
	tcase_add_test(tcase, daemon_of_another_cluster_is_not_ready);
	tcase_add_test(tcase, without_the_daemon_etcd_is_still_shown);
	tcase_add_test(tcase, without_etcd_the_daemon_is_still_shown);
	tcase_add_test(tcase, frozen_daemon_and_etcd_do_not_hold_it_up);
}
