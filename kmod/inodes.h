/* SPDX-License-Identifier: GPL-2.0 */
/* What the VFS knows of the files behind GFS2's inode locks. */
#ifndef LOCK_ETCD_INODES_H
#define LOCK_ETCD_INODES_H

#include <linux/fs.h>

/* The superblock of the mount that GFS2 calls @mount, or NULL. It outlives the lockspace. */
struct super_block *inodes_superblock(void *mount);

/* False while the file at @block is being written, changed or deleted, and for GFS2's own. */
bool inodes_idle(struct super_block *superblock, u64 block);

#endif
