// SPDX-License-Identifier: Apache-2.0
/* etlm's commands on a machine that has etlmfs, and neither etlmd nor GFS2. */
#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include "fs/format/keys.h"
#include "fuse/rig.h"

#define ODD_NAME "odd %\n\x1b\xff"
#define ODD_TEXT "odd %%\\x0a\\x1b\\xff"
#define AT_LEISURE "--patience=30s"
#define EVERY_WAIT "--longer-than=0ms"

static const char *expect(struct outcome outcome, int exit_code)
{
	ck_assert_msg(outcome.exit_code == exit_code, "exit code %d:\n%.3000s%.500s",
		      outcome.exit_code, outcome.out, outcome.err);
	return outcome.out;
}

static void expect_failure(struct outcome outcome, int exit_code, const char *cause)
{
	expect(outcome, exit_code);
	assert_contains(outcome.err, cause);
}

/* As on another machine: it shares etcd, but knows of no mount here. */
static void configure_elsewhere(const char *endpoint)
{
	put_text("far.conf",
		 TEXT("[cluster]\nname = c\n[etcd]\nendpoints = %s\n[daemon]\nsocket = %s\n",
		      endpoint ? endpoint : etcd_endpoint(),
		      endpoint ? workspace.socket_path : TEXT("%s/far/s", workspace.folder)));
}

#define FAR(...) workspace_run(WORDS("etlm", "--config", "far.conf", __VA_ARGS__))

static int take_both_locks(const char *path)
{
	struct flock bytes = { .l_type = F_WRLCK, .l_start = 10, .l_len = 10 };
	int fd = open(path, O_RDWR);

	prctl(PR_SET_NAME, "keeper\x1b");
	if (flock(fd, LOCK_EX) || fcntl(fd, F_SETLK, &bytes) || mkdir("held", 0700))
		return 1;
	return pause();
}

static int want_flock(const char *path)
{
	prctl(PR_SET_NAME, "flocker");
	return flock(open(path, O_RDONLY), LOCK_SH) != 0;
}

static int want_bytes(const char *path)
{
	struct flock bytes = { .l_type = F_RDLCK, .l_start = 15, .l_len = 1 };

	prctl(PR_SET_NAME, "reader");
	return fcntl(open(path, O_RDONLY), F_SETLKW, &bytes) != 0;
}

static int want_inode(const char *path)
{
	prctl(PR_SET_NAME, "writer");
	return truncate(path, 1) != 0;
}

static void end_child(pid_t child)
{
	OK(kill(child, SIGKILL));
	OK(waitpid(child, NULL, 0));
}

static void await_waits(const char *type, const char *node)
{
	AWAIT(strstr(ETLM("locks", "--type", type, "--node", node, AT_LEISURE).out, " wait "));
}

START_TEST(status_and_doctor_find_a_volume_that_is_mounted_or_named)
{
	const char *out;

	mount_nodes("ab");
	put_text("a/f", "text");
	out = expect(ETLM("status", PATIENTLY), 0);
	assert_contains(out,
			TEXT("Status: ready\n\netlmfs volume %s: 63.0 MiB, used", volume_name));
	assert_contains(out, TEXT("%s/b  b     %d", workspace.folder, process_of('b')));
	assert_lacks(out, "etlmd");
	out = workspace_compact(expect(ETLM("status", PATIENTLY, "--json", "--volume", "./a"), 0));
	assert_contains(out, "'daemon':null,'etcd':null,'etlmfs':[{'name':");
	assert_contains(out, "'sessions':[{'node':'a','lease':");
	assert_contains(out, "'dirty_bytes':");

	out = ETLM("doctor", PATIENTLY).out;
	assert_contains(out, "is mounted and ready");
	assert_contains(out, "only a timer fences node a");
	assert_lacks(out, "lock_etcd");
	expect_failure(ETLM("top", "--count=1"), 1, "top does not watch etlmfs");

	configure_elsewhere(NULL);
	workspace_write("./fstab", TEXT("%s/disk /no/such etlmfs _netdev 0 0\n", workspace.folder));
	OK(setenv("LIBMOUNT_FSTAB", "fstab", true));
	out = workspace_compact(expect(FAR("status", PATIENTLY, "--json", "--volume=/no/such"), 0));
	assert_contains(out, TEXT("'name':'%s','ready':true,'mounts':[]", volume_name));
	assert_contains(out, "{'node':'b','state':'live'");
	out = expect(FAR("doctor", PATIENTLY), 1);
	assert_contains(out, "is in /etc/fstab, but not mounted");
	assert_lacks(out, "etlmd");
	expect_failure(FAR("status", PATIENTLY, "--volume=nil"), 1, "no etlmfs volume \"nil\"");
	expect_failure(FAR("fence", "history", "--volume=/\x1b"), 1, "is mounted on \"/\\x1b\"");

	/* With etlmd's socket there, the configuration's cluster is shown too. */
	put_text(workspace.socket_path, "");
	out = expect(ETLM("status", PATIENTLY), 1);
	assert_contains(out, "PROBLEM: etlmd does not answer");
	assert_contains(out, "etlmfs volume");
}
END_TEST

START_TEST(why_names_the_processes_at_a_flock_and_at_bytes)
{
	pid_t keeper, flocker, reader;
	const char *out;

	mount_nodes("ab");
	OK(mkdir("a/d", 0755));
	put_text("a/d/" ODD_NAME, "");
	OK(symlink(TEXT("%s/b/d/../d", workspace.folder), "a/far"));
	OK(symlink("far/" ODD_NAME, "a/near"));
	keeper = start_child(take_both_locks, "b/d/" ODD_NAME);
	AWAIT(!access("held", F_OK));
	flocker = start_child(want_flock, "a/d/" ODD_NAME);
	reader = start_child(want_bytes, "a/d/" ODD_NAME);
	await_waits("flock", "a");
	await_waits("plock", "a");

	out = expect(ETLM("why", "a/near", AT_LEISURE), 1);
	assert_contains(out, TEXT("Lock: the flock of inode %lu of %s (%s/b/d/" ODD_TEXT ")\n"
				  "  a: flocker[%d] wants PR, and has waited",
				  stat_of("a/d/" ODD_NAME).st_ino, volume_name, workspace.folder,
				  flocker));
	assert_contains(out, TEXT("  b: keeper?[%d] holds EX\n    uid 0, started", keeper));
	assert_contains(out, TEXT("  a: reader[%d] wants PR on bytes 15-15, and has", reader));
	assert_contains(out, TEXT("  b: keeper?[%d] holds EX on bytes 10-19\n", keeper));
	assert_lacks(out, "PROBLEM");
	assert_lacks(out, "  a wants");
	expect_failure(ETLM("why", "a/d/nil", AT_LEISURE), 1, "No such file");

	configure_elsewhere(NULL);
	out = expect(FAR("why", "--volume", volume_name, TEXT("/d/%s", ODD_NAME), AT_LEISURE), 1);
	assert_contains(out, TEXT("a: reader[%d] wants", reader));
	assert_contains(out, TEXT("b: keeper?[%d] holds", keeper));

	/* Two domains, of which etcd lacks the first. */
	put_text(workspace.socket_path, "");
	out = expect(ETLM("why", EVERY_WAIT, AT_LEISURE), 1);
	assert_contains(out, "PROBLEM: etcd has no cluster \"c\"");
	assert_contains(out, TEXT("a: flocker[%d] wants", flocker));
	OK(unlink(workspace.socket_path));

	end_child(keeper);
	ck_assert(!await_child(flocker) && !await_child(reader));
	expect(ETLM("why", AT_LEISURE), 0);
}
END_TEST

START_TEST(wait_for_an_inode_shows_in_why_locks_and_status)
{
	struct fs_lock lock = { .holder = { 1, 1 },
				.mode = FS_SHARED,
				.node = { "c" },
				.pid = 4711,
				.since_ms = (time(NULL) - 7200) * 1000ULL };
	const char *key, *out;
	pid_t writer;

	mount_nodes("ab");
	put_text("b/f", "text");
	lock.inode = stat_of("a/f").st_ino;
	key = fs_lock_key(workspace.arena, fs_prefix(workspace.arena, volume_name), &lock);
	write_key(key, fs_lock_value(workspace.arena, &lock));
	writer = start_child(want_inode, "b/f");
	await_waits("inode", "b");

	out = expect(ETLM("why", EVERY_WAIT, AT_LEISURE), 1);
	assert_contains(out, TEXT("  b: writer[%d] wants EX, and has waited", writer));
	assert_contains(out, "  c holds PR, first wanted 2 h 0 min ago for process 4711\n");
	assert_contains(expect(ETLM("why", TEXT("%lu", lock.inode), AT_LEISURE), 1), "c holds PR");
	assert_contains(expect(ETLM("status", PATIENTLY), 0), "EX     no   c holds PR");
	out = workspace_compact(expect(ETLM("locks", "--json", "--limit=1", AT_LEISURE), 0));
	assert_contains(out, TEXT("'kind':'wait','node':'b','mode':'EX','bytes':null,'names':null,"
				  "'pid':%d,'age_ms':",
				  writer));
	assert_contains(out, "}],'cut_short_by':'limit'");
	assert_contains(expect(ETLM("locks", "--node=c", AT_LEISURE), 0), "4711  2 h 0 min");

	write_key(key, NULL);
	ck_assert(!await_child(writer));
}
END_TEST

START_TEST(lock_of_a_range_shows_as_a_claim)
{
	struct fs_lock lock = { .holder = { 1, 1 }, .mode = FS_SHARED, .node = { "c" } };
	const char *key;
	pid_t writer;

	mount_nodes("ab");
	put_text("a/f", "text");
	lock.inode = fs_range_of(stat_of("a/f").st_ino);
	key = fs_lock_key(workspace.arena, fs_prefix(workspace.arena, volume_name), &lock);
	write_key(key, fs_lock_value(workspace.arena, &lock));
	writer = start_child(want_inode, "b/f");
	await_waits("inode", "b");

	assert_contains(expect(ETLM("why", EVERY_WAIT, AT_LEISURE), 1), "  c claims PR");
	assert_contains(expect(ETLM("status", PATIENTLY), 0), "c claims PR");
	assert_contains(workspace_compact(expect(ETLM("locks", "--json", AT_LEISURE), 0)),
			"'kind':'claim','node':'c','mode':'PR','bytes':null,'names':512");
	write_key(key, NULL);
	ck_assert(!await_child(writer));
}
END_TEST

/* A command that touched the mount, or waited for etcd, would never end. */
START_TEST(frozen_mount_and_frozen_etcd_hold_no_command_up)
{
	struct sockaddr_in address;
	int silent = bind_loopback(&address);

	OK(listen(silent, SOMAXCONN));
	configure_elsewhere(TEXT("127.0.0.1:%u", ntohs(address.sin_port)));
	mount_with('a', ",lease=600");
	OK(kill(process_of('a'), SIGSTOP));

	assert_contains(expect(FAR("status", "--timeout=300ms"), 1), "/a does not answer");
	assert_contains(expect(FAR("why", "--patience=300ms"), 1), "/a does not answer");
	expect_failure(FAR("why", "a/f", "--patience=300ms"), 1, "error: ");
	expect_failure(FAR("locks", "--patience=300ms"), 1, "etcd does not answer");
	expect_failure(ETLM("why", "a/../a/f/g", "--patience=2s"), 1, "\"a/../a/f/g\"");
	OK(kill(process_of('a'), SIGCONT));
	close(silent);
}
END_TEST

START_TEST(fence_by_timer_sets_arenas_aside_until_it_is_confirmed)
{
	const char *advice = TEXT("run \"etlm fence confirm b --volume %s\"", volume_name), *out;
	int fd;

	mount_nodes("a");
	mount_with('b', ",lease=2");
	fd = open_file("b/f", O_WRONLY | O_CREAT | O_SYNC);
	OK(write(fd, "text", 4));
	OK(close(fd));
	expect_failure(ETLM("node", "remove", "b"), 1, "unmount the volume there");
	assert_contains(expect(ETLM("fence", "b"), 0), "may still be running");
	await_exit('b');

	out = expect(ETLM("status", PATIENTLY), 1);
	assert_contains(out, "/b has ended, by a fence or a crash");
	assert_contains(out, "are set aside, since nothing proves that node b has stopped");
	assert_contains(out, advice);
	assert_lacks(out, "set aside 0.0");

	configure_elsewhere(NULL);
	assert_contains(expect(FAR("fence", "history", "--volume", volume_name), 0),
			"timer   timer");
	expect_failure(FAR("node", "remove", "b", "--volume", volume_name), 1, advice);
	expect(FAR("fence", "confirm", "b", "--volume", volume_name), 0);
	out = expect(FAR("status", PATIENTLY, "--volume", volume_name), 0);
	assert_contains(out, "set aside 0.0");
	assert_lacks(out, "WARNING");
	expect(FAR("node", "remove", "b", "--volume", volume_name), 0);
}
END_TEST

void add_cli_cases(TCase *tcase)
{
	tcase_add_test(tcase, status_and_doctor_find_a_volume_that_is_mounted_or_named);
	tcase_add_test(tcase, why_names_the_processes_at_a_flock_and_at_bytes);
	tcase_add_test(tcase, wait_for_an_inode_shows_in_why_locks_and_status);
	tcase_add_test(tcase, lock_of_a_range_shows_as_a_claim);
	tcase_add_test(tcase, frozen_mount_and_frozen_etcd_hold_no_command_up);
	tcase_add_test(tcase, fence_by_timer_sets_arenas_aside_until_it_is_confirmed);
}
