/* SPDX-License-Identifier: Apache-2.0 */
/* What other programs know of a mount. */
#ifndef ETLM_FS_MOUNT_PROTOCOL_H
#define ETLM_FS_MOUNT_PROTOCOL_H

#include <stdint.h>
#include <sys/ioctl.h>

#define MOUNT_TYPE "fuse.etlmfs"

/* A flock is a lock on all bytes of a file whose number is the inode's with this bit. */
#define MOUNT_FLOCK_BIT (1ULL << 48)

/*
 * On any open file or folder. Publishes all that the node has written, which syncfs() does not
 * reach, and gives the id of the process that serves the mount.
 */
#define MOUNT_IOCTL_SYNC _IOR(0xe7, 1, int32_t)

#endif
