// SPDX-License-Identifier: Apache-2.0
/* The requests that find, make, move and list names. */
#include <stdio.h>

#include "fs/mount/operations.h"

/* A miss is an error, and not an empty entry, which the kernel would keep. */
static void reply_entry(fuse_req_t request, int error, const struct fs_stat *found)
{
	struct fs *fs = fs_of(request);
	struct fuse_entry_param entry;

	if (refused(request, error))
		return;
	entry = entry_of(found);
	if (fuse_reply_entry(request, &entry))
		fs_forget(fs, entry.ino, 1);
}

static void serve_lookup(fuse_req_t request, fuse_ino_t folder, const char *name)
{
	struct fs_stat found;

	reply_entry(request, fs_lookup(fs_of(request), folder, name, &found), &found);
}

static void serve_forget(fuse_req_t request, fuse_ino_t inode, uint64_t lookups)
{
	fs_forget(fs_of(request), inode, lookups);
	fuse_reply_none(request);
}

static void serve_mknod(fuse_req_t request, fuse_ino_t folder, const char *name, mode_t mode,
			dev_t rdev)
{
	struct fs_stat made;

	reply_entry(request, fs_make(fs_of(request), folder, name, mode, rdev, &made), &made);
}

static void serve_mkdir(fuse_req_t request, fuse_ino_t folder, const char *name, mode_t mode)
{
	serve_mknod(request, folder, name, S_IFDIR | (mode & ALLPERMS), 0);
}

static void serve_symlink(fuse_req_t request, const char *target, fuse_ino_t folder,
			  const char *name)
{
	struct fs_stat made;

	reply_entry(request, fs_symlink(fs_of(request), folder, name, target, &made), &made);
}

static void serve_link(fuse_req_t request, fuse_ino_t inode, fuse_ino_t folder, const char *name)
{
	struct fs_stat linked;

	reply_entry(request, fs_link(fs_of(request), inode, folder, name, &linked), &linked);
}

static void serve_unlink(fuse_req_t request, fuse_ino_t folder, const char *name)
{
	fuse_reply_err(request, -fs_unlink(fs_of(request), folder, name));
}

static void serve_rmdir(fuse_req_t request, fuse_ino_t folder, const char *name)
{
	fuse_reply_err(request, -fs_rmdir(fs_of(request), folder, name));
}

static void serve_rename(fuse_req_t request, fuse_ino_t folder, const char *name,
			 fuse_ino_t new_folder, const char *new_name, unsigned flags)
{
	if (flags && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
		fuse_reply_err(request, EINVAL);
	else
		fuse_reply_err(request, -fs_rename(fs_of(request), folder, name, new_folder,
						   new_name, flags));
}

static void serve_opendir(fuse_req_t request, fuse_ino_t folder, struct fuse_file_info *info)
{
	struct fs_listing *listing;

	if (refused(request, fs_opendir(fs_of(request), folder, &listing)))
		return;
	info->fh = (uintptr_t)listing;
	if (fuse_reply_open(request, info))
		fs_closedir(listing);
}

struct page {
	fuse_req_t request;
	bool with_attrs;
	char *bytes;
	size_t size, capacity;
};

static bool page_add(void *arg, const char *name, const struct fs_stat *found, bool known,
		     uint64_t next)
{
	struct page *page = arg;
	struct fuse_entry_param entry = { .attr = { .st_ino = found->stat.st_ino,
						    .st_mode = found->stat.st_mode } };
	char *end = page->bytes + page->size;
	size_t room = page->capacity - page->size, size;

	if (known)
		entry = entry_of(found);
	if (page->with_attrs)
		size = fuse_add_direntry_plus(page->request, end, room, name, &entry, (off_t)next);
	else
		size = fuse_add_direntry(page->request, end, room, name, &entry.attr, (off_t)next);
	if (size > room)
		return false;
	page->size += size;
	return true;
}

static void reply_page(struct page *page, off_t offset, const struct fuse_file_info *info)
{
	int error;

	page->bytes = must_resize(NULL, page->capacity, 1);
	error = fs_readdir(opened_in(info), offset, page->with_attrs, page_add, page);
	/* Entries that were taken have counted as lookups. The next call meets the error. */
	if (page->size || !refused(page->request, error))
		fuse_reply_buf(page->request, page->bytes, page->size);
	free(page->bytes);
}

static void serve_readdir(fuse_req_t request, fuse_ino_t folder, size_t size, off_t offset,
			  struct fuse_file_info *info)
{
	(void)folder;
	reply_page(&(struct page){ request, .capacity = size }, offset, info);
}

static void serve_readdirplus(fuse_req_t request, fuse_ino_t folder, size_t size, off_t offset,
			      struct fuse_file_info *info)
{
	(void)folder;
	reply_page(&(struct page){ request, .with_attrs = true, .capacity = size }, offset, info);
}

static void serve_releasedir(fuse_req_t request, fuse_ino_t folder, struct fuse_file_info *info)
{
	(void)folder;
	fs_closedir(opened_in(info));
	fuse_reply_err(request, 0);
}

static void serve_fsyncdir(fuse_req_t request, fuse_ino_t folder, int only_data,
			   struct fuse_file_info *info)
{
	(void)only_data;
	(void)info;
	fuse_reply_err(request, -fs_fsync(fs_of(request), folder, NULL));
}

void operations_add_names(struct fuse_lowlevel_ops *operations)
{
	operations->lookup = serve_lookup;
	operations->forget = serve_forget;
	operations->mknod = serve_mknod;
	operations->mkdir = serve_mkdir;
	operations->symlink = serve_symlink;
	operations->link = serve_link;
	operations->unlink = serve_unlink;
	operations->rmdir = serve_rmdir;
	operations->rename = serve_rename;
	operations->opendir = serve_opendir;
	operations->readdir = serve_readdir;
	operations->readdirplus = serve_readdirplus;
	operations->releasedir = serve_releasedir;
	operations->fsyncdir = serve_fsyncdir;
}
