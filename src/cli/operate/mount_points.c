// SPDX-License-Identifier: Apache-2.0
#include "cli/operate/mount_points.h"

#include <glob.h>
#include <libmount.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>

#include "base/must.h"
#include "fence/files.h"

void mount_points_fini(struct mount_points *mounts)
{
	free(mounts->each);
	arena_free(mounts->arena);
}

/* GFS2's folder exists from before it joins until after it has left. */
static struct mount_points list_volumes(struct arena *arena, const char *root, const char *cluster)
{
	const char *prefix = PATH("%s/sys/fs/gfs2/%s:", root, cluster);
	struct mount_points volumes = { 0 };
	glob_t folders = { 0 };

	glob(PATH("%s*", prefix), 0, NULL, &folders);
	for (size_t i = 0; i < folders.gl_pathc; i++) {
		char id[32], *rest;
		unsigned long major_number;

		if (!file_read(PATH("%s/id", folders.gl_pathv[i]), id, sizeof(id)))
			continue;
		major_number = strtoul(id, &rest, 10);
		*APPEND(volumes.each, volumes.count) = (struct mount_point){
			.volume = arena_printf(arena, "%s", folders.gl_pathv[i] + strlen(prefix)),
			.device = makedev(major_number, strtoul(rest + !!*rest, NULL, 10)),
		};
	}
	globfree(&folders);
	return volumes;
}

static const struct mount_point *find_device(const struct mount_points *mounts, dev_t device)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->each[i].device == device)
			return &mounts->each[i];
	return NULL;
}

/* Unmounting goes by path, and would take a stranger's mount off that path instead. */
static bool is_covered(struct libmnt_table *table, struct libmnt_fs *fs,
		       const struct mount_points *volumes)
{
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_BACKWARD);
	struct libmnt_fs *later;
	bool covered = false;

	while (!mnt_table_next_fs(table, iterator, &later) && later != fs)
		covered |= mnt_fs_streq_target(later, mnt_fs_get_target(fs)) &&
			   !find_device(volumes, mnt_fs_get_devno(later));
	mnt_free_iter(iterator);
	return covered;
}

struct mount_points mount_points_list(const char *root, const char *cluster)
{
	struct mount_points mounts = { .arena = arena_new() };
	struct mount_points volumes = list_volumes(mounts.arena, root, cluster);
	struct libmnt_table *table = mnt_new_table_from_file(PATH("%s/proc/self/mountinfo", root));
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_BACKWARD);
	struct libmnt_fs *fs;

	while (!mnt_table_next_fs(table, iterator, &fs)) {
		const struct mount_point *volume = find_device(&volumes, mnt_fs_get_devno(fs));

		if (volume)
			*APPEND(mounts.each, mounts.count) =
				(struct mount_point){ volume->volume, volume->device,
						      arena_printf(mounts.arena, "%s",
								   mnt_fs_get_target(fs)),
						      is_covered(table, fs, &volumes) };
	}
	for (size_t i = 0; i < volumes.count; i++)
		if (!find_device(&mounts, volumes.each[i].device))
			*APPEND(mounts.each, mounts.count) = volumes.each[i];
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	free(volumes.each);
	return mounts;
}
