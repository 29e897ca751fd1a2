// SPDX-License-Identifier: Apache-2.0
/* Moves the pool's files between its folders at random. */
#include <err.h>
#include <stdlib.h>

#include "pool.h"
#include "workloads.h"

/* Peers keep moving the file, but not so often that a search misses it this many times. */
enum { SEARCH_LIMIT = 1000 };

static void file_move(struct run *run, unsigned file)
{
	for (unsigned tries = 0; tries < SEARCH_LIMIT; tries++) {
		unsigned from = run_random(run, POOL_FOLDERS);
		unsigned to = (from + 1 + run_random(run, POOL_FOLDERS - 1)) % POOL_FOLDERS;

		if (pool_rename(pool_path(from, file).text, pool_path(to, file).text))
			return;
	}
	errx(EXIT_FAILURE, "file %u is in no folder", file);
}

void workload_renames(struct run *run)
{
	for (run_start(run); run_next(run);)
		file_move(run, run_random(run, POOL_FILES));
}
