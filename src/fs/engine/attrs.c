// SPDX-License-Identifier: Apache-2.0
/* Reading and setting an inode's attributes. */
#include "fs/engine/internal.h"

#define PAGES_GRACE_MS 50

struct setting {
	unsigned which;
	const struct stat *values;
};

static bool inode_take_peeked(struct inode *inode)
{
	const bool peeked =
		fs_now_ms(inode->fs) < inode->peek_until_ms && inode->peek_pid == fs_caller().pid;

	if (peeked)
		inode->peek_until_ms = 0;
	return peeked && !inode->opens && !inode->fs->store.failed;
}

/* On success the attributes are current, and the kernel has no pages from before them. */
static int inode_refresh(struct inode *inode)
{
	int error = inode_is_covered(inode) && inode_is_behind(inode) ? inode_peek(inode) : 0;

	if (error || (inode_is_covered(inode) && !inode->page_drops))
		return error;
	do {
		caches_await_pages(inode, FIBER_FOREVER);
		error = inode_enter(inode, FS_SHARED, 0);
		if (error)
			return error;
		if (inode_is_behind(inode))
			error = inode_peek(inode);
		/* In the gate, or a busy peer would take the lock back each time. */
		caches_await_pages(inode, fibers_now_ms(inode->fs->store.fibers) + PAGES_GRACE_MS);
		inode_leave(inode);
	} while (!error && inode->page_drops);
	return error;
}

int fs_getattr(struct fs *fs, uint64_t number, struct fs_stat *found)
{
	struct inode *inode = inode_get(fs, number);
	int error = inode_take_peeked(inode) ? 0 : inode_refresh(inode);

	/* The kernel tells us of no process that has a folder or a special file in use. */
	if (error == -ESTALE && inode->attr_revision && !S_ISREG(inode->attr.mode) &&
	    !inode->name_drops && fs_now_ms(fs) >= inode->stale_until_ms &&
	    (inode->named_revision || inode->unnamed_here ||
	     fs_now_ms(fs) >= inode->entry_until_ms))
		error = 0;
	if (!error)
		caches_give_attrs(inode, found);
	inode_put(inode);
	return error == -ESTALE ? path_end(fs, error) : error;
}

static struct timespec time_or(struct timespec time, struct timespec now)
{
	return time.tv_nsec == UTIME_NOW ? now : time;
}

static bool setting_needs_owner(const struct setting *setting, uint32_t mode)
{
	const struct stat *values = setting->values;
	const uint32_t changed = (mode ^ values->st_mode) & ALLPERMS;

	return setting->which & (FS_SET_UID | FS_SET_GID) ||
	       (setting->which & FS_SET_MODE && changed & ~(mode & (S_ISUID | S_ISGID))) ||
	       (setting->which & FS_SET_ATIME && values->st_atim.tv_nsec != UTIME_NOW) ||
	       (setting->which & FS_SET_MTIME && values->st_mtim.tv_nsec != UTIME_NOW);
}

/*
 * The kernel checks by the owner that it last saw, and nothing tells when that was. Only if no peer
 * has changed the owner does a stranger's request prove a capability.
 */
static bool inode_refuses(const struct inode *inode, const struct setting *setting)
{
	const uint32_t caller = fs_caller().uid, owner = inode->attr.uid;

	return caller && caller != owner && inode->owner_changed &&
	       setting_needs_owner(setting, inode->attr.mode);
}

static int inode_set(struct inode *inode, void *arg)
{
	const struct setting *setting = arg;
	const struct stat *values = setting->values;
	struct fs_attr *attr = &inode->attr;
	struct timespec now;

	if (inode_refuses(inode, setting))
		return -EPERM;
	if (setting->which & FS_SET_SIZE) {
		int error = setting->which & FS_SET_BY_PATH ? access_check(inode, S_IWOTH) : 0;

		if (!error)
			error = trim_to_size(inode, values->st_size);
		if (error)
			return error;
	}
	attr->ctime = now = fs_wall_clock(inode->fs);
	if (setting->which & FS_SET_MODE)
		attr->mode = (attr->mode & S_IFMT) | (values->st_mode & ALLPERMS);
	if (setting->which & FS_SET_UID)
		attr->uid = values->st_uid;
	if (setting->which & FS_SET_GID)
		attr->gid = values->st_gid;
	if (setting->which & FS_SET_ATIME)
		attr->atime = time_or(values->st_atim, now);
	if (setting->which & FS_SET_MTIME) {
		attr->mtime = time_or(values->st_mtim, now);
		attr->stamp = S_ISDIR(attr->mode) ? inode->fs->store.revision : 0;
	}
	inode_mark_dirty(inode);
	return 0;
}

int fs_setattr(struct fs *fs, uint64_t number, unsigned which, const struct stat *values,
	       struct fs_stat *result)
{
	struct setting setting = { which, values };
	struct inode *inode = inode_get(fs, number);
	int error = which & FS_SET_BY_PATH ? path_check_cached(inode) : 0;

	if (!error)
		error = inode_modify(inode, 0, inode_set, &setting);
	if (!error)
		caches_give_attrs(inode, result);
	inode_put(inode);
	return which & FS_SET_BY_PATH ? path_end(fs, error) : error;
}

int fs_readlink(struct fs *fs, uint64_t number, char **target)
{
	struct inode *inode = inode_get(fs, number);
	int error = inode->attr_revision ? 0 : inode_peek(inode);

	if (!error && !S_ISLNK(inode->attr.mode))
		error = -EINVAL;
	if (!error && !inode->target)
		error = inode_peek(inode);
	if (!error && (!inode->target || fs->store.failed))
		error = -EIO;
	if (!error)
		*target = must_copy_text(inode->target);
	inode_put(inode);
	return error;
}
