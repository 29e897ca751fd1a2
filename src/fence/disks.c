// SPDX-License-Identifier: Apache-2.0
#include "fence/disks.h"

#include <ctype.h>
#include <errno.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#include "fence/files.h"

#define MAX_DEPTH 16
#define MULTIPATH_PREFIX "mpath-"

static int add_path(struct disk *disk, const char *device)
{
	const char *name = strrchr(device, '/') + 1;

	if (disk->path_count == MAX_PATHS || strlen(name) >= DEVICE_NAME_BYTES)
		return -E2BIG;
	memcpy(disk->paths[disk->path_count++], name, strlen(name) + 1);
	return 0;
}

/* Keeps an @id that is not empty, but makes it fit for a file name. */
static void identify(char id[DISK_ID_BYTES], const char *device, const char *name)
{
	if (!id[0] && !file_read(PATH("%s/wwid", device), id, DISK_ID_BYTES) &&
	    !file_read(PATH("%s/device/wwid", device), id, DISK_ID_BYTES))
		snprintf(id, DISK_ID_BYTES, "%s", name);
	for (char *letter = id; *letter; letter++) {
		if (!isalnum((unsigned char)*letter))
			*letter = '-';
	}
}

static int add_disk(struct disks *disks, struct disk *disk, const char *device)
{
	if (!disk->path_count)
		return -ENODEV;
	for (size_t i = 0; i < disks->count; i++) {
		if (strcmp(disks->each[i].paths[0], disk->paths[0]) == 0)
			return 0;
	}
	if (disks->count == MAX_DISKS)
		return -E2BIG;
	identify(disk->id, device, disk->paths[0]);
	disks->each[disks->count++] = *disk;
	return 0;
}

static int descend(struct disks *disks, const char *link, unsigned depth)
{
	struct disk disk = { 0 };
	char device[PATH_MAX];
	glob_t below = { 0 };
	int status = 0;

	if (!realpath(link, device))
		return -errno;
	if (depth == MAX_DEPTH)
		return -ELOOP;
	if (file_exists(PATH("%s/partition", device)))
		*strrchr(device, '/') = '\0';
	glob(PATH("%s/slaves/*", device), 0, NULL, &below);
	file_read(PATH("%s/dm/uuid", device), disk.id, sizeof(disk.id));

	if (strncmp(disk.id, MULTIPATH_PREFIX, strlen(MULTIPATH_PREFIX)) == 0) {
		for (size_t i = 0; i < below.gl_pathc && !status; i++)
			status = add_path(&disk, below.gl_pathv[i]);
		status = status ? status : add_disk(disks, &disk, device);
	} else if (below.gl_pathc) {
		for (size_t i = 0; i < below.gl_pathc && !status; i++)
			status = descend(disks, below.gl_pathv[i], depth + 1);
	} else {
		status = add_path(&disk, device);
		status = status ? status : add_disk(disks, &disk, device);
	}
	globfree(&below);
	return status;
}

int disks_find_under(const char *device, struct disks *disks)
{
	disks->count = 0;
	return descend(disks, device, 0);
}

int disks_find(const struct site *site, const char *volume, struct disks *disks)
{
	const char *own = site->host->own_device;

	return disks_find_under(own ? own : GFS2_PATH(site, volume, "device"), disks);
}

void disks_identify_path(const struct site *site, const char *path, char id[DISK_ID_BYTES])
{
	id[0] = '\0';
	identify(id, PATH("%s/block/%s", site->host->sysfs, path), path);
}

void disks_find_paths(const struct site *site, const char *ids, struct disk *disk)
{
	glob_t devices = { 0 };

	glob(PATH("%s/block/*", site->host->sysfs), 0, NULL, &devices);
	for (size_t i = 0; i < devices.gl_pathc; i++) {
		char id[DISK_ID_BYTES];

		disks_identify_path(site, strrchr(devices.gl_pathv[i], '/') + 1, id);
		if (strstr(PATH("%s ", ids), PATH(" %s ", id)))
			add_path(disk, devices.gl_pathv[i]);
	}
	globfree(&devices);
}
