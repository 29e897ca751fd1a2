// SPDX-License-Identifier: Apache-2.0
#include "base/child.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

/* How late an end is noticed if there is no descriptor to spare. */
#define LOOK_MS 50U

int child_start(struct child *child, void (*run)(const void *arg), const void *arg)
{
	pid_t pid = fork();

	if (pid < 0)
		return -errno;
	if (!pid) {
		run(arg);
		_exit(0);
	}
	*child = (struct child){ .pid = pid };
	return 0;
}

static bool child_reap(struct child *child)
{
	if (child->pid && waitpid(child->pid, &child->status, WNOHANG))
		child->pid = 0;
	return !child->pid;
}

bool child_await(struct child *child, uint64_t deadline_ms)
{
	unsigned left_ms;

	while (!child_reap(child) && (left_ms = clock_left_ms(deadline_ms))) {
		struct pollfd ended = { .fd = pidfd_open(child->pid, 0), .events = POLLIN };

		poll(&ended, 1, (int)MIN(left_ms, LOOK_MS));
		if (ended.fd >= 0)
			close(ended.fd);
	}
	return !child->pid;
}

void child_kill(const struct child *child)
{
	if (child->pid)
		kill(child->pid, SIGKILL);
}
