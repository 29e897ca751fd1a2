// SPDX-License-Identifier: Apache-2.0
/* etlm status against a real etcd and a daemon inside the test. */
#include <jansson.h>
#include <stdlib.h>
#include <time.h>

#include "cli/cases.h"
#include "cli/client.h"
#include "cli/local_daemon.h"
#include "cli/real_etcd.h"

#define HOME "/etlm/c/ls/home/"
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
	struct outcome outcome = ETLM("status");

	ck_assert_msg(outcome.exit_code == exit_code, "exit code %d:\n%.3000s", outcome.exit_code,
		      outcome.out);
	ck_assert_str_eq(outcome.err, "");
	return outcome.out;
}

/* Compact and with ' for ", to be legible in a C string. */
static const char *status_json(int exit_code)
{
	struct outcome outcome = ETLM("status", "--json");
	json_t *report = json_loads(outcome.out, JSON_REJECT_DUPLICATES, NULL);
	size_t size = json_dumpb(report, NULL, 0, JSON_COMPACT);
	char *text = arena_alloc(workspace.arena, size + 1);

	ck_assert_ptr_nonnull(report);
	ck_assert_int_eq(outcome.exit_code, exit_code);
	json_dumpb(report, text, size, JSON_COMPACT);
	json_decref(report);
	for (char *quote = text; (quote = strchr(quote, '"'));)
		*quote = '\'';
	return text;
}

/* n3 is gone, and n2 has a slot in "www" from before its last boot. */
static void put_busy_cluster(void)
{
	static const char *const pairs[][2] = {
		{ "/etlm/c/gen/n1", "generation=1" },
		{ "/etlm/c/seq/n1", "commits=5 run=0000000000000001" },
		{ "/etlm/c/member/n1", "boot=b1 version=0.1.0" },
		{ "/etlm/c/member/n2", "boot=b2 version=0.2.0" },
		{ HOME "member/epoch", "generation=4" },
		{ HOME "member/failed/03", "generation=4" },
		{ HOME "member/slot/01", "node=n1 boot=b1 joined=1" },
		{ HOME "member/slot/02", "node=n2 boot=b2 joined=2" },
		{ HOME "member/slot/03", "node=n3 boot=b3 joined=3" },
		{ HOME "claim/inode/0000000000012000/n2", "EX=000-00f PR=abc" },
		{ HOME "claim/inode/0000000000012000/n3", "EX=100-1ff PR=" },
		{ HOME "hold/" INODE "/PR/n1", "request=1" },
		{ HOME "hold/" INODE "/PR/n3", "request=2" },
		{ HOME "hold/" RGRP "/EX/n3", "request=3" },
		{ HOME "wait/" INODE "/n1", "queued wanted=EX held=PR request=4" },
		{ HOME "wait/" RGRP "/n2", "asking wanted=PR held=none request=5" },
		{ HOME "wait/" RGRP "/n3", "granted wanted=EX held=none request=3 lvb=absent" },
		{ "/etlm/c/ls/www/member/epoch", "generation=1" },
		{ "/etlm/c/ls/www/member/slot/01", "node=n2 boot=b0 joined=1" },
		{ NULL },
	};

	real_etcd_put((const char *const *)pairs);
}

START_TEST(tables_show_members_slots_and_who_blocks)
{
	const char *endpoint = etcd_cluster_endpoints(start_ready_node())[0];

	local_daemon_mount("home");
	put_busy_cluster();
	ck_assert_str_eq(
		status_text(0),
		arena_printf(workspace.arena,
			     "Status: ready\n"
			     "WARNING: node n3 (boot b3) is absent and its locks are still held; "
			     "whoever needs them waits\n"
			     "WARNING: node n2 (boot b0) is absent and its locks are still held; "
			     "whoever needs them waits\n"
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
	json = status_json(0);
	assert_contains(json, "{'ready':true,'problems':[],'daemon':{'node':'n1',");
	assert_contains(json, "'cluster':'c','uuid':'" UUID "','schema_version':1,'members':["
			      "{'node':'n1','state':'live','boot':'b1','version':'0.1.0'},");
	assert_contains(json, "{'node':'n3','state':'absent','boot':'b3','version':null}");
	assert_contains(json,
			"'volumes':[{'name':'home','generation':4,'slots':[{'slot':1,"
			"'journal':0,'node':'n1','boot':'b1','failed':false,'state':'live'},");
	assert_contains(json, "'claims':2,'holds':3,'waits':2,'waiting':[{'lock':'" INODE "',"
			      "'node':'n1','wanted':'EX','held':'PR','try':false,'blockers':["
			      "{'node':'n3','by':'hold','mode':'PR'},"
			      "{'node':'n2','by':'claim','mode':'PR'}]},");
	assert_contains(json, "'unreadable_count':0,'unreadable':[]}}");
}
END_TEST

START_TEST(every_unreadable_key_is_shown_as_text)
{
	static const char *const pairs[][2] = {
		{ "/etlm/c/", "\\x1b[2J\\x00\\x7f\\xff\\x5c" },
		{ "/etlm/c/format2", FORMAT_VALUE },
		{ "/etlm/c/gen/n1", "generation=" },
		{ "/etlm/c/seq/n1", "commits=1" },
		{ "/etlm/c/member/n1", "boot=b1" },
		{ "/etlm/c/member/n2\\x00", "boot=b2 version=1" },
		{ "/etlm/c/ls/home", "generation=1" },
		{ "/etlm/c/ls/\\xc3(/member/epoch", "generation=1" },
		{ HOME "claim/inode/0000000000012000/\\x0a", "EX=000 PR=" },
		{ HOME "hold/" INODE "/XX/n2", "request=1" },
		{ HOME "lvb/" RGRP, "valid:" },
		{ HOME "member/slot/00", "node=n1 boot=b1 joined=1" },
		{ HOME "note", "hello" },
		{ HOME "wait/" RGRP "/n2", "queued" },
		{ NULL },
	};
	const char *text, *json;

	start_ready_node();
	real_etcd_put((const char *const *)pairs);
	real_etcd_put(WORDS(HOME "wait/" INODE "/n1", "queued wanted=PR held=none request=1"));
	text = status_text(1);
	assert_contains(text, "PROBLEM: etcd has 14 unreadable keys\n");
	for (size_t i = 0; pairs[i][0]; i++) {
		assert_contains(text, arena_printf(workspace.arena, "\n%s  ", pairs[i][0]));
		assert_contains(text, arena_printf(workspace.arena, "  %s\n", pairs[i][1]));
	}
	assert_contains(text, "? holds EX, ?/\\x0a claims EX\n");
	json = status_json(1);
	assert_contains(json,
			"'unreadable_count':14,'unreadable':[{'key':'/etlm/c/','value':'\\\\x1b[");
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
	const char *text;

	start_ready_node();
	real_etcd_put_many(HOME "hold/inode/", CLIENT_PAGE_KEYS + 7, "/EX/n2", "request=1");
	real_etcd_put_many(HOME "wait/inode/", 60, "/n1", "queued wanted=EX held=none request=1");
	text = status_text(0);
	assert_contains(
		text, arena_printf(workspace.arena, "holds %d, waits 60\n", CLIENT_PAGE_KEYS + 7));
	assert_contains(text, "n2 holds EX\nWaits not shown: 10\n");
}
END_TEST

START_TEST(more_than_a_page_of_keys_with_a_nul_is_passed)
{
	const char *text;

	start_ready_node();
	real_etcd_put_many("/etlm/c/junk\\x00", CLIENT_PAGE_KEYS + 1, "", "");
	real_etcd_put(WORDS("/etlm/c/member/n9", "boot=b9 version=1"));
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
	assert_contains(status_json(1), "'etcd':null}");
}
END_TEST

START_TEST(frozen_daemon_and_etcd_do_not_hold_it_up)
{
	const char *text;
	time_t start;

	etcd_cluster_pause(start_ready_node(), 0);
	workspace.meanwhile = NULL;
	start = time(NULL);
	text = status_text(1);
	/* Generous to a busy machine, and still far below the configured timeout. */
	ck_assert_int_lt(time(NULL) - start, REAL_ETCD_TIMEOUT_MS / 1000 / 4);
	assert_contains(text, ": no reply in time\nPROBLEM: etlmd does not answer on ");
	assert_contains(text, "etlmd.sock: no reply in time\n");
}
END_TEST

void add_status_cases(TCase *tcase)
{
	tcase_add_test(tcase, tables_show_members_slots_and_who_blocks);
	tcase_add_test(tcase, json_has_the_documented_fields);
	tcase_add_test(tcase, every_unreadable_key_is_shown_as_text);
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
