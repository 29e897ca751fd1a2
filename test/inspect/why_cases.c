// SPDX-License-Identifier: Apache-2.0
/* etlm why against a real etcd, with real informants for its peers. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include "cli/real_etcd.h"
#include "fence/files.h"
#include "inspect/informant.h"
#include "inspect/procfs.h"
#include "inspect/rig.h"

#define WHY(...) ETLM("why", "--patience", "30s", __VA_ARGS__)
#define RGRP "rgrp/0000000000000011"

static struct etcd_cluster *cluster;
static struct config peer = {
	.cluster = "c", .node = "n2", .endpoint_count = 1, .timeout_ms = REAL_ETCD_TIMEOUT_MS
};
static int daemon_socket;

static void answer_as_daemon(void)
{
	static const char status[] = "{\"registered\":true,\"cluster\":\"c\"}\n";
	int client = accept(daemon_socket, NULL, NULL);
	char request[64];

	if (client >= 0 && read(client, request, sizeof(request)) > 0)
		send(client, status, strlen(status), 0);
	close(client);
}

static void start_daemon(void)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	rig_make_file("run/etlm/other");
	snprintf(address.sun_path, sizeof(address.sun_path), "%s", workspace.socket_path);
	daemon_socket = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	ck_assert_int_eq(bind(daemon_socket, (struct sockaddr *)&address, sizeof(address)), 0);
	ck_assert_int_eq(listen(daemon_socket, 1), 0);
	workspace.meanwhile = answer_as_daemon;
}

static void start_cluster(void)
{
	cluster = real_etcd_start(1);
	peer.endpoints = (char **)etcd_cluster_endpoints(cluster);
	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE, CENSUS "member/n1", MEMBER_VALUE("b1"),
			    CENSUS "member/n2", MEMBER_VALUE("b2"), HOME "member/epoch",
			    "generation=2", HOME "member/slot/01", SLOT_VALUE("n1", "b1"),
			    HOME "member/slot/02", SLOT_VALUE("n2", "b2")));
}

/* In memory, where no other program waits for a lock. */
static struct stat make_memory_file(void)
{
	int memory_file = memfd_create("f", MFD_CLOEXEC);
	struct stat file;

	ck_assert_int_eq(fstat(memory_file, &file), 0);
	ck_assert_int_eq(
		symlink(TEXT("/proc/self/fd/%d", memory_file), TEXT("%s/f", workspace.folder)), 0);
	return file;
}

static void take_flock(void)
{
	rig_flock("f", LOCK_EX);
}

static bool check_priority(void *found, int thread)
{
	char name[32];

	if (file_read(PATH("/proc/self/task/%d/comm", thread), name, sizeof(name)) &&
	    strcmp(name, "informant") == 0) {
		ck_assert_int_ge(getpriority(PRIO_PROCESS, thread), 0);
		*(bool *)found = true;
	}
	return true;
}

START_TEST(peer_names_its_process_and_no_key_stays)
{
	const struct stat file = make_memory_file();
	const unsigned long long inode = file.st_ino;
	const pid_t holder = rig_spawn("b\x1b[2J\n\xff", take_flock);
	const char *inode_text = TEXT("%llu", inode);
	struct informant *informant;
	struct outcome outcome;
	bool found = false;

	rig_await_call(holder, SYS_pause);
	start_cluster();
	start_daemon();
	/* As etlmd does; only root may. */
	setpriority(PRIO_PROCESS, 0, -1);
	informant = informant_start_in(
		&peer, rig_mount_device("n2", file.st_dev,
					TEXT("G:  s:EX n:6/%llx f:Dq t:EX d:UN/65000000 a:0\n"
					     " H: s:EX f:EH e:0 p:0 [(none)] f+0x1/0x2 [gfs2]\n",
					     inode)));

	outcome = WHY("--longer-than", "0s");
	ck_assert_str_eq(outcome.out, "Nothing has waited 0 ms or more\n");
	ck_assert_int_eq(outcome.exit_code, 0);
	outcome = WHY(inode_text);
	assert_contains(outcome.out, TEXT("Nothing waits for %llu\n\nLock: the flock of", inode));
	ck_assert_int_eq(outcome.exit_code, 0);

	real_etcd_put(WORDS(TEXT(HOME "hold/flock/%016llx/EX/n2", inode), "request=1",
			    TEXT(HOME "wait/flock/%016llx/n1", inode),
			    "queued wanted=PR held=none request=1"));
	outcome = WHY("--longer-than", "1min");
	ck_assert_int_eq(outcome.exit_code, 1);
	assert_contains(outcome.out,
			TEXT("Something waits\n\nLock: the flock of inode %llu of home\n"
			     "  n1 wants PR\n"
			     "  n2: b?[2J??[%d] holds EX, and was asked to let go 1 min 5 s ago\n"
			     "    uid %u, started ",
			     inode, holder, getuid()));
	ck_assert_int_eq(WHY("--longer-than", "2min").exit_code, 0);
	assert_contains(
		rig_flatten(json_loads(WHY("--json", "--volume", "home", inode_text).out, 0, NULL)),
		TEXT("'holders':[{'node':'n2','mode':'EX','bytes':null,'process':{'pid':%d,",
		     holder));

	procfs_each_number("/proc/self/task", check_priority, &found);
	ck_assert(found);
	assert_lacks(real_etcd_dump(), "inquiry");
	informant_stop(informant);
}
END_TEST

START_TEST(informant_answers_each_good_question_once)
{
	static const char good[] = "{\"asker\":\"n1\",\"budget_ms\":9000,\"locks\":[]}";
	struct informant *informant;
	const char *before;

	start_cluster();
	start_daemon();
	etcd_cluster_ctl(cluster, WORDS("put", "/etlm/c/inquiry/question/0000000000000000", good),
			 NULL, 0);
	real_etcd_put(WORDS("/etlm/c/inquiry/question/\\xff", "\\x00"));
	informant = informant_start_in(&peer, rig_mount("n2", NULL));
	assert_contains(WHY("7").out,
			"PROBLEM: the answer of node n2 is incomplete: it cannot read");

	/* Revision 5 is the question, 6 the answer and 7 the end of their lease. */
	real_etcd_put(WORDS("/mark", ""));
	before = real_etcd_dump();
	assert_contains(before, "/mark:  @8\n");
	assert_lacks(before, "answer");
	informant_stop(informant);
}
END_TEST

START_TEST(silent_and_failed_holders_are_explained)
{
	struct outcome outcome;

	start_cluster();
	real_etcd_put(WORDS(HOME "member/slot/03", SLOT_VALUE("n3", "b3"), CENSUS "doomed/n3/b3",
			    "stopped=no machine=", CENSUS "fence/n3", "fencer=n2",
			    HOME "claim/inode/0000000000012000/n3",
			    "EX=000-00f PR=", HOME "wait/inode/0000000000012001/n1",
			    "queued wanted=PR held=none request=1", HOME "hold/" RGRP "/EX/n2",
			    "request=1", HOME "wait/" RGRP "/n1",
			    "queued wanted=EX held=none request=2"));
	outcome = ETLM("why", "--patience", "5s");
	ck_assert_int_eq(outcome.exit_code, 1);
	ck_assert_str_eq(
		outcome.out,
		"Something waits\n"
		"PROBLEM: recovery of node n3 on volume home (fencing, fencer n2) waits for proof "
		"that it is "
		"cut off\n"
		"PROBLEM: etlmd on node n2 does not answer\n"
		"PROBLEM: this node's etlmd does not answer: it is not running\n"
		"\n"
		"Lock: inode 73729 of home\n"
		"  n1 wants PR\n"
		"  n3 claims EX\n"
		"    the node has failed (fencing), and its recovery waits for proof that it is "
		"cut "
		"off\n"
		"\n"
		"Lock: resource group 17 of home\n"
		"  n1 wants EX\n"
		"  n2 holds EX\n"
		"    its etlmd does not answer, so it may be down, frozen or cut off from etcd\n");
}
END_TEST

START_TEST(flood_of_waits_is_cut_short_but_not_the_subjects)
{
	struct outcome outcome;

	real_etcd_start(1);
	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE));
	real_etcd_put_many(HOME "wait/rgrp/", 300, "/n2", "queued wanted=EX held=none request=1");
	real_etcd_put(WORDS(HOME "hold/rgrp/000000000000012b/PR/n3", "request=1"));
	outcome = WHY("rgrp/000000000000012b");
	assert_contains(outcome.out, "PROBLEM: there are too many waits; only 128 were followed\n");
	assert_contains(outcome.out, "Lock: resource group 299 of home\n  n2 wants EX\n  n3 holds");
	assert_contains(outcome.out, "Other locks with long waits: 127;");

	ck_assert_str_eq(WHY("--volume", "hom", "7").err,
			 "error: no node has a volume \"hom\" mounted\n");
	ck_assert_str_eq(WHY("/no\n\xff").err,
			 "error: cannot look up \"/no\\x0a\\xff\": No such file or directory\n");
	ck_assert_str_eq(WHY("/proc").err, "error: \"/proc\" is on no volume of cluster \"c\"\n");
}
END_TEST

void add_why_cases(TCase *tcase)
{
	tcase_add_test(tcase, peer_names_its_process_and_no_key_stays);
	tcase_add_test(tcase, informant_answers_each_good_question_once);
	tcase_add_test(tcase, silent_and_failed_holders_are_explained);
	tcase_add_test(tcase, flood_of_waits_is_cut_short_but_not_the_subjects);
}
