// SPDX-License-Identifier: Apache-2.0
/* Opening, syncing and closing files. */
#include <fcntl.h>

#include "fs/engine/internal.h"

#define HOLD_MS 250

struct fs_file *file_new(struct inode *inode, int flags)
{
	struct fs_file *file = must_calloc(1, sizeof(*file));

	file->inode = inode_get(inode->fs, inode->number);
	file->writes = (flags & O_ACCMODE) != O_RDONLY;
	file->told = inode->told;
	if (inode->outdated)
		caches_drop_pages(inode);
	inode->opens++;
	inode->writers += file->writes;
	DL_APPEND(inode->fs->files, file);
	return file;
}

void fs_release(struct fs_file *file)
{
	struct inode *inode = file->inode;

	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it imagines a broken list. */
	DL_DELETE(inode->fs->files, file);
	inode->opens--;
	inode->writers -= file->writes;
	free(file);
	/* While there is a lock, the reference stays too, for the next open. */
	if (!inode->opens && inode->referenced && !inode->lock.mode)
		lock_release(inode);
	else if (!inode->opens && !inode->links.count)
		reaper_add(inode->fs, inode->number);
	inode_put(inode);
}

static uint32_t access_of(int flags)
{
	return ((flags & O_ACCMODE) != O_WRONLY ? S_IROTH : 0) |
	       ((flags & O_ACCMODE) != O_RDONLY || flags & O_TRUNC ? S_IWOTH : 0);
}

static int inode_empty(struct inode *inode, void *flags)
{
	const int error = access_check(inode, access_of(*(int *)flags));

	return error ? error : trim_to_size(inode, 0);
}

int file_open(struct fs_file *file, int flags)
{
	struct inode *inode = file->inode;
	int error;

	if (flags & O_TRUNC) {
		error = inode_modify(inode, ENTER_OPEN, inode_empty, &flags);
	} else {
		error = inode_enter(inode,
				    (flags & O_ACCMODE) == O_WRONLY ? FS_EXCLUSIVE : FS_SHARED,
				    ENTER_OPEN);
		if (!error)
			inode_leave(inode);
	}
	if (error)
		return error;
	DELIST(&inode->fs->fresh, inode, fresh);
	caches_await_pages(inode, FIBER_FOREVER);
	return 0;
}

static void hold_run(void *arg)
{
	struct fs_file *file = arg;
	struct fs *fs = file->inode->fs;

	/* A pause may use up one sleep. */
	store_sleep(&fs->store, HOLD_MS);
	store_sleep(&fs->store, HOLD_MS);
	if (!fs->has_closed_files)
		fs_release(file);
}

int file_hold(struct inode *inode)
{
	struct fs_file *file = file_new(inode, O_RDONLY);
	const int error = file_open(file, O_RDONLY);

	if (error)
		fs_release(file);
	else
		fibers_spawn(inode->fs->store.fibers, hold_run, file);
	return error;
}

int fs_open(struct fs *fs, uint64_t number, int flags, struct fs_file **file)
{
	struct inode *inode = inode_get(fs, number);
	int error = path_check_cached(inode);

	if (!error) {
		*file = file_new(inode, flags);
		error = file_open(*file, flags);
		if (!error)
			error = access_check(inode, access_of(flags));
		if (error)
			fs_release(*file);
	}
	inode_put(inode);
	return path_end(fs, error);
}

static int inode_report_loss(struct inode *inode, struct losses_told *told, bool by_fsync)
{
	if ((by_fsync ? told->by_fsync : told->by_close) == inode->losses)
		return 0;
	told->by_close = inode->told.by_close = inode->losses;
	if (by_fsync)
		told->by_fsync = inode->told.by_fsync = inode->losses;
	return -EIO;
}

int fs_flush(struct fs_file *file)
{
	struct inode *inode = file->inode;
	int error = 0;

	/* Only the lock can tell whether they still can be published. */
	if (LISTED(inode, unpublished) && !lock_is_trusted(inode))
		error = publish_inode(inode);
	return error || !file->writes ? error : inode_report_loss(inode, &file->told, false);
}

int fs_fsync(struct fs *fs, uint64_t number, struct fs_file *file)
{
	struct inode *inode = inode_get(fs, number);
	int error = publish_inode(inode);

	if (!error)
		error = inode_report_loss(inode, file ? &file->told : &inode->told, true);
	inode_put(inode);
	return error;
}
