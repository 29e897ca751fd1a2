// SPDX-License-Identifier: Apache-2.0
/* Mounts that are refused, stopped or fenced, and what they report. */
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/mount.h>
#include <sys/wait.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fuse/relay.h"
#include "fuse/rig.h"

#define EXIT_USAGE 1
#define EXIT_REFUSED 32
#define EXIT_FENCED 77
#define LABEL_VERSION_AT 8
#define LABEL_SUM_AT 504

static void expect_refusal(struct outcome outcome, int exit_code, const char *cause)
{
	assert_contains(outcome.err, cause);
	ck_assert_int_eq(outcome.exit_code, exit_code);
}

static bool is_mounted(const char *folder)
{
	return stat_of(folder).st_dev != stat_of(".").st_dev;
}

static void expect_fenced(char node, const char *reason)
{
	int status = await_exit(node);

	ck_assert(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FENCED);
	assert_contains(get_bytes(TEXT("%c.log", node), NULL), reason);
}

START_TEST(bad_mount_is_refused_with_its_cause)
{
	static const char *const options[][2] = {
		{ ",nod=x", "\"nod=x\" is unknown; did you mean \"node\"?" },
		{ ",lease=1", "from 2 to 3600" },
		{ ",lease", "needs a value" },
		{ ",node=a/b", "letters, digits" },
		{ ",metrics=:x", "metrics=:x" },
		{ ",config=missing", "missing: No such file" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(options); i++)
		expect_refusal(try_mount('a', "disk", options[i][0]), EXIT_USAGE, options[i][1]);
	expect_refusal(try_mount('d', "disk", ""), EXIT_REFUSED, "cannot mount on");
	expect_refusal(try_mount('a', "missing", ""), EXIT_REFUSED, "No such file");
	expect_refusal(try_mount('a', "etlm.conf", ""), EXIT_REFUSED, "holds no etlmfs volume");
	put_bytes("short", get_bytes("disk", NULL), 2 * MIB);
	expect_refusal(try_mount('a', "short", ""), EXIT_REFUSED, "has 512 blocks");

	/* The device of an earlier volume of the same name. */
	OK(rename("short", "old"));
	OK(truncate("old", DISK_BYTES));
	ck_assert(!workspace_run(WORDS("mkfs.etlmfs", "--config", workspace.config_path, "--force",
				       "--name", volume_name, "disk"))
			   .exit_code);
	expect_refusal(try_mount('a', "old", ""), EXIT_REFUSED, "the device has UUID");
	ck_assert(!is_mounted("a"));

	mount_with('a', ",defaults,_netdev,nofail,x-systemd.requires=x.service,noexec");
	expect_refusal(try_mount('b', "disk", ",node=a"), EXIT_REFUSED, "mounted on this machine");
	put_text("a/program", "");
	OK(chmod("a/program", 0755));
	FAILS(access("a/program", X_OK), EACCES);
}
END_TEST

static void add_to_label_version(int step)
{
	unsigned char label[LABEL_SUM_AT + sizeof(uint64_t)];
	int fd = open_file("disk", O_RDWR);
	uint64_t sum;

	OK(pread(fd, label, sizeof(label), 0));
	label[LABEL_VERSION_AT] += step;
	sum = htole64(XXH3_64bits(label, LABEL_SUM_AT));
	memcpy(label + LABEL_SUM_AT, &sum, sizeof(sum));
	OK(pwrite(fd, label, sizeof(label), 0));
	OK(close(fd));
}

START_TEST(newer_format_is_refused_in_the_label_and_in_etcd)
{
	static const char cause[] = "format version 2 and this etlmfs reads up to 1; upgrade etlm";
	const struct etcd_kv *super = read_key(TEXT("/etlm/%s/fs/super", volume_name));

	add_to_label_version(1);
	expect_refusal(try_mount('a', "disk", ""), EXIT_REFUSED, cause);
	add_to_label_version(-1);

	write_key(super->key, "version=2 colour=new");
	expect_refusal(try_mount('a', "disk", ""), EXIT_REFUSED, cause);
	ck_assert(!is_mounted("a"));
	write_key(super->key, super->value);
}
END_TEST

START_TEST(mount_after_a_crash_neither_awaits_nor_takes_over_the_old_lease)
{
	const char *member = TEXT("/etlm/%s/node/member/a", volume_name);
	int64_t old_lease;

	mount_with('a', ",lease=3600");
	old_lease = read_key(member)->lease;
	OK(kill(process_of('a'), SIGKILL));
	await_exit('a');
	mount_nodes("a");
	ck_assert_int_ne(read_key(member)->lease, old_lease);
}
END_TEST

START_TEST(sigterm_publishes_mapped_pages)
{
	const size_t size = 8 * MIB;
	char *bytes = arena_alloc(workspace.arena, size), *pages;
	int fd;

	mount_nodes("a");
	fd = open_file("a/f", O_RDWR | O_CREAT);
	OK(ftruncate(fd, (off_t)size));
	pages = mmap(NULL, size, PROT_WRITE, MAP_SHARED, fd, 0);
	ck_assert(pages != MAP_FAILED);
	/* Each is a request of its own, so most are still queued when syncfs() returns. */
	for (size_t at = 0; at < size; at += 2 * getpagesize())
		pages[at] = bytes[at] = 'x';
	OK(kill(process_of('a'), SIGTERM));
	ck_assert_int_eq(await_exit('a'), 0);
	mount_nodes("b");
	expect_bytes("b/f", bytes, size);
}
END_TEST

START_TEST(sigterm_publishes_open_files_and_unmounts)
{
	int fd;

	mount_nodes("ab");
	fd = open_file("a/f", O_WRONLY | O_CREAT);
	OK(flock(fd, LOCK_EX));
	OK(write(fd, "not synced", 10));
	OK(kill(process_of('a'), SIGTERM));
	ck_assert_int_eq(await_exit('a'), 0);
	ck_assert(!is_mounted("a"));
	ck_assert_int_lt(write(fd, "late", 4), 0);

	expect_text("b/f", "not synced");
	fd = open_file("b/f", O_RDONLY);
	OK(flock(fd, LOCK_EX | LOCK_NB));
	OK(close(fd));
	unmount_node('b');
	assert_lacks(get_bytes("b.log", NULL), "fenc");
}
END_TEST

START_TEST(paused_node_keeps_its_flock_until_fenced_and_then_exits_with_77)
{
	int a, b;

	mount_nodes("b");
	mount_with('a', ",lease=2");
	put_text("a/f", "old");
	a = open_file("a/f", O_RDWR);
	b = open_file("b/f", O_RDWR);
	OK(flock(a, LOCK_EX));
	OK(pwrite(a, "bad", 3, 0));
	OK(kill(process_of('a'), SIGSTOP));

	OK(pwrite(b, "new", 3, 0));
	OK(flock(b, LOCK_EX));
	AWAIT(strstr(get_bytes("b.log", NULL), "method=timer proof=timer"));
	OK(kill(process_of('a'), SIGCONT));
	ck_assert_int_lt(fsync(a), 0);
	expect_fenced('a', "for twice the lease");
	OK(close(b));

	mount_nodes("a");
	expect_text("a/f", "new");
}
END_TEST

START_TEST(node_that_misses_its_fence_stops_before_its_flock_passes_on)
{
	int a, b;

	mount_with('a', TEXT("%s,lease=2", relay_start()));
	mount_nodes("b");
	a = open_file("a/f", O_RDWR | O_CREAT);
	b = open_file("b/f", O_RDWR);
	OK(flock(a, LOCK_EX));
	relay_set(RELAY_LEASES);

	ck_assert_int_eq(ETLM("fence", "a").exit_code, 0);
	OK(flock(b, LOCK_EX));
	ck_assert_msg(flock(a, LOCK_EX | LOCK_NB) < 0, "two nodes have the flock");
	expect_fenced('a', "for twice the lease");
	OK(close(b));
}
END_TEST

static int run_umount(const char *folder)
{
	dup2(open("umount.err", O_WRONLY), STDERR_FILENO);
	return execl(PROGRAMS_PATH "/umount.fuse.etlmfs", "umount.fuse.etlmfs", folder, NULL);
}

START_TEST(unmount_without_etcd_says_why_it_waits_and_ends_with_the_lease)
{
	const char *relayed = relay_start();
	pid_t helper;

	mount_with('a', TEXT("%s,lease=2", relayed));
	mount_with('b', TEXT("%s,lease=3600", relayed));
	mount_with('c', TEXT("%s,lease=3600", relayed));
	put_text("a/f", "");
	put_text("c/g", "");
	put_text("umount.err", "");
	relay_set(RELAY_NOTHING);
	OK(umount2("a", MNT_DETACH));
	helper = start_child(run_umount, "b");
	OK(umount2("c", MNT_DETACH));

	expect_fenced('a', "etcd has not confirmed this node for twice the lease");
	AWAIT(strstr(get_bytes("c.log", NULL), "the unmount waits for etcd"));
	AWAIT(strstr(get_bytes("umount.err", NULL), "still waiting for etcd"));
	for (const char *node = "bc"; *node; node++) {
		OK(kill(process_of(*node), SIGKILL));
		await_exit(*node);
	}
	ck_assert_int_eq(await_child(helper), 0);
	assert_contains(get_bytes("umount.err", NULL), "lost what it had not published");
}
END_TEST

static const char *fetch_metrics(const struct sockaddr_in *address)
{
	static const char request[] = "GET /metrics HTTP/1.0\r\n\r\n";
	int fd = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
	char *page = arena_alloc(workspace.arena, MIB / 16);

	OK(connect(fd, (const struct sockaddr *)address, sizeof(*address)));
	OK(write(fd, request, strlen(request)));
	OK(recv(fd, page, MIB / 16 - 1, MSG_WAITALL));
	close(fd);
	return page;
}

START_TEST(socket_and_metrics_report_the_file_system)
{
	struct sockaddr_in address;
	int written, fd;
	const char *volume, *mount_point;
	json_t *status;

	/* Bound but not listening, it keeps the port from all but the mount. */
	bind_loopback(&address);
	mount_with('a', TEXT(",metrics=127.0.0.1:%u", ntohs(address.sin_port)));
	fd = open_file("a/f", O_WRONLY | O_CREAT | O_SYNC);
	OK(write(fd, random_bytes(8192), 8192));
	OK(close(fd));

	status = status_of('a');
	ck_assert(!json_unpack(status, "{s{ss ss si}}", "etlmfs", "volume", &volume, "mount_point",
			       &mount_point, "written_bytes", &written));
	ck_assert_str_eq(volume, volume_name);
	ck_assert_str_eq(mount_point, TEXT("%s/a", workspace.folder));
	ck_assert_int_eq(written, 8192);
	json_decref(status);
	AWAIT(strstr(fetch_metrics(&address), "counter\netlm_fs_written_bytes_total 8192\n"));
}
END_TEST

static int let_etcd_come_up_late(const char *unused)
{
	(void)unused;
	sleep(9);
	relay_set(RELAY_ALL);
	return 0;
}

START_TEST(mount_at_boot_waits_for_etcd)
{
	const char *relayed = relay_start();
	pid_t starter;

	relay_set(RELAY_NOTHING);
	starter = start_child(let_etcd_come_up_late, NULL);
	mount_with('a', TEXT("%s,_netdev", relayed));
	ck_assert_int_eq(await_child(starter), 0);
}
END_TEST

void add_life_cases(TCase *tcase)
{
	tcase_add_test(tcase, mount_at_boot_waits_for_etcd);
	tcase_add_test(tcase, bad_mount_is_refused_with_its_cause);
	tcase_add_test(tcase, newer_format_is_refused_in_the_label_and_in_etcd);
	tcase_add_test(tcase, mount_after_a_crash_neither_awaits_nor_takes_over_the_old_lease);
	tcase_add_test(tcase, sigterm_publishes_mapped_pages);
	tcase_add_test(tcase, sigterm_publishes_open_files_and_unmounts);
	tcase_add_test(tcase, paused_node_keeps_its_flock_until_fenced_and_then_exits_with_77);
	tcase_add_test(tcase, node_that_misses_its_fence_stops_before_its_flock_passes_on);
	tcase_add_test(tcase, unmount_without_etcd_says_why_it_waits_and_ends_with_the_lease);
	tcase_add_test(tcase, socket_and_metrics_report_the_file_system);
}
