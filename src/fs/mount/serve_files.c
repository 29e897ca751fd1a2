// SPDX-License-Identifier: Apache-2.0
/* The requests about open files and their data. */
#include <fcntl.h>
#include <linux/xattr.h>
#include <utlist.h>

#include "base/clock.h"
#include "fs/mount/operations.h"

struct handle {
	struct fs_file *file;
	bool is_direct; /* its reads and writes pass the kernel's cache by */
	bool has_written;
	struct handle *prev, *next;
};

static struct handle *handle_of(const struct fuse_file_info *info)
{
	return opened_in(info);
}

/* Only this process knows where the file ends, so the kernel must not place an append's bytes. */
static void handle_open(struct channel *channel, struct fs_file *file, struct fuse_file_info *info)
{
	struct handle *handle = must_calloc(1, sizeof(*handle));

	handle->file = file;
	handle->is_direct = info->flags & O_APPEND && (info->flags & O_ACCMODE) != O_RDONLY;
	DL_APPEND(channel->handles, handle);
	info->fh = (uintptr_t)handle;
	info->direct_io = handle->is_direct;
}

static void handle_release(struct channel *channel, struct handle *handle)
{
	fs_release(handle->file);
	DL_DELETE(channel->handles, handle);
	free(handle);
}

void handles_free(struct channel *channel)
{
	struct handle *handle, *next;

	DL_FOREACH_SAFE(channel->handles, handle, next)
		free(handle);
}

/* The kernel does this itself, but for writes that pass its cache by. */
static int drop_capabilities(fuse_req_t request, fuse_ino_t inode)
{
	struct fs_bytes value;
	int error = fs_getxattr(fs_of(request), inode, XATTR_NAME_CAPS, &value);

	if (!error) {
		free(value.block);
		error = fs_removexattr(fs_of(request), inode, XATTR_NAME_CAPS);
	}
	return error == -ENODATA ? 0 : error;
}

static void serve_open(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info)
{
	struct channel *channel = channel_of(request);
	struct fs_file *file;

	if (refused(request, fs_open(channel->fs, inode, info->flags, &file)))
		return;
	handle_open(channel, file, info);
	info->keep_cache = true;
	if (fuse_reply_open(request, info))
		handle_release(channel, handle_of(info));
}

static void serve_create(fuse_req_t request, fuse_ino_t folder, const char *name, mode_t mode,
			 struct fuse_file_info *info)
{
	struct channel *channel = channel_of(request);
	struct fuse_entry_param entry;
	struct fs_file *file;
	struct fs_stat made;

	if (refused(request, fs_create(channel->fs, folder, name, mode, info->flags, &made, &file)))
		return;
	handle_open(channel, file, info);
	entry = entry_of(&made);
	if (fuse_reply_create(request, &entry, info)) {
		handle_release(channel, handle_of(info));
		fs_forget(channel->fs, entry.ino, 1);
	}
}

static void serve_read(fuse_req_t request, fuse_ino_t inode, size_t size, off_t offset,
		       struct fuse_file_info *info)
{
	struct fs_bytes data;

	(void)inode;
	if (refused(request, fs_read(handle_of(info)->file, offset, size, &data)))
		return;
	fuse_reply_buf(request, data.bytes, data.size);
	free(data.block);
}

static int write_back(struct channel *channel, struct handle *handle, off_t offset,
		      const char *bytes, size_t size)
{
	int error;

	channel->write_backs++;
	error = fs_write_back(handle->file, offset, bytes, size);
	channel->write_backs--;
	channel->written_back_ms = clock_boot_ms();
	return error;
}

static void serve_write(fuse_req_t request, fuse_ino_t inode, const char *bytes, size_t size,
			off_t offset, struct fuse_file_info *info)
{
	struct channel *channel = channel_of(request);
	struct handle *handle = handle_of(info);
	/* A mapped page comes by any of the file's handles, and fcntl() changes the flags. */
	int flags = info->writepage ? 0 : info->flags;
	bool is_direct = handle->is_direct && !info->writepage;
	int error = is_direct && !handle->has_written ? drop_capabilities(request, inode) : 0;

	if (info->writepage)
		error = write_back(channel, handle, offset, bytes, size);
	else if (!error)
		error = fs_write(handle->file, flags & O_APPEND ? FS_APPEND : (uint64_t)offset,
				 bytes, size);
	/* Before each write, looking would often take the shared lock only to trade it in. */
	if (!error && is_direct && handle->has_written)
		error = drop_capabilities(request, inode);
	if (!error && flags & O_DSYNC)
		error = fs_fsync(channel->fs, inode, handle->file);
	if (refused(request, error))
		return;
	handle->has_written |= is_direct;
	/* Linux 6.1 would keep the last page, with zeros where these bytes are. */
	if (is_direct) {
		fs_drop_pages(channel->fs, inode);
		fs_await_pages(channel->fs, inode);
	}
	fuse_reply_write(request, size);
	/* The kernel has cached these bytes where it believed the end to be. */
	if (flags & O_APPEND && !is_direct)
		mount_host_drop(channel->host, FS_JOB_DROP_PAGES, inode);
}

static void serve_fallocate(fuse_req_t request, fuse_ino_t inode, int mode, off_t offset,
			    off_t size, struct fuse_file_info *info)
{
	(void)inode;
	if (mode && mode != FALLOC_FL_KEEP_SIZE &&
	    mode != (FALLOC_FL_KEEP_SIZE | FALLOC_FL_PUNCH_HOLE))
		fuse_reply_err(request, EOPNOTSUPP);
	else
		fuse_reply_err(request, -fs_fallocate(handle_of(info)->file, mode, offset, size));
}

static void serve_fsync(fuse_req_t request, fuse_ino_t inode, int only_data,
			struct fuse_file_info *info)
{
	(void)only_data;
	fuse_reply_err(request, -fs_fsync(fs_of(request), inode, handle_of(info)->file));
}

static void serve_flush(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info)
{
	int error = fs_flush(handle_of(info)->file);

	locks_drop_owner(channel_of(request)->locks, inode, info->lock_owner);
	fuse_reply_err(request, -error);
}

static void serve_release(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info)
{
	struct channel *channel = channel_of(request);

	locks_drop_handle(channel->locks, inode, handle_of(info));
	handle_release(channel, handle_of(info));
	fuse_reply_err(request, 0);
}

void operations_add_files(struct fuse_lowlevel_ops *operations)
{
	operations->open = serve_open;
	operations->create = serve_create;
	operations->read = serve_read;
	operations->write = serve_write;
	operations->fallocate = serve_fallocate;
	operations->fsync = serve_fsync;
	operations->flush = serve_flush;
	operations->release = serve_release;
}
