// SPDX-License-Identifier: Apache-2.0
/*
 * Appends to shared files under flock, and tells the driver of each record once it is fsynced.
 * It uses the pool's second folder, so that churn can run beside it in the first.
 */
#include <fcntl.h>
#include <inttypes.h>
#include <sys/file.h>
#include <unistd.h>

#include "pool.h"
#include "record.h"
#include "workloads.h"

static void file_append_synced(struct run *run, const char *path)
{
	int fd = (int)must(open(path, O_WRONLY | O_CREAT, 0644), "create", path);
	uint64_t stamp;
	long end;

	must(flock(fd, LOCK_EX), "lock", path);
	end = must(lseek(fd, 0, SEEK_END), "seek", path);
	stamp = record_write(run, fd, path);
	must(fsync(fd), "sync", path);
	/* Not a note, which would die with the node. */
	printf("synced %s %ld %" PRIx64 "\n", path, end / RECORD_BYTES, stamp);
	must(fflush(stdout), "write", "standard output");
	must(close(fd), "close", path);
}

void workload_synced(struct run *run)
{
	for (run_start(run); run_next(run);)
		file_append_synced(run, pool_path(1, run_random(run, POOL_FILES)).text);
}
