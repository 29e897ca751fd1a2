// SPDX-License-Identifier: Apache-2.0
#include "inspect/procfs.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "base/clock.h"
#include "fence/files.h"

/* All that is wanted of a file stands this near its start. */
#define HEAD_BYTES 1024
/* In proc_pid_stat(5), counted from the state. */
#define STAT_THREADS 17
#define STAT_START_TIME 19

int procfs_each_line(const char *path, bool (*visit)(void *arg, const char *line), void *arg)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;
	int error = 0;

	if (!file)
		return -errno;
	while (!error && getline(&line, &size, file) >= 0)
		error = visit(arg, line) ? 0 : -ECANCELED;
	if (!error && ferror(file))
		error = -errno;
	free(line);
	fclose(file);
	return error;
}

int procfs_each_number(const char *folder, bool (*visit)(void *arg, int number), void *arg)
{
	DIR *listing = opendir(folder);
	const struct dirent *entry;
	int error = 0;

	if (!listing)
		return -errno;
	while (!error && (entry = readdir(listing)))
		if (isdigit((unsigned char)entry->d_name[0]) &&
		    !visit(arg, (int)strtol(entry->d_name, NULL, 10)))
			error = -ECANCELED;
	closedir(listing);
	return error;
}

dev_t procfs_parse_device(const char *text)
{
	char *colon;
	unsigned major = strtoul(text, &colon, 10);

	return makedev(major, *colon ? strtoul(colon + 1, NULL, 10) : 0);
}

/* Not by lines, since a task's name may hold a newline. */
static bool read_head(const char *path, char head[HEAD_BYTES])
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t size = fd < 0 ? -1 : read(fd, head, HEAD_BYTES - 1);

	if (fd >= 0)
		close(fd);
	head[MAX(size, 0)] = '\0';
	return size > 0;
}

/* The number after @label, or -1. */
static int64_t number_after(const char *text, const char *label)
{
	const char *found = strstr(text, label);

	if (!found)
		return -1;
	found += strlen(label);
	return strtoll(found + strspn(found, " \t:"), NULL, 10);
}

static const char *skip_words(const char *text, unsigned count)
{
	while (count--) {
		text += strcspn(text, " ");
		text += *text == ' ';
	}
	return text;
}

/* On the scheduler's clock. The label is longer than a task's name, which comes before it. */
static int64_t last_ran_ms(int thread)
{
	char head[HEAD_BYTES];

	read_head(PATH("/proc/%d/sched", thread), head);
	return number_after(head, "-\nse.exec_start ");
}

static int64_t idle_ms(int thread)
{
	int64_t ran_ms = last_ran_ms(thread), now_ms = last_ran_ms(gettid());

	/* A task that has just been moved to another CPU may show 0. */
	return ran_ms <= 0 || now_ms <= 0 ? UNKNOWN_MS : MAX(now_ms - ran_ms, 0);
}

static int64_t age_ms(int64_t started_ticks)
{
	int64_t now_ms = (int64_t)clock_boot_ms();

	return MAX(now_ms - started_ticks * 1000 / sysconf(_SC_CLK_TCK), 0);
}

void procfs_describe(struct task *task)
{
	char stat[HEAD_BYTES], head[HEAD_BYTES];
	const char *name, *name_end, *fields;

	if (!read_head(PATH("/proc/%d/task/%d/stat", task->thread, task->thread), stat) ||
	    !read_head(PATH("/proc/%d/status", task->thread), head))
		return;
	name = strchr(stat, '(');
	name_end = strrchr(stat, ')');
	if (!name || !name_end)
		return;
	fields = skip_words(name_end, 1);
	copy_text(task->name, sizeof(task->name), name + 1, name_end - name - 1);
	task->state = fields[0];
	task->threads = (int)strtol(skip_words(fields, STAT_THREADS), NULL, 10);
	task->age_ms = age_ms(strtoll(skip_words(fields, STAT_START_TIME), NULL, 10));
	task->pid = (int)number_after(head, "\nTgid");
	task->uid = number_after(head, "\nUid");
	task->idle_ms = task->state == 'R' ? 0 : idle_ms(task->thread);
	if (read_head(PATH("/proc/%d/wchan", task->thread), head) && strcmp(head, "0") != 0)
		copy_text(task->asleep_in, sizeof(task->asleep_in), head, strcspn(head, "."));
}

struct mount_search {
	int64_t id;
	dev_t *device;
};

static bool mount_search_visit(void *arg, const char *line)
{
	const struct mount_search *search = arg;

	if (strtoll(line, NULL, 10) != search->id)
		return true;
	*search->device = procfs_parse_device(skip_words(line, 2));
	return false;
}

/* Each mount namespace has mount ids of its own, so it must be the task's table. */
bool procfs_identify(int thread, int fd, struct file_id *file)
{
	struct mount_search search = { .device = &file->device };
	char head[HEAD_BYTES];
	uint64_t inode;

	if (!read_head(PATH("/proc/%d/fdinfo/%d", thread, fd), head))
		return false;
	search.id = number_after(head, "\nmnt_id");
	inode = number_after(head, "\nino");
	if (file->inode && file->inode != inode)
		return false;
	file->inode = inode;
	return procfs_each_line(PATH("/proc/%d/mountinfo", thread), mount_search_visit, &search) ==
	       -ECANCELED;
}

void procfs_name_file(int thread, int fd, char path[PATH_MAX])
{
	ssize_t length = readlink(PATH("/proc/%d/fd/%d", thread, fd), path, PATH_MAX - 1);

	path[MAX(length, 0)] = '\0';
}

/* The file has the call's number and arguments: "73 0x3 0x2 ...". */
bool procfs_find_lock_call(int thread, struct lock_call *call)
{
	char head[HEAD_BYTES];
	long number;
	int command;

	if (!read_head(PATH("/proc/%d/syscall", thread), head) || !isdigit((unsigned char)*head))
		return false;
	number = strtol(head, NULL, 10);
	command = (int)strtoul(skip_words(head, 2), NULL, 16);
	if (number == SYS_flock && command & (LOCK_SH | LOCK_EX))
		*call = (struct lock_call){ .type = ETLM_FLOCK,
					    .mode = command & LOCK_EX ? ETLM_EX : ETLM_PR,
					    .of_file = true };
	else if (number == SYS_fcntl && command >= F_GETLK && command <= F_SETLKW)
		*call = (struct lock_call){ .type = ETLM_PLOCK };
	else if (number == SYS_fcntl && command >= F_OFD_GETLK && command <= F_OFD_SETLKW)
		*call = (struct lock_call){ .type = ETLM_PLOCK, .of_file = true };
	else
		return false;
	return procfs_identify(thread, (int)strtoul(skip_words(head, 1), NULL, 16), &call->file);
}
