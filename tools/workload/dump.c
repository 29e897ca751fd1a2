// SPDX-License-Identifier: Apache-2.0
/* Reads the whole pool, for the driver to compare with what the writers noted. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#include "pool.h"
#include "record.h"
#include "workloads.h"

static void file_dump(struct run *run, const char *path)
{
	int fd = (int)must_unless(ENOENT, open(path, O_RDONLY), "open", path);
	uint64_t stamp;

	if (fd < 0)
		return;
	(void)fprintf(run->notes, "file %s ", path);
	record_print_file_id(run->notes, fd);
	for (unsigned index = 0; record_read(fd, index, &stamp, path); index++)
		(void)fprintf(run->notes, " %" PRIx64, stamp);
	(void)fputc('\n', run->notes);
	must(close(fd), "close", path);
}

void workload_dump(struct run *run)
{
	run->wanted = POOL_FILES;
	for (run_start(run); run_next(run);)
		for (unsigned folder = 0; folder < POOL_FOLDERS; folder++)
			file_dump(run, pool_path(folder, run->begun - 1).text);
}
