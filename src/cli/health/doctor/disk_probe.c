// SPDX-License-Identifier: Apache-2.0
#include "cli/health/doctor/disk_probe.h"

#include <errno.h>
#include <libmount.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/must.h"
#include "cli/health/doctor/superblock.h"
#include "fence/disks.h"
#include "fence/files.h"
#include "tool/text.h"

#define REPORT_TIMEOUT_MS 1500

struct disk_probe {
	struct errand errand;
	json_t *found;
};

static void report_error(const char *field, int error)
{
	errand_report(
		json_pack("{ss}", field,
			  error == -EMEDIUMTYPE ? "it holds no GFS2 volume" : strerror(-error)));
}

/* A mount option goes before the superblock. */
static json_t *setting(struct libmnt_fs *fs, const char *option, const char *otherwise)
{
	char *value;
	size_t size;

	if (mnt_fs_get_option(fs, option, &value, &size) == 0 && value)
		return text_to_json(value, size);
	return text_to_json(otherwise, strlen(otherwise));
}

static int read_reservations(const char *device)
{
	struct disk_report report;
	struct disks disks;
	struct stat status;
	int error;

	if (stat(device, &status) || !S_ISBLK(status.st_mode))
		return -EOPNOTSUPP;
	error = disks_find_under(
		PATH("/sys/dev/block/%u:%u", major(status.st_rdev), minor(status.st_rdev)), &disks);
	/* A mount needs every path. */
	for (size_t i = 0; !error && i < disks.count; i++)
		for (size_t path = 0; !error && path < disks.each[i].path_count; path++)
			error = kernel_disk_io.report(disks.each[i].paths[path], REPORT_TIMEOUT_MS,
						      &report);
	return error;
}

static void probe(const void *arg)
{
	struct libmnt_fs *fs = (struct libmnt_fs *)arg;
	char *device = mnt_resolve_spec(mnt_fs_get_source(fs), NULL);
	struct superblock superblock;
	int error = device ? superblock_read(device, &superblock) : -ENODEV;

	if (error) {
		report_error("error", error);
	} else {
		errand_report(json_pack("{so so sI}", "protocol",
					setting(fs, "lockproto", superblock.protocol), "table",
					setting(fs, "locktable", superblock.table), "journals",
					(json_int_t)superblock.journals));
		error = read_reservations(device);
		if (error && error != -EOPNOTSUPP)
			report_error("reservation_error", error);
		else
			errand_report(json_pack("{sb}", "reservations", !error));
	}
	free(device);
}

static void start_probe(struct disk_probes *probes, struct libmnt_fs *fs)
{
	const char *source = mnt_fs_get_source(fs);
	json_t *found = json_pack("{so}", "source", text_to_json(source, strlen(source)));
	struct disk_probe *added;

	for (size_t i = 0; i < probes->count; i++) {
		if (json_equal(probes->each[i].found, found)) {
			json_decref(found);
			return;
		}
	}
	added = APPEND(probes->each, probes->count);
	added->found = found;
	errand_start(&added->errand, probe, fs);
}

/* By its text alone: libmount's own search would look the path up, and could hang. */
static bool is_mounted(struct libmnt_table *mounted, struct libmnt_fs *listed)
{
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
	struct libmnt_fs *fs;
	bool found = false;

	while (!found && !mnt_table_next_fs(mounted, iterator, &fs))
		found = mnt_fs_match_fstype(fs, "gfs2") &&
			mnt_fs_streq_target(fs, mnt_fs_get_target(listed));
	mnt_free_iter(iterator);
	return found;
}

static void start_probes(struct disk_probes *probes, struct libmnt_table *table,
			 struct libmnt_table *except)
{
	struct libmnt_iter *iterator = mnt_new_iter(MNT_ITER_FORWARD);
	struct libmnt_fs *fs;

	while (!mnt_table_next_fs(table, iterator, &fs))
		if (mnt_fs_match_fstype(fs, "gfs2") && mnt_fs_get_source(fs) &&
		    !is_mounted(except, fs))
			start_probe(probes, fs);
	mnt_free_iter(iterator);
}

void disk_probes_start(struct disk_probes *probes, const char *root)
{
	struct libmnt_table *mounted =
		mnt_new_table_from_file(PATH("%s/proc/self/mountinfo", root));
	struct libmnt_table *listed = mnt_new_table_from_file(PATH("%s/etc/fstab", root));

	start_probes(probes, mounted, NULL);
	start_probes(probes, listed, mounted);
	mnt_unref_table(listed);
	mnt_unref_table(mounted);
}

json_t *disk_probes_finish(struct disk_probes *probes, uint64_t deadline_ms)
{
	json_t *disks = json_array();

	for (size_t i = 0; i < probes->count; i++)
		json_array_append_new(disks,
				      errand_finish_over(&probes->each[i].errand, deadline_ms,
							 probes->each[i].found));
	free(probes->each);
	return disks;
}
