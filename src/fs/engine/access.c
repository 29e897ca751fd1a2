// SPDX-License-Identifier: Apache-2.0
/*
 * The checks of permission that the kernel may have made by attributes from before a peer's change.
 * Without the caller's other groups and capabilities, these may refuse what it would allow.
 */
#include "fs/engine/internal.h"

#define OWNER_SHIFT 6
#define GROUP_SHIFT 3

bool caller_may(const struct fs_attr *attr, uint32_t as_others)
{
	const struct fs_caller caller = fs_caller();
	uint32_t needed = as_others << GROUP_SHIFT | as_others;

	if (caller.uid == attr->uid)
		needed = as_others << OWNER_SHIFT;
	else if (caller.gid == attr->gid)
		needed = as_others << GROUP_SHIFT;
	return !caller.uid || (attr->mode & needed) == needed;
}

int access_check(const struct inode *inode, uint32_t as_others)
{
	if (inode->upsets.access <= inode->upsets.known || caller_may(&inode->attr, as_others))
		return 0;
	return path_is_walked_again(inode->fs) ? -EACCES : -ESTALE;
}

int access_check_sticky(const struct slot *slot)
{
	const uint32_t caller = fs_caller().uid;
	const struct fs_attr *folder = &slot->folder->attr;
	struct inode *inode = slot->inode;
	int error;

	if (!inode || !(folder->mode & S_ISVTX) || !caller || caller == folder->uid)
		return 0;
	error = inode_enter(inode, FS_SHARED, 0);
	if (error)
		return error == -ESTALE ? 0 : error;
	inode_leave(inode);
	return inode->attr.uid != caller && (inode->owner_changed || !inode->lookups) ? -EPERM : 0;
}
