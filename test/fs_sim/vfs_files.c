// SPDX-License-Identifier: Apache-2.0
/* The simulated kernel's calls on one inode or one open file. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "fs_sim/vfs.h"
#include "sim/trace.h"

#define WRITEBACK_MS 400

void vfs_preempt(struct vfs *vfs)
{
	if (!vfs->dead && sim_one_in(4))
		fiber_wait(&vfs->preempted, FIBER_FOREVER);
}

static void pages_lock(struct vfs *vfs, struct vnode *vnode)
{
	while (vnode->pages_locked)
		fiber_wait(&vfs->unlocked, FIBER_FOREVER);
	vnode->pages_locked = true;
	vnode->writeback_wanted = false;
}

static void pages_unlock(struct vfs *vfs, struct vnode *vnode)
{
	vnode->pages_locked = false;
	fiber_wake(&vfs->unlocked);
}

void vnode_drop_pages(struct vfs *vfs, struct vnode *vnode)
{
	pages_lock(vfs, vnode);
	pages_clear(&vnode->pages);
	pages_unlock(vfs, vnode);
}

int vnode_refresh(struct vfs *vfs, struct vnode *vnode)
{
	struct fs_stat found;
	int error;

	if (*vfs->now_ms < vnode->stat_until_ms)
		return 0;
	error = fs_getattr(vfs->fs, vnode->stat.st_ino, &found);
	if (error)
		return error;
	fs_enforce_attrs(vfs->fs, vnode->stat.st_ino, &found);
	vnode_take_stat(vfs, vnode, &found);
	return 0;
}

static int take_bytes(struct call *call, int error, const struct fs_bytes *bytes)
{
	if (error)
		return error;
	call_add_data(call, bytes->bytes, bytes->size);
	free(bytes->block);
	return 0;
}

static int vfs_setattr(struct vfs *vfs, struct vnode *vnode, const struct call *call)
{
	const unsigned by_path = call->path && call->flags & FS_SET_SIZE ? FS_SET_BY_PATH : 0;
	struct fs_stat found;
	int error;

	if (call->flags & FS_SET_SIZE && !S_ISREG(vnode->stat.st_mode))
		return S_ISDIR(vnode->stat.st_mode) ? -EISDIR : -EINVAL;
	/* For the check of permission. */
	error = by_path ? vnode_refresh(vfs, vnode) : 0;
	if (!error)
		error = fs_setattr(vfs->fs, vnode->stat.st_ino, call->flags | by_path,
				   &call->values, &found);
	if (error)
		return error;
	vnode_take_stat(vfs, vnode, &found);
	if (call->flags & FS_SET_SIZE) {
		pages_lock(vfs, vnode);
		pages_punch(&vnode->pages, call->values.st_size, UINT64_MAX);
		pages_unlock(vfs, vnode);
	}
	return 0;
}

static int vfs_readlink(struct vfs *vfs, const struct vnode *vnode, struct call *call)
{
	char *target;
	int error;

	if (!S_ISLNK(vnode->stat.st_mode))
		return -EINVAL;
	error = fs_readlink(vfs->fs, vnode->stat.st_ino, &target);
	return error ? error
		     : take_bytes(call, 0, &(struct fs_bytes){ target, target, strlen(target) });
}

int vfs_run_on_inode(struct vfs *vfs, struct vnode *vnode, struct call *call)
{
	const uint64_t number = vnode->stat.st_ino;
	struct fs_bytes bytes;
	int error;

	switch (call->kind) {
	case SYS_STAT:
		error = vnode_refresh(vfs, vnode);
		call->stat = vnode->stat;
		return error;
	case SYS_SETATTR:
		return vfs_setattr(vfs, vnode, call);
	case SYS_READLINK:
		return vfs_readlink(vfs, vnode, call);
	case SYS_GETXATTR:
		return take_bytes(call, fs_getxattr(vfs->fs, number, call->other, &bytes), &bytes);
	case SYS_LISTXATTR:
		return take_bytes(call, fs_listxattr(vfs->fs, number, &bytes), &bytes);
	case SYS_FSYNC:
		return S_ISDIR(vnode->stat.st_mode) ? fs_fsync(vfs->fs, number, NULL) : 0;
	case SYS_SETXATTR:
		error = fs_setxattr(vfs->fs, number, call->other, call->bytes, call->size,
				    call->flags);
		break;
	default:
		ASSERT(call->kind == SYS_REMOVEXATTR);
		error = fs_removexattr(vfs->fs, number, call->other);
	}
	vnode->stat_until_ms = 0;
	return error;
}

/* Reads the pages that are missing. A short read tells the kernel where the file ends. */
static int file_fill(const struct vfs_file *file, uint64_t offset, uint64_t end, uint64_t *size)
{
	struct pages *pages = &file->vnode->pages;

	for (offset -= offset % FS_BLOCK_BYTES; offset < MIN(end, *size);) {
		size_t wanted = 0;
		struct fs_bytes data;
		int error;

		while (offset + wanted < end && wanted < FS_MAX_IO_BYTES &&
		       !pages_have(pages, offset + wanted))
			wanted += FS_BLOCK_BYTES;
		if (!wanted) {
			offset += FS_BLOCK_BYTES;
			continue;
		}
		error = fs_read(file->file, offset, wanted, &data);
		if (error)
			return error;
		REQUIRE(data.size <= wanted, "a read gives more than was asked for");
		pages_write(pages, offset, data.bytes, data.size);
		if (data.size < wanted)
			*size = MIN(*size, offset + data.size);
		free(data.block);
		offset += wanted;
	}
	return 0;
}

static bool is_direct(const struct vfs_file *file)
{
	return file->flags & (O_DIRECT | O_APPEND);
}

static int file_read(struct vfs *vfs, const struct vfs_file *file, struct call *call)
{
	struct vnode *vnode = file->vnode;
	struct fs_bytes data;
	uint64_t size;
	int error;

	if (is_direct(file))
		return take_bytes(call, fs_read(file->file, call->offset, call->size, &data),
				  &data);
	error = vnode_refresh(vfs, vnode);
	if (error)
		return error;
	vfs_preempt(vfs);
	pages_lock(vfs, vnode);
	size = vnode->stat.st_size;
	error = file_fill(file, call->offset, MIN(call->offset + call->size, size), &size);
	if (!error && call->offset < size) {
		size = MIN(call->size, size - call->offset);
		pages_read(&vnode->pages, call->offset, call_add_data(call, NULL, size), size);
	}
	pages_unlock(vfs, vnode);
	return error;
}

/* A page that was missing is kept only if all of it has been written. */
static void cache_written(struct pages *pages, const struct call *call)
{
	for (size_t done = 0, part; done < call->size; done += part) {
		uint64_t offset = call->offset + done;

		part = MIN(call->size - done, FS_BLOCK_BYTES - offset % FS_BLOCK_BYTES);
		if (part == FS_BLOCK_BYTES || pages_have(pages, offset))
			pages_write(pages, offset, (const char *)call->bytes + done, part);
	}
}

static int file_write(struct vfs *vfs, const struct vfs_file *file, const struct call *call)
{
	const uint64_t writeback_ms = *vfs->now_ms + sim_below(WRITEBACK_MS);
	struct vnode *vnode = file->vnode;
	int error;

	if (is_direct(file)) {
		error = fs_write(file->file, file->flags & O_APPEND ? FS_APPEND : call->offset,
				 call->bytes, call->size);
		vnode->stat_until_ms = 0;
		vnode_drop_pages(vfs, vnode);
		return error;
	}
	pages_lock(vfs, vnode);
	while (call->kind == SYS_STORE && !vnode->writeback_wanted && !vfs->dead &&
	       *vfs->now_ms < writeback_ms)
		fiber_wait(&vfs->unlocked, writeback_ms);
	error = (call->kind == SYS_STORE ? fs_write_back : fs_write)(file->file, call->offset,
								     call->bytes, call->size);
	if (!error)
		cache_written(&vnode->pages, call);
	vnode->stat_until_ms = 0;
	pages_unlock(vfs, vnode);
	return error;
}

static int file_allocate(struct vfs *vfs, const struct vfs_file *file, const struct call *call)
{
	struct vnode *vnode = file->vnode;
	int error = fs_fallocate(file->file, call->flags, call->offset, call->size);

	vnode->stat_until_ms = 0;
	if (!error && call->flags & FALLOC_FL_PUNCH_HOLE) {
		pages_lock(vfs, vnode);
		pages_punch(&vnode->pages, call->offset, call->offset + call->size);
		pages_unlock(vfs, vnode);
	}
	return error;
}

int vfs_run_on_file(struct vfs *vfs, struct vfs_file *file, struct call *call)
{
	const int access = file->flags & O_ACCMODE;
	int error;

	if (!file->vnode)
		return -EBADF;
	switch (call->kind) {
	case SYS_FSYNC:
		return fs_fsync(vfs->fs, file->vnode->stat.st_ino, file->file);
	case SYS_READ:
		return access == O_WRONLY ? -EBADF : file_read(vfs, file, call);
	case SYS_WRITE:
	case SYS_STORE:
		return access == O_RDONLY ? -EBADF : file_write(vfs, file, call);
	case SYS_FALLOCATE:
		return access == O_RDONLY ? -EBADF : file_allocate(vfs, file, call);
	case SYS_CLOSE:
		error = fs_flush(file->file);
		vfs_preempt(vfs);
		fs_release(file->file);
		vnode_put(vfs, file->vnode);
		*file = (struct vfs_file){ 0 };
		return error;
	default:
		return vfs_run_on_inode(vfs, file->vnode, call);
	}
}
