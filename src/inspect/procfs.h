/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What /proc tells of tasks and their files. None of it calls into a file system, as a stat() of
 * /proc/PID/fd/N would. A task may end at any moment, so a failure only means "unknown".
 */
#ifndef ETLM_INSPECT_PROCFS_H
#define ETLM_INSPECT_PROCFS_H

#include <limits.h>
#include <sys/types.h>

#include "inspect/evidence.h"

/* These go on while the visitor returns true. They return 0, -ECANCELED or another error. */
int procfs_each_line(const char *path, bool (*visit)(void *arg, const char *line), void *arg);
int procfs_each_number(const char *folder, bool (*visit)(void *arg, int number), void *arg);

/* From "MAJOR:MINOR". */
dev_t procfs_parse_device(const char *text);

/* Fills in the rest of @task from its thread's id. */
void procfs_describe(struct task *task);

struct file_id {
	dev_t device;
	uint64_t inode;
};

/* If .inode is set already, it fails at once for any other. */
bool procfs_identify(int thread, int fd, struct file_id *file);
/* Leaves @path empty if it is unknown. */
void procfs_name_file(int thread, int fd, char path[PATH_MAX]);

/* A thread that sleeps in flock() or in fcntl(). */
struct lock_call {
	unsigned type;
	unsigned mode; /* NL for fcntl(), whose argument lies in the task's memory */
	bool of_file;
	struct file_id file;
};

bool procfs_find_lock_call(int thread, struct lock_call *call);

#endif
