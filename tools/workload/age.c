// SPDX-License-Identifier: Apache-2.0
/* Fills the volume with files of 4 KiB to 1 MiB, then deletes most of them at random. */
#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "tree.h"
#include "workloads.h"

enum { SMALLEST_BYTES = 4096, SIZES = 9, DELETED_PERCENT = 60 };

/* Returns false once the volume is full. */
static bool file_allocate(unsigned file, off_t bytes)
{
	struct path path = tree_path(file);
	long result;
	int fd;

	if (must_unless(ENOSPC, tree_prepare(file), "make the folder of", path.text) < 0)
		return false;
	fd = (int)must_unless(ENOSPC, open(path.text, O_WRONLY | O_CREAT | O_EXCL, 0644), "create",
			      path.text);
	if (fd < 0)
		return false;
	result = must_unless(ENOSPC, fallocate(fd, 0, 0, bytes), "allocate", path.text);
	must(close(fd), "close", path.text);
	return result == 0;
}

void workload_age(struct run *run)
{
	unsigned files = 0;

	while (file_allocate(files, SMALLEST_BYTES << run_random(run, SIZES)))
		files++;
	run->wanted = files;
	for (run_start(run); run_next(run);) {
		struct path path = tree_path(run->begun - 1);

		if (run_random(run, 100) < DELETED_PERCENT)
			must(unlink(path.text), "unlink", path.text);
	}
}
