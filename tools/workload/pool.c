// SPDX-License-Identifier: Apache-2.0
#include "pool.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <sys/stat.h>
#include <unistd.h>

#include "record.h"
#include "workloads.h"

struct path path_format(const char *format, ...)
{
	struct path path;
	va_list arguments;

	va_start(arguments, format);
	(void)vsnprintf(path.text, sizeof(path.text), format, arguments);
	va_end(arguments);
	return path;
}

struct path pool_folder(unsigned folder)
{
	return path_format("folder%u", folder);
}

struct path pool_path(unsigned folder, unsigned file)
{
	return path_format("%s/file%u", pool_folder(folder).text, file);
}

bool pool_rename(const char *from, const char *to)
{
	int result = rename(from, to);

	/* GFS2 says EEXIST if the target came after the lookup, and ENOENT if either name went. */
	if (result < 0 && errno == EEXIST)
		return false;
	return must_unless(ENOENT, result, "rename", from) == 0;
}

void pool_unlink(unsigned file)
{
	struct path path = pool_path(0, file);

	must_unless(ENOENT, unlink(path.text), "unlink", path.text);
}

void pool_replace(struct run *run, unsigned file)
{
	struct path draft = path_format("%s/draft%u", pool_folder(0).text, run->node);
	struct path path = pool_path(0, file);
	int fd = (int)must(open(draft.text, O_WRONLY | O_CREAT | O_EXCL, 0644), "create",
			   draft.text);

	record_write(run, fd, draft.text);
	must(close(fd), "close", draft.text);
	while (!pool_rename(draft.text, path.text))
		must(access(draft.text, F_OK), "find", draft.text);
}

void workload_fill(struct run *run)
{
	for (unsigned folder = 0; folder < POOL_FOLDERS; folder++)
		must(mkdir(pool_folder(folder).text, 0755), "mkdir", pool_folder(folder).text);
	run->wanted = POOL_FILES;
	for (run_start(run); run_next(run);)
		pool_replace(run, run->begun - 1);
}
