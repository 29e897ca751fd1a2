/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the whole disks under a volume, through partitions and device-mapper stacks. */
#ifndef ETLM_FENCE_DISKS_H
#define ETLM_FENCE_DISKS_H

#include "fence/site.h"

#define MAX_DISKS 32
#define MAX_PATHS 32
#define DEVICE_NAME_BYTES 32
#define DISK_ID_BYTES 128

struct disk {
	char id[DISK_ID_BYTES]; /* fit for a file name, and the same after the disk is attached anew
				 */
	char paths[MAX_PATHS][DEVICE_NAME_BYTES]; /* "sdb"; several under dm-multipath */
	size_t path_count;
};

struct disks {
	struct disk each[MAX_DISKS];
	size_t count;
};

/* Returns 0, with at least one disk, or a negative errno. */
int disks_find(const struct site *site, const char *volume, struct disks *disks);
/* The same for any block device, given its folder in sysfs. */
int disks_find_under(const char *device, struct disks *disks);

/* What @path leads to, as one word: its WWID, or else its own name. */
void disks_identify_path(const struct site *site, const char *path, char id[DISK_ID_BYTES]);
/* Gives @disk each path that leads to one of @ids now. A space comes before each. */
void disks_find_paths(const struct site *site, const char *ids, struct disk *disk);

#endif
