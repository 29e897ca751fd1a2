/* SPDX-License-Identifier: Apache-2.0 */
/* The file systems, RAID members and partition tables that libblkid finds on a device. */
#ifndef ETLM_FS_TOOLS_SIGNATURES_H
#define ETLM_FS_TOOLS_SIGNATURES_H

#include "fs/disk/device.h"

/* Without @wipe it gives -EEXIST, and names what it has found. */
int signatures_clear(const struct device *device, bool wipe, struct problem *problem);

#endif
