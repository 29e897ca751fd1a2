// SPDX-License-Identifier: Apache-2.0
/* Mounts that are refused, stopped or fenced, and what they report. */
#include <arpa/inet.h>
#include <signal.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/wait.h>

#include "fuse/rig.h"

#define EXIT_USAGE 1
#define EXIT_REFUSED 32
#define EXIT_FENCED 77

static void expect_refusal(struct outcome outcome, int exit_code, const char *cause)
{
	assert_contains(outcome.err, cause);
	ck_assert_int_eq(outcome.exit_code, exit_code);
}

static bool is_mounted(const char *folder)
{
	return stat_of(folder).st_dev != stat_of(".").st_dev;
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
	int a, b, status;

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
	status = await_exit('a');
	ck_assert(WIFEXITED(status) && WEXITSTATUS(status) == EXIT_FENCED);
	assert_contains(get_bytes("a.log", NULL), "no renewal for twice the lease");
	OK(close(b));

	mount_nodes("a");
	expect_text("a/f", "new");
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
	struct sockaddr_in address = { AF_INET, .sin_addr = { htonl(INADDR_LOOPBACK) } };
	int keeper = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0), written, fd;
	const char *volume, *mount_point;
	json_t *status;

	/* Bound but not listening, it keeps the port from all but the mount. */
	OK(setsockopt(keeper, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	OK(bind(keeper, (struct sockaddr *)&address, sizeof(address)));
	OK(getsockname(keeper, (struct sockaddr *)&address, &(socklen_t){ sizeof(address) }));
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

void add_life_cases(TCase *tcase)
{
	tcase_add_test(tcase, bad_mount_is_refused_with_its_cause);
	tcase_add_test(tcase, sigterm_publishes_open_files_and_unmounts);
	tcase_add_test(tcase, paused_node_keeps_its_flock_until_fenced_and_then_exits_with_77);
	tcase_add_test(tcase, socket_and_metrics_report_the_file_system);
}
