// SPDX-License-Identifier: Apache-2.0
#include "ec2/mock.h"

#include <check.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t mock;
static FILE *output;

const char *mock_start(const char *script, const char *log_path)
{
	const char *argv[] = { "python3", "-IS", MOCK_PATH, script, log_path, NULL };
	posix_spawn_file_actions_t actions;
	static char url[64];
	int ends[2];

	unsetenv("AWS_ACCESS_KEY_ID");
	unsetenv("AWS_SECRET_ACCESS_KEY");
	unsetenv("AWS_SESSION_TOKEN");
	ck_assert_int_eq(socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends), 0);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDIN_FILENO);
	posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
	ck_assert(!posix_spawnp(&mock, argv[0], &actions, NULL, (char *const *)argv, environ));
	posix_spawn_file_actions_destroy(&actions);
	close(ends[1]);
	output = fdopen(ends[0], "r");
	ck_assert_int_eq(fscanf(output, "%63s%*c", url), 1);
	return url;
}

void mock_await_call(void)
{
	ck_assert_int_eq(fscanf(output, "%*s%*c"), 0);
}

const char *mock_calls(void)
{
	static char calls[1024];
	size_t size;

	shutdown(fileno(output), SHUT_WR);
	size = fread(calls, 1, sizeof(calls), output);
	calls[size ? size - 1 : 0] = '\0';
	return calls;
}

void mock_stop(void)
{
	if (!output)
		return;
	mock_calls();
	fclose(output);
	output = NULL;
	ck_assert_int_eq(waitpid(mock, NULL, 0), mock);
}
