// SPDX-License-Identifier: Apache-2.0
/* Keeps the pool's files open while all nodes delete and replace them, and reads them on. */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pool.h"
#include "record.h"
#include "workloads.h"

struct held_file {
	struct path path;
	int fd; /* Negative if the name was missing. */
	uint64_t stamp;
};

static uint64_t held_file_read(const struct held_file *held)
{
	uint64_t stamp = 0;

	/* The page cache would hide blocks that a peer has freed and used again. */
	posix_fadvise(held->fd, 0, 0, POSIX_FADV_DONTNEED);
	if (!record_read(held->fd, 0, &stamp, held->path.text))
		errx(EXIT_FAILURE, "%s is empty", held->path.text);
	return stamp;
}

static void held_file_open(struct held_file *held, unsigned file)
{
	held->path = pool_path(0, file);
	held->fd =
		(int)must_unless(ENOENT, open(held->path.text, O_RDONLY), "open", held->path.text);
	if (held->fd >= 0)
		held->stamp = held_file_read(held);
}

static void held_file_close(struct run *run, struct held_file *held)
{
	struct stat status;

	if (held->fd < 0)
		return;
	must(fstat(held->fd, &status), "stat", held->path.text);
	if (held_file_read(held) != held->stamp)
		errx(EXIT_FAILURE, "%s changed while it was open", held->path.text);
	if (status.st_nlink == 0)
		(void)fputs("orphan\n", run->notes);
	must(close(held->fd), "close", held->path.text);
}

void workload_orphans(struct run *run)
{
	struct held_file held[POOL_FILES];

	for (unsigned file = 0; file < POOL_FILES; file++)
		held_file_open(&held[file], file);
	for (run_start(run); run_next(run);) {
		unsigned file = run_random(run, POOL_FILES);

		switch (run_random(run, 3)) {
		case 0:
			pool_unlink(file);
			break;
		case 1:
			pool_replace(run, file);
			break;
		default:
			held_file_close(run, &held[file]);
			held_file_open(&held[file], file);
		}
	}
	for (unsigned file = 0; file < POOL_FILES; file++)
		held_file_close(run, &held[file]);
}
