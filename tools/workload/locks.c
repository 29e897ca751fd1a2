// SPDX-License-Identifier: Apache-2.0
/*
 * Takes fcntl locks and flocks, and does nothing while it holds them.
 *
 * Were all nodes to loop on one lock, its holder would take it again and again from its cache,
 * and the slower the recall, the better the figure. So contention is a ring, as in Samba's
 * ping_pong, with one lock more than there are nodes. A node takes the next lock before it lets go
 * of its own, so none can overtake, and every lock comes from a peer.
 */
#include <fcntl.h>
#include <limits.h>
#include <sys/file.h>

#include "pool.h"
#include "workloads.h"

enum { RANGE_BYTES = 4096 };

/* A ring's lock number N is a range of fds[0], or the whole of fds[N]. */
typedef void lock_setter(const int *fds, unsigned number, bool held);

static void range_set(const int *fds, unsigned number, bool held)
{
	struct flock range = {
		.l_type = held ? F_WRLCK : F_UNLCK,
		.l_whence = SEEK_SET,
		.l_start = (off_t)number * RANGE_BYTES,
		.l_len = RANGE_BYTES,
	};

	must(fcntl(fds[0], F_SETLKW, &range), held ? "lock" : "unlock", "a range");
}

static void flock_set(const int *fds, unsigned number, bool held)
{
	must(flock(fds[number], held ? LOCK_EX : LOCK_UN), held ? "lock" : "unlock", "a file");
}

static int lock_file_open(unsigned number)
{
	struct path path = path_format("lock%u", number);

	return (int)must(open(path.text, O_RDWR | O_CREAT, 0644), "create", path.text);
}

static void ring_circle(struct run *run, lock_setter *set, const int *fds)
{
	unsigned own = run->node;

	set(fds, own, true);
	for (run_start(run); run_advance(run);) {
		unsigned next = (own + 1) % (run->nodes + 1);

		set(fds, next, true);
		set(fds, own, false);
		own = next;
	}
	set(fds, own, false);
	run_finish();
}

void workload_fcntl(struct run *run)
{
	int fd = lock_file_open(0);

	for (run_start(run); run_next(run);) {
		range_set(&fd, run->node, true);
		range_set(&fd, run->node, false);
	}
}

void workload_fcntl_ring(struct run *run)
{
	int fd = lock_file_open(0);

	ring_circle(run, range_set, &fd);
}

void workload_flock_ring(struct run *run)
{
	int fds[UCHAR_MAX + 1] = { 0 };

	for (unsigned number = 0; number <= run->nodes; number++)
		fds[number] = lock_file_open(number);
	ring_circle(run, flock_set, fds);
}
