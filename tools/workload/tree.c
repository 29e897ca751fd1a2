// SPDX-License-Identifier: Apache-2.0
/* Creates, stats and unlinks files of 1 KiB in folders of 100. */
#include <err.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "pool.h"
#include "workloads.h"

enum { FILE_BYTES = 1024, FILES_PER_FOLDER = 100 };

static struct path current_path(const struct run *run)
{
	unsigned file = run->begun - 1;

	return pool_path(file / FILES_PER_FOLDER, file);
}

void workload_create(struct run *run)
{
	static const char content[FILE_BYTES] = "etlm";

	for (run_start(run); run_next(run);) {
		struct path path = current_path(run);
		int fd;

		if (run->begun % FILES_PER_FOLDER == 1) {
			struct path folder = pool_folder(run->begun / FILES_PER_FOLDER);

			must(mkdir(folder.text, 0755), "mkdir", folder.text);
		}
		fd = (int)must(open(path.text, O_WRONLY | O_CREAT | O_EXCL, 0644), "create",
			       path.text);
		if (must(write(fd, content, FILE_BYTES), "write", path.text) != FILE_BYTES)
			errx(EXIT_FAILURE, "%s: short write", path.text);
		must(close(fd), "close", path.text);
	}
}

void workload_stat(struct run *run)
{
	for (run_start(run); run_next(run);) {
		struct path path = current_path(run);
		struct stat status;

		must(stat(path.text, &status), "stat", path.text);
		if (status.st_size != FILE_BYTES)
			errx(EXIT_FAILURE, "%s has %ld bytes", path.text, status.st_size);
	}
}

void workload_unlink(struct run *run)
{
	for (run_start(run); run_next(run);) {
		struct path path = current_path(run);

		must(unlink(path.text), "unlink", path.text);
	}
}
