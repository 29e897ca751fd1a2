// SPDX-License-Identifier: Apache-2.0
/* The simulated kernel's inodes and names, and how they are dropped. */
#include <stdlib.h>
#include <utlist.h>

#include "base/must.h"
#include "fs_sim/vfs.h"
#include "sim/trace.h"

struct vnode *vnode_find(const struct vfs *vfs, uint64_t number)
{
	struct vnode *vnode;

	DL_SEARCH_SCALAR(vfs->vnodes, vnode, stat.st_ino, number);
	return vnode;
}

void vnode_take_stat(struct vfs *vfs, struct vnode *vnode, const struct fs_stat *found)
{
	REQUIRE(found->stat.st_ino == vnode->stat.st_ino &&
			!((found->stat.st_mode ^ vnode->stat.st_mode) & S_IFMT),
		"inode %ju has changed its number or type", (uintmax_t)vnode->stat.st_ino);
	vnode->stat = found->stat;
	vnode->stat_until_ms = *vfs->now_ms + found->attr_ms;
}

struct vnode *vnode_found(struct vfs *vfs, const struct fs_stat *found)
{
	struct vnode *vnode = vnode_find(vfs, found->stat.st_ino);

	if (!vnode) {
		vnode = must_calloc(1, sizeof(*vnode));
		vnode->stat = found->stat;
		DL_PREPEND(vfs->vnodes, vnode);
	}
	vnode_take_stat(vfs, vnode, found);
	vnode->lookups++;
	vnode->users++;
	return vnode;
}

void vnode_put(struct vfs *vfs, struct vnode *vnode)
{
	if (!vnode || --vnode->users)
		return;
	fs_forget(vfs->fs, vnode->stat.st_ino, vnode->lookups);
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it imagines a broken list. */
	DL_DELETE(vfs->vnodes, vnode);
	pages_clear(&vnode->pages);
	free(vnode);
}

struct dentry *dentry_find(const struct vnode *folder, const char *name)
{
	struct dentry *dentry = folder->children;

	while (dentry && strcmp(dentry->name, name) != 0)
		dentry = dentry->next;
	return dentry;
}

static void dentry_remove(struct vfs *vfs, struct dentry *dentry, bool with_children)
{
	struct vnode *vnode = dentry->vnode;

	DL_DELETE(dentry->folder->children, dentry);
	vnode->alias = NULL;
	while (with_children && vnode->children)
		/* NOLINTNEXTLINE(clang-analyzer-unix.Malloc): this name still holds the inode. */
		dentry_remove(vfs, vnode->children, true);
	vnode_put(vfs, vnode);
	vnode_put(vfs, dentry->folder);
	free(dentry);
}

void dentry_drop(struct vfs *vfs, struct dentry *dentry)
{
	if (dentry)
		dentry_remove(vfs, dentry, true);
}

void dentry_add(struct vfs *vfs, struct vnode *folder, const char *name, struct vnode *vnode,
		uint64_t until_ms)
{
	struct dentry *dentry = must_calloc(1, sizeof(*dentry));

	*dentry = (struct dentry){ .folder = folder, .vnode = vnode, .until_ms = until_ms };
	memcpy(dentry->name, name, strlen(name) + 1);
	folder->users++;
	vnode->users++;
	if (vnode->alias)
		dentry_remove(vfs, vnode->alias, false);
	dentry_drop(vfs, dentry_find(folder, name));
	DL_PREPEND(folder->children, dentry);
	if (S_ISDIR(vnode->stat.st_mode))
		vnode->alias = dentry;
}

void vfs_init(struct vfs *vfs, struct fs *fs, const uint64_t *now_ms)
{
	*vfs = (struct vfs){ .fs = fs, .now_ms = now_ms };
	vfs->root = vnode_found(
		vfs, &(struct fs_stat){ .stat = { .st_ino = FS_ROOT, .st_mode = S_IFDIR } });
}

void vfs_fini(struct vfs *vfs)
{
	struct dentry *dentry, *next_dentry;
	struct vnode *vnode, *next;

	DL_FOREACH_SAFE(vfs->vnodes, vnode, next) {
		DL_FOREACH_SAFE(vnode->children, dentry, next_dentry)
			free(dentry);
		pages_clear(&vnode->pages);
		free(vnode);
	}
	*vfs = (struct vfs){ 0 };
}

bool vfs_demand_writeback(struct vfs *vfs, const struct fs_job *job)
{
	struct vnode *vnode = job->kind == FS_JOB_DROP_PAGES ? vnode_find(vfs, job->inode) : NULL;

	if (!vnode || !vnode->pages_locked || vnode->writeback_wanted)
		return false;
	vnode->writeback_wanted = true;
	fiber_wake(&vfs->unlocked);
	return true;
}

bool vfs_can_drop(const struct vfs *vfs, const struct fs_job *job)
{
	const struct vnode *vnode = vnode_find(vfs, job->inode);

	if (!vnode || job->kind == FS_JOB_DROP_ATTRS)
		return true;
	return job->kind == FS_JOB_DROP_NAME ? !vnode->names_locked : !vnode->pages_locked;
}

void vfs_drop(struct vfs *vfs, const struct fs_job *job)
{
	struct vnode *vnode = vnode_find(vfs, job->inode);

	if (!vnode)
		return;
	vnode->stat_until_ms = 0;
	if (job->kind == FS_JOB_DROP_PAGES)
		pages_clear(&vnode->pages);
	else if (job->kind == FS_JOB_DROP_NAME)
		dentry_drop(vfs, dentry_find(vnode, job->name));
}

static void vnode_shrink(struct vfs *vfs, struct vnode *vnode, unsigned odds)
{
	struct dentry *dentry, *next;

	if (!vnode->pages_locked && sim_one_in(odds))
		pages_clear(&vnode->pages);
	DL_FOREACH_SAFE(vnode->children, dentry, next) {
		if (sim_one_in(odds))
			dentry_drop(vfs, dentry);
		else
			vnode_shrink(vfs, dentry->vnode, odds);
	}
}

void vfs_shrink(struct vfs *vfs, unsigned odds)
{
	vnode_shrink(vfs, vfs->root, odds);
}
