// SPDX-License-Identifier: Apache-2.0
/* What the kernel may keep: attributes and pages under a lock, names until news comes. */
#include "fs/engine/internal.h"

#define ENTRY_MS 5000
/* More than a lookup takes, so that a walk which has fallen behind catches up. */
#define MS_PER_LISTED 2
#define MAX_ENTRY_MS 60000
/* The kernel counts a time from when it takes in the reply. */
#define SLACK_MS 1000

static struct timespec time_later(struct timespec a, struct timespec b)
{
	return a.tv_sec > b.tv_sec || (a.tv_sec == b.tv_sec && a.tv_nsec > b.tv_nsec) ? a : b;
}

static struct stat inode_stat(const struct inode *inode)
{
	const struct fs_attr *attr = &inode->attr;
	struct stat stat = {
		.st_ino = inode->number,
		.st_mode = attr->mode,
		.st_nlink = inode->links.count,
		.st_uid = attr->uid,
		.st_gid = attr->gid,
		.st_rdev = attr->rdev,
		.st_size = (off_t)attr->size,
		.st_blksize = 2 * FS_WINDOW_BYTES,
		.st_blocks = (blkcnt_t)(attr->blocks * (FS_BLOCK_BYTES / S_BLKSIZE)),
		.st_atim = attr->atime,
		.st_mtim = inode->stamp_revision > attr->stamp ? inode->stamp : attr->mtime,
		.st_ctim = attr->ctime,
	};

	if (inode->stamp_revision)
		stat.st_ctim = time_later(stat.st_ctim, inode->stamp);
	if (inode->links_revision)
		stat.st_ctim = time_later(stat.st_ctim, inode->links.changed);
	return stat;
}

void caches_give_attrs(struct inode *inode, struct fs_stat *found)
{
	const uint64_t now_ms = fs_now_ms(inode->fs);

	*found = (struct fs_stat){ .stat = inode_stat(inode) };
	/* Whoever holds the gate exclusively may be giving the lock up. */
	if (!inode_is_current(inode) || inode->releasing || inode->page_drops ||
	    (inode->gate.holders && inode->gate.exclusive) || inode_is_behind(inode) ||
	    upsets_are_untold(inode))
		return;
	found->attr_ms = inode->fs->lease.trusted_until_ms - now_ms;
	if (S_ISDIR(inode->attr.mode))
		found->attr_ms = MIN(found->attr_ms, inode_stamp_ms(inode));
	inode->attrs_given_ms = now_ms;
	inode->attrs_until_ms = MAX(inode->attrs_until_ms, now_ms + found->attr_ms + SLACK_MS);
}

/* The kernel keeps one name of a file at most: the one that is dropped if news is missed. */
bool inode_has_other_cached_name(const struct inode *inode, uint64_t folder, const char *name)
{
	return !S_ISDIR(inode->attr.mode) && inode->entry_until_ms > fs_now_ms(inode->fs) &&
	       (inode->folder != folder || strcmp(inode->name, name) != 0);
}

static void entry_let_cache(struct inode *inode, uint32_t entry_ms, struct fs_stat *found)
{
	found->entry_ms = entry_ms;
	inode->entry_until_ms =
		MAX(inode->entry_until_ms, fs_now_ms(inode->fs) + entry_ms + SLACK_MS);
	inode->peek_until_ms = 0;
}

void caches_give_entry(struct inode *inode, uint64_t folder, const char *name, bool cacheable,
		       struct fs_stat *found)
{
	struct fs *fs = inode->fs;

	caches_give_attrs(inode, found);
	inode->lookups++;
	if (inode_has_other_cached_name(inode, folder, name))
		cacheable = false;
	else
		inode_set_name(inode, folder, name);
	path_learn(fs, folder, name, (struct fs_entry){ inode->number, inode->attr.mode & S_IFMT });
	if (path_lets_cache(inode, cacheable))
		entry_let_cache(inode, ENTRY_MS, found);
}

void caches_prolong_entry(struct inode *inode, size_t listed, struct fs_stat *found)
{
	if (!found->entry_ms)
		return;
	entry_let_cache(inode, MIN(ENTRY_MS + listed * MS_PER_LISTED, MAX_ENTRY_MS), found);
	range_note_entry(inode);
}

void caches_drop_attrs(struct inode *inode)
{
	const bool cached = inode->lookups && inode->attrs_until_ms > fs_now_ms(inode->fs);

	inode->attrs_until_ms = 0;
	if (cached)
		inode_run_job(inode, FS_JOB_DROP_ATTRS);
}

void caches_drop_pages(struct inode *inode)
{
	if (!inode->paged || inode->fs->store.failed)
		return;
	inode->paged = inode->reread = inode->outdated = false;
	drops_add_pages(inode);
}

void caches_await_pages(struct inode *inode, uint64_t until_ms)
{
	while (inode->page_drops && fibers_now_ms(inode->fs->store.fibers) < until_ms)
		fiber_wait(&inode->changed, until_ms);
}

void fs_drop_pages(struct fs *fs, uint64_t number)
{
	struct inode *inode = inode_get(fs, number);

	caches_drop_pages(inode);
	inode_put(inode);
}

void fs_await_pages(struct fs *fs, uint64_t number)
{
	struct inode *inode = inode_get(fs, number);

	caches_await_pages(inode, FIBER_FOREVER);
	inode_put(inode);
}

void caches_take_change(struct inode *inode, const struct fs_attr *attr)
{
	/* A drop now would cost the kernel the very attributes that it is asking for. */
	inode->outdated = inode->paged;
	if (inode->opens)
		caches_drop_pages(inode);
	if (inode->lookups)
		upsets_note(inode, attr);
}

void caches_take_move(struct fs *fs, const struct fs_move *move, int64_t revision)
{
	struct inode *folder = inode_find(fs, move->folder), *inode = inode_find(fs, move->inode);
	const uint64_t now_ms = fs_now_ms(fs);

	range_note_change(fs, move->inode, revision);
	if (folder)
		folder->moved_revision = MAX(folder->moved_revision, revision);
	if (!inode || fs->store.failed)
		return;
	inode->named_revision = revision;
	/* This leaves .attrs_until_ms alone, so that a release still waits for a drop of its own.
	 */
	if (inode->lookups && inode->attrs_until_ms > now_ms)
		drops_add_attrs(inode);
	if (inode->lookups && inode->entry_until_ms > now_ms)
		drops_add_name(inode, move);
}

void caches_doubt(struct fs *fs, int64_t revision)
{
	if (fs->doubt_revision == revision)
		return;
	fs->doubt_revision = revision;
	for (struct inode *inode = fs->inodes; inode; inode = inode->hh.next) {
		struct fs_move move = { inode->folder, inode->number, "" };

		if (!inode->name)
			continue;
		memcpy(move.name, inode->name, strlen(inode->name) + 1);
		caches_take_move(fs, &move, revision);
	}
}

bool caches_may_keep_names(const struct inode *folder, int64_t revision)
{
	return revision >= MAX(folder->moved_revision, folder->fs->doubt_revision);
}
