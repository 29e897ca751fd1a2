// SPDX-License-Identifier: Apache-2.0
/* Appends to, unlinks, reads and lists the pool's files at random. */
#include <dirent.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "pool.h"
#include "record.h"
#include "workloads.h"

static void file_append(struct run *run, unsigned file)
{
	struct path path = pool_path(0, file);
	int fd = (int)must(open(path.text, O_WRONLY | O_CREAT | O_APPEND, 0644), "create",
			   path.text);

	record_write(run, fd, path.text);
	must(close(fd), "close", path.text);
}

static void file_read(unsigned file)
{
	struct path path = pool_path(0, file);
	int fd = (int)must_unless(ENOENT, open(path.text, O_RDONLY), "open", path.text);
	uint64_t stamp;

	if (fd < 0)
		return;
	for (unsigned index = 0; record_read(fd, index, &stamp, path.text); index++)
		if (stamp == 0)
			errx(EXIT_FAILURE, "%s: record %u is empty", path.text, index);
	must(close(fd), "close", path.text);
}

static void folder_list(void)
{
	struct path path = pool_folder(0);
	struct dirent **entries;
	long count = must(scandir(path.text, &entries, NULL, NULL), "list", path.text);

	while (count > 0)
		free(entries[--count]);
	free(entries);
}

void workload_churn(struct run *run)
{
	for (run_start(run); run_next(run);) {
		unsigned file = run_random(run, POOL_FILES);

		switch (run_random(run, 4)) {
		case 0:
			file_append(run, file);
			break;
		case 1:
			pool_unlink(file);
			break;
		case 2:
			file_read(file);
			break;
		default:
			folder_list();
		}
	}
}
