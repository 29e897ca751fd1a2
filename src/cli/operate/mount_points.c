// SPDX-License-Identifier: Apache-2.0
#include "cli/operate/mount_points.h"

#include <libmount.h>
#include <stdlib.h>

#include "base/must.h"
#include "fence/files.h"
#include "inspect/mounts.h"

void mount_points_fini(struct mount_points *mounts)
{
	free(mounts->each);
	arena_free(mounts->arena);
}

static bool lists_device(const struct mount_points *mounts, dev_t device)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->each[i].device == device)
			return true;
	return false;
}

/* Unmounting goes by path, and would take a stranger's mount off that path instead. */
static bool is_covered(struct libmnt_table *table, struct libmnt_fs *fs,
		       const struct mounts *volumes)
{
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_BACKWARD);
	struct libmnt_fs *later;
	bool covered = false;

	while (!mnt_table_next_fs(table, iterator, &later) && later != fs)
		covered |= mnt_fs_streq_target(later, mnt_fs_get_target(fs)) &&
			   !mounts_volume_on(volumes, mnt_fs_get_devno(later));
	mnt_free_iter(iterator);
	return covered;
}

static struct mount_point *add(struct mount_points *mounts, const char *volume, dev_t device)
{
	struct mount_point *added = APPEND(mounts->each, mounts->count);

	added->volume = arena_printf(mounts->arena, "%s", volume);
	added->device = device;
	return added;
}

struct mount_points mount_points_list(const char *root, const char *cluster)
{
	struct mount_points mounts = { .arena = arena_new() };
	struct mounts volumes = mounts_read(root, cluster);
	struct libmnt_table *table = mnt_new_table_from_file(PATH("%s/proc/self/mountinfo", root));
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_BACKWARD);
	struct libmnt_fs *fs;

	while (!mnt_table_next_fs(table, iterator, &fs)) {
		const char *volume = mounts_volume_on(&volumes, mnt_fs_get_devno(fs));
		struct mount_point *added;

		if (!volume)
			continue;
		added = add(&mounts, volume, mnt_fs_get_devno(fs));
		added->target = arena_printf(mounts.arena, "%s", mnt_fs_get_target(fs));
		added->covered = is_covered(table, fs, &volumes);
	}
	for (size_t i = 0; i < volumes.count; i++)
		if (!lists_device(&mounts, volumes.items[i].device))
			add(&mounts, volumes.items[i].volume, volumes.items[i].device);
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	mounts_fini(&volumes);
	return mounts;
}
