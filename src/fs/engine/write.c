// SPDX-License-Identifier: Apache-2.0
/* Writing and allocating. */
#include <linux/falloc.h>

#include "fs/engine/internal.h"

struct range {
	uint64_t offset, size;
	const char *bytes;
	bool keeps_size, is_write_back;
};

int inode_modify(struct inode *inode, unsigned flags, int (*step)(struct inode *inode, void *arg),
		 void *arg)
{
	bool made_room = false;

	for (;;) {
		int error = inode_enter(inode, FS_EXCLUSIVE, flags);

		if (error)
			return error;
		error = step(inode, arg);
		if (inode->lost_set_id)
			caches_drop_attrs(inode);
		inode->lost_set_id = false;
		inode_leave(inode);
		if (error == -ENOSPC && !made_room) {
			/* Blocks come free when overwrites are published, and orphans reaped. */
			made_room = true;
			error = fs_make_room(inode->fs);
			if (error)
				return error;
		} else if (error != -EAGAIN) {
			return error;
		}
	}
}

void inode_mark_modified(struct inode *inode)
{
	inode->attr.mtime = inode->attr.ctime = fs_wall_clock(inode->fs);
	inode_mark_dirty(inode);
}

void inode_drop_set_id(struct inode *inode)
{
	const uint32_t bits = S_ISUID | (inode->attr.mode & S_IXGRP ? S_ISGID : 0);

	if (!(inode->attr.mode & bits) || !fs_caller().uid)
		return;
	inode->attr.mode &= ~bits;
	inode->attr.ctime = fs_wall_clock(inode->fs);
	inode->lost_set_id = true;
	inode_mark_dirty(inode);
}

static bool range_fits(uint64_t offset, uint64_t size)
{
	return offset <= FS_MAX_FILE_BYTES && size <= FS_MAX_FILE_BYTES - offset;
}

static int inode_write(struct inode *inode, void *arg)
{
	const struct range *range = arg;
	const uint64_t start = range->offset == FS_APPEND ? inode->attr.size : range->offset;
	int error;

	if (!range_fits(start, range->size))
		return -EFBIG;
	error = edit_range(inode, EDIT_WRITE, start, start + range->size, range->bytes);
	if (error)
		return error;
	if (!range->is_write_back)
		inode_drop_set_id(inode);
	/* An append bypasses the kernel's pages. */
	inode->paged |= range->offset != FS_APPEND;
	inode->attr.size = MAX(inode->attr.size, start + range->size);
	inode_mark_modified(inode);
	publish_if_large(inode);
	return 0;
}

static int range_modify(struct inode *inode, int (*step)(struct inode *inode, void *arg),
			struct range *range)
{
	int error = fs_check_room_in_etcd(inode->fs);

	if (!error)
		error = publish_throttle(inode);
	return error ? error : inode_modify(inode, 0, step, range);
}

static int range_write(struct inode *inode, struct range range)
{
	if (range.size > FS_MAX_IO_BYTES)
		return -EINVAL;
	return range.size ? range_modify(inode, inode_write, &range) : 0;
}

int fs_write(struct fs_file *file, uint64_t offset, const void *bytes, size_t size)
{
	return range_write(file->inode,
			   (struct range){ .offset = offset, .size = size, .bytes = bytes });
}

int fs_write_back(struct fs_file *file, uint64_t offset, const void *bytes, size_t size)
{
	struct inode *inode = file->inode;
	int error;

	inode->write_backs++;
	error = range_write(inode, (struct range){ .offset = offset,
						   .size = size,
						   .bytes = bytes,
						   .is_write_back = true });
	inode->write_backs--;
	return error;
}

static int inode_reserve(struct inode *inode, void *arg)
{
	const struct range *range = arg;
	const uint64_t end = range->offset + range->size;
	int error = edit_range(inode, EDIT_RESERVE, range->offset, end, NULL);

	if (error)
		return error;
	inode_drop_set_id(inode);
	if (!range->keeps_size && end > inode->attr.size) {
		inode->attr.size = end;
		inode_mark_modified(inode);
	}
	publish_if_large(inode);
	return 0;
}

static int inode_punch(struct inode *inode, void *arg)
{
	const struct range *range = arg;
	int error;

	/* First, since a large hole is published in parts. */
	inode_drop_set_id(inode);
	error = trim_punch(inode, range->offset, range->offset + range->size);
	if (!error)
		inode_mark_modified(inode);
	return error;
}

int fs_fallocate(struct fs_file *file, int mode, uint64_t offset, uint64_t size)
{
	struct range range = { .offset = offset, .size = size, .keeps_size = mode };
	const uint64_t end = offset + size;
	int error = 0;

	if (!size)
		return -EINVAL;
	if (!range_fits(offset, size))
		return -EFBIG;
	if (mode == (FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE))
		return inode_modify(file->inode, 0, inode_punch, &range);
	if (mode & ~FALLOC_FL_KEEP_SIZE)
		return -EOPNOTSUPP;
	if (size / FS_BLOCK_BYTES > file->inode->fs->super.blocks)
		return -ENOSPC;
	for (; !error && range.offset < end; range.offset += range.size) {
		range.size =
			MIN(end - range.offset, FS_SEGMENT_BYTES - range.offset % FS_SEGMENT_BYTES);
		error = range_modify(file->inode, inode_reserve, &range);
	}
	return error;
}
