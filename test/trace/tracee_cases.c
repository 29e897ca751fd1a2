// SPDX-License-Identifier: Apache-2.0
/* Following a daemon across restarts. A child that listens on the socket plays its part. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/trace/tracee.h"
#include "trace/cases.h"

static char folder[64];
static struct sockaddr_un address = { .sun_family = AF_UNIX };
static pid_t daemon_pid;
static int lifeline; /* the daemon ends when this closes */

static void setup(void)
{
	snprintf(folder, sizeof(folder), "%s/etlm-trace-XXXXXX", P_tmpdir);
	ck_assert_ptr_nonnull(mkdtemp(folder));
	snprintf(address.sun_path, sizeof(address.sun_path), "%s/etlmd.sock", folder);
}

static void teardown(void)
{
	unlink(address.sun_path);
	ck_assert_int_eq(rmdir(folder), 0);
}

/* It echoes its input, as cat or by itself. */
static _Noreturn void daemon_run(int line, bool as_cat)
{
	int listener = socket(AF_UNIX, SOCK_STREAM, 0);
	char byte;

	unlink(address.sun_path);
	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 8))
		_exit(EXIT_FAILURE);
	dup2(line, STDIN_FILENO);
	dup2(line, STDOUT_FILENO);
	if (as_cat)
		execlp("cat", "cat", NULL);
	while (read(line, &byte, 1) == 1 && write(line, &byte, 1) == 1)
		;
	_exit(EXIT_SUCCESS);
}

static void daemon_start(bool as_cat)
{
	char byte = 0;
	int ends[2];

	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
	lifeline = ends[0];
	daemon_pid = fork();
	if (!daemon_pid) {
		close(lifeline);
		daemon_run(ends[1], as_cat);
	}
	close(ends[1]);
	ck_assert_int_eq(write(lifeline, &byte, 1), 1);
	ck_assert_int_eq(read(lifeline, &byte, 1), 1);
}

static void daemon_stop(void)
{
	close(lifeline);
	ck_assert_int_eq(waitpid(daemon_pid, NULL, 0), daemon_pid);
}

START_TEST(no_daemon_is_found_without_a_listener)
{
	struct tracee tracee;

	ck_assert(!tracee_init(&tracee, address.sun_path));
	daemon_start(false);
	daemon_stop();
	ck_assert(!tracee_init(&tracee, address.sun_path));
}
END_TEST

START_TEST(restart_is_told_from_an_upgrade)
{
	struct tracee tracee;

	daemon_start(false);
	ck_assert(tracee_init(&tracee, address.sun_path));
	ck_assert_int_eq(tracee_refresh(&tracee), TRACEE_UNCHANGED);
	ck_assert(tracee_found(&tracee));

	daemon_stop();
	ck_assert_int_eq(tracee_refresh(&tracee), TRACEE_UNCHANGED);
	ck_assert(!tracee_found(&tracee));
	daemon_start(false);
	ck_assert_int_eq(tracee_refresh(&tracee), TRACEE_RESTARTED);
	ck_assert(tracee_found(&tracee));

	daemon_stop();
	daemon_start(true);
	ck_assert_int_eq(tracee_refresh(&tracee), TRACEE_REPLACED);
	ck_assert_int_eq(tracee_refresh(&tracee), TRACEE_UNCHANGED);
	daemon_stop();
	tracee_fini(&tracee);
}
END_TEST

TCase *tracee_cases(void)
{
	TCase *tcase = tcase_create("tracee");

	tcase_add_checked_fixture(tcase, setup, teardown);
	tcase_add_test(tcase, no_daemon_is_found_without_a_listener);
	tcase_add_test(tcase, restart_is_told_from_an_upgrade);
	return tcase;
}
