// SPDX-License-Identifier: Apache-2.0
#include "cli/workspace.h"

#include <ftw.h>
#include <jansson.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct workspace workspace;

void workspace_setup(void)
{
	struct arena *arena = arena_new();
	char *folder = arena_printf(arena, "%s/etlm-cli-XXXXXX", P_tmpdir);

	ck_assert_ptr_nonnull(mkdtemp(folder));
	workspace = (struct workspace){
		.arena = arena,
		.folder = folder,
		.config_path = arena_printf(arena, "%s/etlm.conf", folder),
		.socket_path = arena_printf(arena, "%s/run/etlm/etlmd.sock", folder),
	};
	signal(SIGPIPE, SIG_IGN);
}

static int remove_path(const char *path, const struct stat *stat, int type, struct FTW *where)
{
	(void)stat;
	(void)type;
	(void)where;
	return remove(path);
}

void workspace_teardown(void)
{
	ck_assert_int_eq(nftw(workspace.folder, remove_path, 8, FTW_DEPTH | FTW_PHYS), 0);
	arena_free(workspace.arena);
}

TCase *workspace_add_group(Suite *suite, const char *name, void (*teardown)(void))
{
	TCase *tcase = tcase_create(name);

	tcase_add_checked_fixture(tcase, workspace_setup, teardown);
	suite_add_tcase(suite, tcase);
	return tcase;
}

void workspace_write(const char *path, const char *text)
{
	FILE *file;

	for (const char *slash = path; (slash = strchr(slash + 1, '/'));)
		mkdir(arena_copy(workspace.arena, path, slash - path), 0700);
	file = fopen(path, "we");
	ck_assert_ptr_nonnull(file);
	fputs(text, file);
	ck_assert_int_eq(fclose(file), 0);
}

void workspace_configure(const char *endpoints, unsigned timeout_ms)
{
	workspace_write(workspace.config_path,
			arena_printf(workspace.arena,
				     "[cluster]\nname = c\n[node]\nname = n1\n"
				     "[etcd]\nendpoints = %s\ntimeout = %ums\n"
				     "[daemon]\nsocket = %s\n",
				     endpoints, timeout_ms, workspace.socket_path));
}

static const char *take_output(int fd)
{
	off_t size = lseek(fd, 0, SEEK_END), plain = 0;
	char *text = arena_alloc(workspace.arena, size + 1);

	ck_assert_int_eq(pread(fd, text, size, 0), size);
	close(fd);
	while (text[plain] == '\n' || (text[plain] >= ' ' && text[plain] <= '~'))
		plain++;
	ck_assert_msg(plain == size, "byte %d in the output", text[plain]);
	return text;
}

struct outcome workspace_run(const char *const *argv)
{
	const char *path = arena_printf(workspace.arena, "%s/%s", PROGRAMS_PATH, argv[0]);
	int out = memfd_create("out", MFD_CLOEXEC), err = memfd_create("err", MFD_CLOEXEC), status;
	posix_spawn_file_actions_t actions;
	struct outcome outcome;
	pid_t pid;

	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, out, STDOUT_FILENO);
	posix_spawn_file_actions_adddup2(&actions, err, STDERR_FILENO);
	ck_assert_int_eq(posix_spawn(&pid, path, &actions, NULL, (char *const *)argv, environ), 0);
	posix_spawn_file_actions_destroy(&actions);
	while (!waitpid(pid, &status, WNOHANG)) {
		if (workspace.meanwhile)
			workspace.meanwhile();
		usleep(1000);
	}
	outcome = (struct outcome){ WEXITSTATUS(status), take_output(out), take_output(err) };
	/* A sanitizer's exit code is one that etlm uses too. */
	ck_assert_msg(WIFEXITED(status) && !strstr(outcome.err, "Sanitizer") &&
			      !strstr(outcome.err, "runtime error"),
		      "%s crashed:\n%.3000s", argv[0], outcome.err);
	return outcome;
}

const char *workspace_compact(const char *json)
{
	json_t *value = json_loads(json, JSON_REJECT_DUPLICATES, NULL);
	size_t size = json_dumpb(value, NULL, 0, JSON_COMPACT);
	char *text = arena_alloc(workspace.arena, size + 1);

	ck_assert_msg(value, "no JSON:\n%.3000s", json);
	json_dumpb(value, text, size, JSON_COMPACT);
	json_decref(value);
	for (char *quote = text; (quote = strchr(quote, '"'));)
		*quote = '\'';
	return text;
}
