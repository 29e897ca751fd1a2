// SPDX-License-Identifier: Apache-2.0
#include "cli/trace/tracee.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/log.h"
#include "tool/inquiry.h"

static void close_if_open(int *fd)
{
	if (*fd >= 0)
		close(*fd);
	*fd = -1;
}

void tracee_fini(struct tracee *tracee)
{
	close_if_open(&tracee->process_fd);
	close_if_open(&tracee->program_fd);
}

/* Returns NULL, or why it failed. */
static const char *tracee_find(struct tracee *tracee, const char *socket_path)
{
	const char *why_not = NULL;
	pid_t pid = inquiry_find_process(socket_path, &why_not);
	char folder[32];

	*tracee = (struct tracee){ socket_path, -1, -1 };
	if (!pid)
		return why_not;
	snprintf(folder, sizeof(folder), "/proc/%d", pid);
	tracee->process_fd = open(folder, O_PATH | O_CLOEXEC);
	if (tracee_found(tracee))
		tracee->program_fd = openat(tracee->process_fd, "exe", O_RDONLY | O_CLOEXEC);
	if (tracee->program_fd >= 0)
		return NULL;
	why_not = errno == EACCES ? "reading its program takes root, with CAP_SYS_PTRACE"
				  : strerror(errno);
	tracee_fini(tracee);
	return why_not;
}

bool tracee_init(struct tracee *tracee, const char *socket_path)
{
	const char *why_not = tracee_find(tracee, socket_path);

	if (why_not)
		log_line(LOG_ERROR, "cannot trace etlmd on %s: %s", socket_path, why_not);
	return !why_not;
}

static bool same_file(int fd, int other_fd)
{
	struct stat file, other;

	return !fstat(fd, &file) && !fstat(other_fd, &other) && file.st_dev == other.st_dev &&
	       file.st_ino == other.st_ino;
}

enum tracee_change tracee_refresh(struct tracee *tracee)
{
	struct tracee next;
	bool same_program;

	/* The folder stays that of the old process, even if its number is used again. */
	if (tracee_found(tracee) && !faccessat(tracee->process_fd, "exe", F_OK, 0))
		return TRACEE_UNCHANGED;
	close_if_open(&tracee->process_fd);
	if (tracee_find(&next, tracee->socket_path))
		return TRACEE_UNCHANGED;
	same_program = same_file(tracee->program_fd, next.program_fd);
	tracee_fini(tracee);
	*tracee = next;
	return same_program ? TRACEE_RESTARTED : TRACEE_REPLACED;
}
