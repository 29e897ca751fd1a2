// SPDX-License-Identifier: Apache-2.0
/* The requests about an inode's attributes and xattrs, and about the whole volume. */
#include <linux/xattr.h>
#include <signal.h>
#include <unistd.h>

#include "fs/mount/operations.h"
#include "fs/mount/protocol.h"

static void reply_attr(fuse_req_t request, int error, const struct fs_stat *found)
{
	if (!refused(request, error))
		fuse_reply_attr(request, &found->stat, found->attr_ms / 1e3);
}

static bool is_own_thread(pid_t thread)
{
	return !tgkill(getpid(), thread, 0);
}

static void serve_getattr(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info)
{
	struct fs_stat found;
	int error = fs_getattr(fs_of(request), inode, &found);

	(void)info;
	if (!error && !is_own_thread(fuse_req_ctx(request)->pid))
		fs_enforce_attrs(fs_of(request), inode, &found);
	reply_attr(request, error, &found);
}

static void serve_setattr(fuse_req_t request, fuse_ino_t inode, struct stat *values, int asked,
			  struct fuse_file_info *info)
{
	static const struct {
		int asked;
		unsigned set;
	} fields[] = {
		{ FUSE_SET_ATTR_MODE, FS_SET_MODE },   { FUSE_SET_ATTR_UID, FS_SET_UID },
		{ FUSE_SET_ATTR_GID, FS_SET_GID },     { FUSE_SET_ATTR_SIZE, FS_SET_SIZE },
		{ FUSE_SET_ATTR_ATIME, FS_SET_ATIME }, { FUSE_SET_ATTR_MTIME, FS_SET_MTIME },
	};
	struct fs_stat result;
	/* Only a change of size tells a path from a descriptor. */
	unsigned which = asked & FUSE_SET_ATTR_SIZE && !info ? FS_SET_BY_PATH : 0;

	for (size_t i = 0; i < ARRAY_SIZE(fields); i++)
		which |= asked & fields[i].asked ? fields[i].set : 0;
	if (asked & FUSE_SET_ATTR_ATIME_NOW)
		values->st_atim.tv_nsec = UTIME_NOW;
	if (asked & FUSE_SET_ATTR_MTIME_NOW)
		values->st_mtim.tv_nsec = UTIME_NOW;
	reply_attr(request, fs_setattr(fs_of(request), inode, which, values, &result), &result);
}

static void serve_readlink(fuse_req_t request, fuse_ino_t inode)
{
	char *target;

	if (refused(request, fs_readlink(fs_of(request), inode, &target)))
		return;
	fuse_reply_readlink(request, target);
	free(target);
}

static bool starts_with(const char *text, const char *prefix)
{
	return strncmp(text, prefix, strlen(prefix)) == 0;
}

/* The kernel passes on any name. An ACL that was stored would look as if it were enforced. */
static bool refused_xattr(fuse_req_t request, const char *name)
{
	bool known = starts_with(name, XATTR_USER_PREFIX) ||
		     starts_with(name, XATTR_TRUSTED_PREFIX) ||
		     starts_with(name, XATTR_SECURITY_PREFIX);

	return refused(request, known ? 0 : -EOPNOTSUPP);
}

/* A @capacity of 0 asks for the size. */
static void reply_sized(fuse_req_t request, const char *bytes, size_t size, size_t capacity)
{
	if (!capacity)
		fuse_reply_xattr(request, size);
	else if (size > capacity)
		fuse_reply_err(request, ERANGE);
	else
		fuse_reply_buf(request, bytes, size);
}

static void serve_getxattr(fuse_req_t request, fuse_ino_t inode, const char *name, size_t capacity)
{
	struct fs_bytes value;

	if (refused_xattr(request, name) ||
	    refused(request, fs_getxattr(fs_of(request), inode, name, &value)))
		return;
	reply_sized(request, value.bytes, value.size, capacity);
	free(value.block);
}

static void serve_listxattr(fuse_req_t request, fuse_ino_t inode, size_t capacity)
{
	struct fs_bytes names;
	size_t size = 0;
	char *shown;

	if (refused(request, fs_listxattr(fs_of(request), inode, &names)))
		return;
	shown = must_calloc(1, names.size + 1);
	for (size_t at = 0; at < names.size; at += strlen(names.bytes + at) + 1)
		if (!fuse_req_ctx(request)->uid ||
		    !starts_with(names.bytes + at, XATTR_TRUSTED_PREFIX))
			size = stpcpy(shown + size, names.bytes + at) + 1 - shown;
	reply_sized(request, shown, size, capacity);
	free(shown);
	free(names.block);
}

static void serve_setxattr(fuse_req_t request, fuse_ino_t inode, const char *name,
			   const char *value, size_t size, int flags)
{
	if (!refused_xattr(request, name))
		fuse_reply_err(request,
			       -fs_setxattr(fs_of(request), inode, name, value, size, flags));
}

static void serve_removexattr(fuse_req_t request, fuse_ino_t inode, const char *name)
{
	if (!refused_xattr(request, name))
		fuse_reply_err(request, -fs_removexattr(fs_of(request), inode, name));
}

static void serve_statfs(fuse_req_t request, fuse_ino_t inode)
{
	struct space_usage usage;

	(void)inode;
	if (!refused(request, fs_statfs(fs_of(request), &usage)))
		fuse_reply_statfs(request,
				  &(struct statvfs){ .f_bsize = FS_BLOCK_BYTES,
						     .f_frsize = FS_BLOCK_BYTES,
						     .f_blocks = usage.blocks,
						     .f_bfree = usage.free_blocks,
						     .f_bavail = usage.free_blocks,
						     .f_files = usage.inodes + usage.free_inodes,
						     .f_ffree = usage.free_inodes,
						     .f_namemax = FS_MAX_NAME_BYTES });
}

static void serve_ioctl(fuse_req_t request, fuse_ino_t inode, unsigned command, void *arg,
			struct fuse_file_info *info, unsigned flags, const void *input,
			size_t input_size, size_t output_size)
{
	int32_t pid = getpid();

	(void)inode, (void)arg, (void)info, (void)flags;
	(void)input, (void)input_size, (void)output_size;
	if (!refused(request, command == MOUNT_IOCTL_SYNC ? fs_sync(fs_of(request)) : -ENOTTY))
		fuse_reply_ioctl(request, 0, &pid, sizeof(pid));
}

void operations_add_inodes(struct fuse_lowlevel_ops *operations)
{
	operations->getattr = serve_getattr;
	operations->setattr = serve_setattr;
	operations->readlink = serve_readlink;
	operations->getxattr = serve_getxattr;
	operations->listxattr = serve_listxattr;
	operations->setxattr = serve_setxattr;
	operations->removexattr = serve_removexattr;
	operations->statfs = serve_statfs;
	operations->ioctl = serve_ioctl;
}
