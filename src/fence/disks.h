/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the whole disks under a volume, through partitions and device-mapper stacks. */
#ifndef ETLM_FENCE_DISKS_H
#define ETLM_FENCE_DISKS_H

#include "fence/site.h"

#define MAX_DISKS 32
#define MAX_PATHS 32
#define DEVICE_NAME_BYTES 32

struct disk {
	char id[128]; /* fit for a file name, and the same after the disk is attached anew */
	char paths[MAX_PATHS][DEVICE_NAME_BYTES]; /* "sdb"; several under dm-multipath */
	size_t path_count;
};

struct disks {
	struct disk each[MAX_DISKS];
	size_t count;
};

/* Returns 0, with at least one disk, or a negative errno. */
int disks_find(const struct site *site, const char *volume, struct disks *disks);

#endif
