/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the kernel's lines about flock and fcntl locks, in /proc/locks and fdinfo. No I/O. */
#ifndef ETLM_INSPECT_VFS_LOCKS_H
#define ETLM_INSPECT_VFS_LOCKS_H

#include <sys/types.h>

#include "lock/state.h"

struct vfs_lock {
	dev_t device;
	struct etlm_name name; /* a FLOCK or a PLOCK */
	struct etlm_extent bytes;
	bool waits;   /* for the lock on the nearest line above that does not */
	bool of_file; /* it belongs to an open file, which processes can share and pass on */
	int pid;      /* that took it, or 0 */
};

/* False for a lease, and for any other line. */
bool vfs_lock_parse(const char *line, struct vfs_lock *lock);

#endif
