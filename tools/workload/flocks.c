// SPDX-License-Identifier: Apache-2.0
/* Has one thread for each file ask for its flock, so that all the requests are pending at once. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/resource.h>

#include "pool.h"
#include "workloads.h"

enum { STACK_BYTES = 65536, SPARE_FDS = 16 };

struct locker {
	pthread_t thread;
	pthread_barrier_t *start;
	struct path path;
	int fd;
};

static void *locker_main(void *argument)
{
	struct locker *locker = argument;

	pthread_barrier_wait(locker->start);
	must(flock(locker->fd, LOCK_EX), "flock", locker->path.text);
	return NULL;
}

static void locker_start(struct locker *locker, unsigned number, pthread_barrier_t *start)
{
	pthread_attr_t attributes;

	locker->start = start;
	locker->path = path_format("lock%u", number);
	locker->fd = (int)must(open(locker->path.text, O_RDWR | O_CREAT, 0644), "create",
			       locker->path.text);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	errno = pthread_create(&locker->thread, &attributes, locker_main, locker);
	if (errno != 0)
		err(EXIT_FAILURE, "start thread %u", number);
	pthread_attr_destroy(&attributes);
}

void workload_flocks(struct run *run)
{
	struct rlimit fds = { run->wanted + SPARE_FDS, run->wanted + SPARE_FDS };
	struct locker *lockers;
	pthread_barrier_t start;

	if (run->wanted == 0)
		errx(EXIT_FAILURE, "flocks needs a number of operations");
	lockers = calloc(run->wanted, sizeof(*lockers));
	if (!lockers)
		err(EXIT_FAILURE, "calloc");
	must(setrlimit(RLIMIT_NOFILE, &fds), "raise", "the limit of open files");
	pthread_barrier_init(&start, NULL, run->wanted + 1);
	for (unsigned i = 0; i < run->wanted; i++)
		locker_start(&lockers[i], i, &start);

	run_start(run);
	pthread_barrier_wait(&start);
	while (run_next(run))
		pthread_join(lockers[run->begun - 1].thread, NULL);
	free(lockers);
}
