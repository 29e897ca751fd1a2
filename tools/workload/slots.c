// SPDX-License-Identifier: Apache-2.0
/*
 * Overwrites records of the pool's files in place, through mmap or O_DIRECT.
 *
 * The nodes' slots alternate within each page. A node that writes back a stale page therefore
 * undoes a peer's write, which the peer notices when it comes back to that slot.
 */
#include <err.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "pool.h"
#include "record.h"
#include "workloads.h"

enum { SLOTS_PER_NODE = 8 };

struct slot_file {
	struct path path;
	int fd;
	struct record *mapped;
	uint64_t written[SLOTS_PER_NODE];
};

/* Returns the stamp that record @index had, and puts the new one in @stamp. */
typedef uint64_t slot_swap_fn(struct run *run, struct slot_file *file, unsigned index,
			      uint64_t *stamp);

static uint64_t swap_mapped(struct run *run, struct slot_file *file, unsigned index,
			    uint64_t *stamp)
{
	uint64_t found = record_check(&file->mapped[index], file->path.text);

	*stamp = record_make(run, &file->mapped[index]);
	record_note(run, file->fd, index, *stamp);
	return found;
}

static void direct_set(const struct slot_file *file, bool direct)
{
	must(fcntl(file->fd, F_SETFL, direct ? O_DIRECT : 0), "set flags of", file->path.text);
}

static uint64_t swap_direct(struct run *run, struct slot_file *file, unsigned index,
			    uint64_t *stamp)
{
	uint64_t found = 0;

	/* Some reads are buffered, so that the lock moves between PR and CW as well. */
	direct_set(file, run_random(run, 4) != 0);
	if (!record_read(file->fd, index, &found, file->path.text))
		errx(EXIT_FAILURE, "%s has shrunk", file->path.text);
	direct_set(file, true);
	must(lseek(file->fd, (off_t)index * RECORD_BYTES, SEEK_SET), "seek", file->path.text);
	*stamp = record_write(run, file->fd, file->path.text);
	return found;
}

static void slot_file_open(struct slot_file *file, unsigned number, off_t bytes)
{
	*file = (struct slot_file){ .path = pool_path(0, number) };
	file->fd = (int)must(open(file->path.text, O_RDWR), "open", file->path.text);
	/* With holes, O_DIRECT would fall back to buffered writes. */
	must(fallocate(file->fd, 0, 0, bytes), "allocate", file->path.text);
	file->mapped = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file->fd, 0);
	if (file->mapped == MAP_FAILED)
		err(EXIT_FAILURE, "map %s", file->path.text);
}

static void slots_overwrite(struct run *run, slot_swap_fn *swap)
{
	/* Record 0 is the one that the file was filled with. */
	off_t bytes = (1 + (off_t)SLOTS_PER_NODE * run->nodes) * RECORD_BYTES;
	struct slot_file files[POOL_FILES];

	for (unsigned i = 0; i < POOL_FILES; i++)
		slot_file_open(&files[i], i, bytes);
	for (run_start(run); run_next(run);) {
		struct slot_file *file = &files[run_random(run, POOL_FILES)];
		unsigned slot = run_random(run, SLOTS_PER_NODE);
		uint64_t expected = file->written[slot];
		uint64_t found =
			swap(run, file, slot * run->nodes + run->node, &file->written[slot]);

		if (found != expected)
			errx(EXIT_FAILURE, "%s: wrote %" PRIx64 " and found %" PRIx64,
			     file->path.text, expected, found);
	}
}

void workload_mmap(struct run *run)
{
	slots_overwrite(run, swap_mapped);
}

void workload_direct(struct run *run)
{
	slots_overwrite(run, swap_direct);
}
