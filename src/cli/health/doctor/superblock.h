/* SPDX-License-Identifier: Apache-2.0 */
/* What a GFS2 volume's device says of its locking. It takes no lock, and blocks as the disk does.
 */
#ifndef ETLM_CLI_DOCTOR_SUPERBLOCK_H
#define ETLM_CLI_DOCTOR_SUPERBLOCK_H

#include <linux/gfs2_ondisk.h>

struct superblock {
	char protocol[GFS2_LOCKNAME_LEN + 1], table[GFS2_LOCKNAME_LEN + 1]; /* any bytes */
	unsigned journals; /* 0 if they cannot be counted */
};

/* Returns 0, -EMEDIUMTYPE if it is no GFS2 volume, or another negative errno. */
int superblock_read(const char *device, struct superblock *superblock);

#endif
