// SPDX-License-Identifier: Apache-2.0
/* etlm locks and etlm top against a real etcd, and what all three commands refuse. */
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/real_etcd.h"
#include "inspect/rig.h"

#define RGRP "rgrp/0000000000000011"
#define FILE_LOCK "plock/0000000000000020"
#define LOCKS(...) ETLM("locks", "--patience", "30s", __VA_ARGS__)

static void put_locks(void)
{
	static const char *const pairs[][2] = {
		{ FORMAT_KEY, FORMAT_VALUE },
		{ HOME "member/epoch", "generation=1" },
		{ HOME "claim/inode/0000000000012000/n2", "EX=000-00f PR=abc" },
		{ HOME "claim/" FILE_LOCK "/n1", "EX:0-9 PR:100-end" },
		{ HOME "hold/" RGRP "/EX/n2", "request=3" },
		{ HOME "hold/\\x1b[2J\\xff", "?" },
		{ HOME "wait/" RGRP "/n1", "queued wanted=PR held=none request=4" },
		{ HOME "wait/" RGRP "/n2", "granted wanted=EX held=none request=3 lvb=absent" },
		{ HOME "wait/" FILE_LOCK "/0000000000000005/n2", "trying EX:5-5" },
		{ "/etlm/c/ls/\\x00", "" },
		{ "/etlm/c/ls/home-2/hold/flock/0000000000000001/PR/n1", "request=1" },
		{ "/etlm/c/ls/odd\\n\\xff/hold/flock/0000000000000001/PR/n1", "request=1" },
		{ "/etlm/c/ls/www/hold/flock/0000000000000001/PR/n1", "request=1" },
		{ NULL },
	};

	real_etcd_put((const char *const *)pairs);
}

START_TEST(locks_lists_filters_and_says_when_it_is_cut_short)
{
	struct outcome outcome;

	real_etcd_start(1);
	assert_contains(LOCKS("--json").out, "\"error\": \"etcd has no cluster");
	put_locks();
	outcome = LOCKS("--limit", "9");
	ck_assert_int_eq(outcome.exit_code, 0);
	ck_assert_str_eq(outcome.out,
			 "Waits, holds and claims: 9\n"
			 "WARNING: unreadable keys: 1; \"etlm status\" lists them\n\n"
			 "VOLUME  LOCK                    KIND   NODE  MODE  BYTES    NAMES\n"
			 "home    inode/0000000000012000  claim  n2    EX    -        16\n"
			 "home    inode/0000000000012000  claim  n2    PR    -        1\n"
			 "home    rgrp/0000000000000011   hold   n2    EX    -        -\n"
			 "home    rgrp/0000000000000011   wait   n1    PR    -        -\n"
			 "home    plock/0000000000000020  claim  n1    EX    0-9      -\n"
			 "home    plock/0000000000000020  claim  n1    PR    100-end  -\n"
			 "home    plock/0000000000000020  try    n2    EX    5-5      -\n"
			 "home-2  flock/0000000000000001  hold   n1    PR    -        -\n"
			 "www     flock/0000000000000001  hold   n1    PR    -        -\n");
	ck_assert_str_eq(
		rig_flatten(json_loads(
			LOCKS("--volume", "home", "--node", "n2", "--type", "PLOCK", "--json").out,
			0, NULL)),
		"{'locks':[{'volume':'home','lock':'" FILE_LOCK "','kind':'try','node':'n2',"
		"'mode':'EX','bytes':{'first':5,'last':5},'names':null}],'cut_short_by':null,"
		"'unreadable_count':0}");

	outcome = LOCKS("--limit", "2");
	assert_contains(outcome.out, "cut short; narrow it down, or raise --limit\n");
	assert_contains(outcome.out, "  wait  ");
	assert_lacks(outcome.out, "  hold  ");

	outcome = LOCKS("--volume", "hom");
	ck_assert_int_eq(outcome.exit_code, 1);
	ck_assert_str_eq(outcome.err, "error: no node has a volume \"hom\" mounted\n");
}
END_TEST

START_TEST(mistakes_are_refused_before_etcd_is_asked)
{
	static const char *const cases[][4] = {
		{ "locks", "--type", "inodes", "--type takes nondisk, inode, rgrp," },
		{ "locks", "--volume", "a/\x1b", "no volume can be named \"a/?\"" },
		{ "locks", "--node", "", "no node can be named" },
		{ "top", "--interval", "5", "--interval takes" },
		{ "why", "--volume", "ho me", "no volume can be named" },
		{ "why", "--json", "18446744073709551616", "no inode has the number" },
	};
	struct outcome outcome;

	for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
		outcome = ETLM(cases[i][0], cases[i][1], cases[i][2]);
		ck_assert_int_eq(outcome.exit_code, 2);
		assert_contains(outcome.err, cases[i][3]);
	}
}
END_TEST

/* A call may take 60 s here, and the test ends sooner than three of them. */
START_TEST(frozen_etcd_costs_only_the_patience)
{
	etcd_cluster_pause(real_etcd_start(1), 0);
	assert_contains(ETLM("locks", "--patience", "200ms").err, "error: etcd does not answer");
	assert_contains(ETLM("top", "--patience", "200ms").err, "error: etcd does not answer");
	assert_contains(ETLM("why").out, "Nothing is known to have waited 2.0 s or more\n"
					 "PROBLEM: etcd does not answer");
}
END_TEST

static FILE *start_top(pid_t *pid)
{
	const char *const *argv = WORDS("etlm", "--config", workspace.config_path, "top", "--json",
					"--interval", "100ms", "--patience", "30s");
	posix_spawn_file_actions_t actions;
	int ends[2];

	ck_assert_int_eq(pipe2(ends, O_CLOEXEC), 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	ck_assert_int_eq(posix_spawn(pid, PROGRAMS_PATH "/etlm", &actions, NULL,
				     (char *const *)argv, environ),
			 0);
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	return fdopen(ends[0], "r");
}

static bool saw_problem;

static void await_report(FILE *reports, const char *part)
{
	const char *report;
	char line[4096];

	do {
		ck_assert_ptr_nonnull(fgets(line, sizeof(line), reports));
		report = rig_flatten(json_loads(line, 0, NULL));
		saw_problem |= !strstr(report, "'problem':null");
	} while (!strstr(report, part));
}

/* It uses whichever member answered first, so each is lost in turn. */
START_TEST(top_follows_new_volumes_and_outlives_members)
{
	struct etcd_cluster *cluster = real_etcd_start(3);
	FILE *reports;
	pid_t pid;

	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE));
	reports = start_top(&pid);
	await_report(reports, "'problem':null,'contended':0");
	saw_problem = false;
	for (size_t member = 0; member < 3; member++) {
		real_etcd_put(
			WORDS(HOME "wait/" RGRP "/n1", "queued wanted=EX held=none request=4"));
		await_report(reports, "'waiters':1}]");
		real_etcd_put(WORDS(HOME "wait/" RGRP "/n1",
				    "granted wanted=EX held=none request=4 lvb=absent"));
		await_report(reports, "[{'volume':'home','lock':'" RGRP "','handoffs':1,");
		etcd_cluster_kill(cluster, member);
		etcd_cluster_start(cluster, member);
		etcd_cluster_await(cluster, member);
	}
	real_etcd_put(WORDS(HOME "wait/" RGRP "/n2", "queued wanted=EX held=none request=5"));
	await_report(reports, "'problem':null,'contended':1");
	ck_assert(saw_problem);
	kill(pid, SIGTERM);
	waitpid(pid, NULL, 0);
	fclose(reports);

	assert_contains(ETLM("top", "--count", "1", "--patience", "30s").out,
			"hand-offs 0, waiters now 1\n\nVOLUME  LOCK                   HAND-OFFS");
}
END_TEST

void add_command_cases(TCase *tcase)
{
	tcase_add_test(tcase, locks_lists_filters_and_says_when_it_is_cut_short);
	tcase_add_test(tcase, mistakes_are_refused_before_etcd_is_asked);
	tcase_add_test(tcase, frozen_etcd_costs_only_the_patience);
	tcase_add_test(tcase, top_follows_new_volumes_and_outlives_members);
}
