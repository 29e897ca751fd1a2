// SPDX-License-Identifier: GPL-2.0
#include "inodes.h"

#include <linux/uaccess.h>

/* A wrong guess costs a file its cache. This is also less than any journal. */
#define SMALL_FILE_BYTES (2 << 20)

/* GFS2's private record starts with this pointer. That is no promise, so check it both ways. */
struct super_block *inodes_superblock(void *mount)
{
	struct super_block *superblock;
	void *back;

	if (copy_from_kernel_nofault(&superblock, mount, sizeof(superblock)) ||
	    copy_from_kernel_nofault(&back, &superblock->s_fs_info, sizeof(back)) || back != mount)
		return NULL;
	return superblock;
}

/* Returns a negative number to end the search without taking the inode. */
static int inodes_inspect(struct inode *inode, unsigned long block, void *result)
{
	bool *idle = result;

	if (inode->i_ino != block)
		return 0;
	spin_lock(&inode->i_lock);
	/* GFS2's own files have no name, and it holds some of their locks until the unmount. */
	*idle = !(inode->i_state & (I_NEW | I_WILL_FREE | I_FREEING)) && inode->i_nlink &&
		!hlist_empty(&inode->i_dentry) && !inode_is_locked(inode) &&
		!inode_is_open_for_write(inode) && !mapping_mapped(inode->i_mapping) &&
		i_size_read(inode) <= SMALL_FILE_BYTES;
	spin_unlock(&inode->i_lock);
	return -1;
}

bool inodes_idle(struct super_block *superblock, u64 block)
{
	bool idle = true;

	find_inode_nowait(superblock, block, inodes_inspect, &idle);
	return idle;
}
