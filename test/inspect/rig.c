// SPDX-License-Identifier: Apache-2.0
#include "inspect/rig.h"

#include <signal.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/wait.h>
#include <unistd.h>

#include "etcd/schema.h"
#include "fence/files.h"
#include "inspect/procfs.h"

static pid_t children[16];
static size_t child_count;

static void write_in_new_folder(const char *path, const char *text)
{
	for (const char *end = path; (end = strchr(end + 1, '/'));)
		mkdir(arena_copy(workspace.arena, path, end - path), 0700);
	workspace_write(path, text);
}

const char *rig_mount_device(const char *name, dev_t device, const char *glocks)
{
	const char *root = TEXT("%s/%s", workspace.folder, name);

	write_in_new_folder(TEXT("%s/sys/fs/gfs2/c:home/id", root),
			    TEXT("%u:%u\n", major(device), minor(device)));
	write_in_new_folder(TEXT("%s/sys/fs/gfs2/c:odd\n\xff/id", root), "1:1\n");
	write_in_new_folder(TEXT("%s/sys/fs/gfs2/other:www/id", root), "1:2\n");
	if (glocks)
		write_in_new_folder(TEXT("%s/sys/kernel/debug/gfs2/c:home/glocks", root), glocks);
	return root;
}

const char *rig_mount(const char *name, const char *glocks)
{
	int folder = open(workspace.folder, O_PATH);
	struct file_id file = { 0 };

	ck_assert(procfs_identify(getpid(), folder, &file));
	close(folder);
	return rig_mount_device(name, file.device, glocks);
}

uint64_t rig_make_file(const char *name)
{
	const char *path = TEXT("%s/%s", workspace.folder, name);
	struct stat file;

	write_in_new_folder(path, "");
	ck_assert_int_eq(stat(path, &file), 0);
	return file.st_ino;
}

pid_t rig_spawn(const char *name, void (*work)(void))
{
	pid_t pid = fork();

	if (!pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		prctl(PR_SET_NAME, name);
		work();
		for (;;)
			pause();
	}
	ck_assert(pid > 0 && child_count < ARRAY_SIZE(children));
	return children[child_count++] = pid;
}

void rig_await_call(pid_t pid, long call)
{
	char text[200];

	while (!file_read(PATH("/proc/%d/syscall", pid), text, sizeof(text)) || *text == 'r' ||
	       strtol(text, NULL, 10) != call)
		usleep(1000);
}

void rig_teardown(void)
{
	while (child_count) {
		kill(children[--child_count], SIGKILL);
		waitpid(children[child_count], NULL, 0);
	}
}

int rig_flock(const char *name, int operation)
{
	int fd = open(PATH("%s/%s", workspace.folder, name), O_RDWR);

	ASSERT(flock(fd, operation) == 0);
	return fd;
}

int rig_fcntl(const char *name, int command, short type, off_t start, off_t length)
{
	struct flock lock = { .l_type = type, .l_start = start, .l_len = length };
	int fd = open(PATH("%s/%s", workspace.folder, name), O_RDWR);

	ASSERT(fcntl(fd, command, &lock) == 0);
	return fd;
}

const char *rig_flatten(json_t *json)
{
	char *text = (char *)inquiry_value(workspace.arena, json);

	for (char *quote = text; (quote = strchr(quote, '"'));)
		*quote = '\'';
	return text;
}

const char *rig_list(const struct evidence *evidence)
{
	static const char *const roles[ROLES] = { "holds", "waits", "caches", "writes-back",
						  "awaits-replay" };
	const char *list = "";

	for (size_t i = 0; i < evidence->count; i++) {
		const struct use *use = &evidence->uses[i];

		list = TEXT("%s%s/%llu %s %s", list, schema_type_text(use->id.name.type),
			    use->id.name.number, roles[use->role],
			    schema_mode_text(use->bytes.mode));
		if (use->bytes.last != ETLM_LAST_BYTE)
			list = TEXT("%s %llu-%llu", list, use->bytes.first, use->bytes.last);
		if (use->task.pid)
			list = TEXT("%s pid=%d", list, use->task.pid);
		if (use->function[0])
			list = TEXT("%s %s", list, use->function);
		if (use->asked_ms != UNKNOWN_MS)
			list = TEXT("%s asked=%lld", list, (long long)use->asked_ms);
		list = use->more ? TEXT("%s more=%d\n", list, use->more) : TEXT("%s\n", list);
	}
	return list;
}
