// SPDX-License-Identifier: Apache-2.0
#include "cli/operate/users.h"

#include <glob.h>
#include <libmount.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/must.h"
#include "cli/errand.h"
#include "fence/files.h"
#include "tool/text.h"

/* By its name, since stat() would ask for a cluster lock. */
static bool leads_under(const char *link, const char *target, char path[PATH_MAX])
{
	ssize_t size = readlink(link, path, PATH_MAX - 1);
	size_t prefix = strlen(target);

	path[size > 0 ? size : 0] = '\0';
	return strncmp(path, target, prefix) == 0 && (!path[prefix] || path[prefix] == '/');
}

static bool uses_path(const char *process, const char *target, char path[PATH_MAX])
{
	static const char *const links[] = { "cwd", "root", "exe", "fd/*", "map_files/*" };
	bool uses = false;

	for (size_t kind = 0; kind < ARRAY_SIZE(links) && !uses; kind++) {
		const char *pattern = PATH("%s/%s", process, links[kind]);
		glob_t found = { 0 };

		glob(pattern, GLOB_NOMAGIC | GLOB_NOSORT, NULL, &found);
		for (size_t i = 0; i < found.gl_pathc && !uses; i++)
			uses = leads_under(found.gl_pathv[i], target, path);
		globfree(&found);
	}
	return uses;
}

static bool has_mount(const char *process, dev_t device, char path[PATH_MAX])
{
	struct libmnt_table *table = mnt_new_table_from_file(PATH("%s/mountinfo", process));
	struct libmnt_fs *fs = mnt_table_find_devno(table, device, MNT_ITER_FORWARD);

	if (fs)
		path_format(path, "%s", mnt_fs_get_target(fs));
	mnt_unref_table(table);
	return fs;
}

/* In an errand, since the maps of a process that hangs in a page fault cannot be read. */
static void search(const void *arg)
{
	const struct mount_point *mount = arg;
	glob_t processes = { 0 };

	glob("/proc/[0-9]*", GLOB_NOSORT, NULL, &processes);
	for (size_t i = 0; i < processes.gl_pathc; i++) {
		const char *process = processes.gl_pathv[i];
		char path[PATH_MAX], command[32];

		if (mount->target ? !uses_path(process, mount->target, path)
				  : !has_mount(process, mount->device, path))
			continue;
		file_read(PATH("%s/comm", process), command, sizeof(command));
		errand_report(json_pack("{sI so so}", "pid",
					strtoll(strrchr(process, '/') + 1, NULL, 10), "command",
					text_to_json(command, strlen(command)), "uses",
					text_to_json(path, strlen(path))));
	}
	globfree(&processes);
}

json_t *users_find(const struct mount_point *mount, uint64_t deadline_ms)
{
	struct errand errand;

	errand_start(&errand, search, mount);
	return errand_finish(&errand, deadline_ms);
}
