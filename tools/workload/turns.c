// SPDX-License-Identifier: Apache-2.0
/* Writes a file in turns. The file holds the number of turns taken, and each node watches it. */
#include <fcntl.h>
#include <unistd.h>

#include "workloads.h"

/* A node that looked without pause would starve its lock manager of the guest's one CPU. */
enum { LOOK_INTERVAL_US = 1000 };

static const char path[] = "turns";

static unsigned turns_taken(int fd)
{
	unsigned taken = 0;

	must(pread(fd, &taken, sizeof(taken), 0), "read", path);
	return taken;
}

void workload_turns(struct run *run)
{
	int fd = (int)must(open(path, O_RDWR | O_CREAT, 0644), "create", path);

	for (run_start(run); run_next(run);) {
		unsigned turn = (run->begun - 1) * run->nodes + run->node;

		while (turns_taken(fd) != turn - 1)
			usleep(LOOK_INTERVAL_US);
		must(pwrite(fd, &turn, sizeof(turn), 0), "write", path);
	}
}
