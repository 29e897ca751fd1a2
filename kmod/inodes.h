/* SPDX-License-Identifier: GPL-2.0 */
/* What the VFS knows of the files behind GFS2's inode locks. */
#ifndef LOCK_ETCD_INODES_H
#define LOCK_ETCD_INODES_H

#include <linux/fs.h>

/* The superblock of the mount that GFS2 calls @mount, or NULL. It outlives the lockspace. */
struct super_block *inodes_superblock(void *mount);

/* False if the file at @block is large, mapped, being changed or deleted, or one of GFS2's own. */
bool inodes_idle(struct super_block *superblock, u64 block);

#endif
