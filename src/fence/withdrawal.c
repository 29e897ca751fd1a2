/* SPDX-License-Identifier: Apache-2.0 */
/*
 * GFS2's sysfs files take no reference on the superblock, and exist while it is being set up and
 * torn down. So we write them only while we hold a finished mount.
 */
#include "fence/withdrawal.h"

#include <errno.h>
#include <fcntl.h>
#include <libmount.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "fence/files.h"
#include "fence/outcome.h"

#define MOUNT_ID_FIELD "mnt_id:"

/* Not by statx(), which takes a cluster lock. Returns -1 if it is unknown. */
static long mount_id_of(int fd)
{
	FILE *info = fopen(PATH("/proc/self/fdinfo/%d", fd), "re");
	char line[128];
	long id = -1;

	if (!info)
		return -1;
	while (fgets(line, sizeof(line), info)) {
		if (strncmp(line, MOUNT_ID_FIELD, strlen(MOUNT_ID_FIELD)) == 0)
			id = strtol(line + strlen(MOUNT_ID_FIELD), NULL, 10);
	}
	fclose(info);
	return id;
}

/*
 * Calls @matches for the volume's mounts until it returns true. Returns 0 if it did, -EBUSY if it
 * never did, -ENOENT if the volume is not mounted, or -EIO.
 */
static int find_mount(const struct site *site, const char *volume,
		      bool (*matches)(struct libmnt_fs *mount, void *arg), void *arg)
{
	struct libmnt_table *table = mnt_new_table_from_file(site->host->mountinfo);
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
	int status = table && iterator ? -ENOENT : -EIO;
	struct libmnt_fs *mount;
	char device[32];

	if (!file_read(GFS2_PATH(site, volume, "id"), device, sizeof(device)))
		status = -ENOENT;
	while (status && !mnt_table_next_fs(table, iterator, &mount)) {
		dev_t number = mnt_fs_get_devno(mount);

		if (strcmp(device, PATH("%u:%u", major(number), minor(number))) == 0)
			status = matches(mount, arg) ? 0 : -EBUSY;
	}
	mnt_free_iter(iterator);
	mnt_unref_table(table);
	return status;
}

struct hold {
	const struct site *site;
	const char *volume;
	int fd;
};

static bool is_held(struct libmnt_fs *mount, void *arg)
{
	const struct hold *hold = arg;

	return mnt_fs_get_id(mount) == mount_id_of(hold->fd);
}

static bool take_hold(struct libmnt_fs *mount, void *arg)
{
	struct hold *hold = arg;

	hold->fd = open(mnt_fs_get_target(mount), O_PATH | O_NOFOLLOW | O_CLOEXEC);
	if (hold->fd < 0)
		return false;
	/* In a fresh table, since a mount's id may be reused until we hold it. */
	if (!find_mount(hold->site, hold->volume, is_held, hold))
		return true;
	close(hold->fd);
	return false;
}

static bool set(const struct site *site, struct fence_job *job, const char *file)
{
	const char *path = GFS2_PATH(site, job->volume, file);
	int status = file_write(path, "1");

	return !status || job_fail(job, -status, "cannot write %s: %s", path, strerror(-status));
}

void withdrawal_run(const struct site *site, struct fence_job *job)
{
	struct hold hold = { site, job->volume, -1 };
	int status = find_mount(site, job->volume, take_hold, &hold);

	/* It may have been unmounted just now. */
	if (status == -EBUSY)
		status = find_mount(site, job->volume, take_hold, &hold);
	if (status == -ENOENT)
		return;
	if (status) {
		job_fail(job, -status, "cannot withdraw: the mount is out of reach; reboot");
		return;
	}
	/* GFS2 waits for an acknowledgement that udev may never send. An early one counts. */
	if (set(site, job, "lock_module/withdraw"))
		set(site, job, "withdraw");
	close(hold.fd);
}
