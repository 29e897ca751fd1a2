// SPDX-License-Identifier: Apache-2.0
/* Creates, stats, reads and unlinks files of one size. */
#include "tree.h"

#include <err.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "content.h"
#include "workloads.h"

enum { FILES_PER_FOLDER = 100 };

struct path tree_path(unsigned file)
{
	return pool_path(file / FILES_PER_FOLDER, file);
}

int tree_prepare(unsigned file)
{
	if (file % FILES_PER_FOLDER != 0)
		return 0;
	return mkdir(pool_folder(file / FILES_PER_FOLDER).text, 0755);
}

static struct path current_path(const struct run *run)
{
	return tree_path(run->begun - 1);
}

void workload_create(struct run *run)
{
	for (run_start(run); run_next(run);) {
		struct path path = current_path(run);

		must(tree_prepare(run->begun - 1), "make the folder of", path.text);
		content_create(path.text, run->file_bytes, false);
	}
}

void workload_stat(struct run *run)
{
	for (run_start(run); run_next(run);) {
		struct path path = current_path(run);
		struct stat status;

		must(stat(path.text, &status), "stat", path.text);
		if (status.st_size != run->file_bytes)
			errx(EXIT_FAILURE, "%s has %ld bytes", path.text, status.st_size);
	}
}

void workload_read(struct run *run)
{
	for (run_start(run); run_next(run);)
		content_read(current_path(run).text, run->file_bytes);
}

void workload_unlink(struct run *run)
{
	for (run_start(run); run_next(run);) {
		struct path path = current_path(run);

		must(unlink(path.text), "unlink", path.text);
	}
}

void workload_crowd(struct run *run)
{
	for (run_start(run); run_next(run);)
		content_create(path_format("node%u-%u", run->node, run->begun).text,
			       run->file_bytes, false);
}
