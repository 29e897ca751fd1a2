/* SPDX-License-Identifier: Apache-2.0 */
/* fsck's audits of a volume, until one has nothing more to repair. It prints what they find. */
#ifndef ETLM_FS_TOOLS_INSPECTION_H
#define ETLM_FS_TOOLS_INSPECTION_H

#include "fs/check/audit.h"
#include "fs/disk/device.h"
#include "fs/tools/registry.h"

/* The user zeroes it and sets the first group. */
struct inspection {
	const struct registry *registry;
	const struct device *device;
	enum licence licence;
	bool reads_data;

	uint64_t repaired, left; /* findings of damage */
	uint64_t bad_extents;
	struct fs_audit_totals totals;
};

int inspection_run(struct inspection *inspection, struct problem *problem);

#endif
