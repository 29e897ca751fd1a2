/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What Linux and its FUSE client do between a system call and the file system: they cache names,
 * attributes and pages, count lookups, make their own checks, and retry a stale path once.
 */
#ifndef ETLM_TEST_FS_SIM_VFS_H
#define ETLM_TEST_FS_SIM_VFS_H

#include "fs_sim/call.h"
#include "fs_sim/pages.h"

struct vnode {
	struct stat stat;
	uint64_t stat_until_ms, lookups;
	unsigned users; /* names of it and in it, open files, and calls */
	struct pages pages;
	bool pages_locked, writeback_wanted;
	int names_locked; /* by this many lookups, or -1 for a change */
	struct dentry *children;
	struct dentry *alias; /* a folder has at most one */
	struct vnode *prev, *next;
};

struct dentry {
	struct vnode *folder, *vnode;
	char name[FS_MAX_NAME_BYTES + 1];
	uint64_t until_ms;
	struct dentry *prev, *next;
};

struct vfs_file {
	struct vnode *vnode; /* NULL if the descriptor is free */
	struct fs_file *file;
	int flags;
};

struct vfs {
	struct fs *fs;
	const uint64_t *now_ms;
	bool dead; /* the file system's process has been killed */
	struct vnode *root, *vnodes;
	struct vfs_file files[SIM_FDS];
	unsigned calls;
	struct fiber_queue unlocked, preempted;
};

/* vfs_cache.c */
void vfs_init(struct vfs *vfs, struct fs *fs, const uint64_t *now_ms);
/* Tells the file system nothing. */
void vfs_fini(struct vfs *vfs);

/* These take one of the DROP jobs. True if that has woken a fiber. */
bool vfs_demand_writeback(struct vfs *vfs, const struct fs_job *job);
/* False while it has to wait for a request. */
bool vfs_can_drop(const struct vfs *vfs, const struct fs_job *job);
void vfs_drop(struct vfs *vfs, const struct fs_job *job);
/* Memory is short: one in @odds of the cached names goes, and of the pages. */
void vfs_shrink(struct vfs *vfs, unsigned odds);

struct vnode *vnode_find(const struct vfs *vfs, uint64_t number);
/* Counts a lookup. The caller gets a reference. */
struct vnode *vnode_found(struct vfs *vfs, const struct fs_stat *found);
void vnode_take_stat(struct vfs *vfs, struct vnode *vnode, const struct fs_stat *found);
void vnode_put(struct vfs *vfs, struct vnode *vnode);

struct dentry *dentry_find(const struct vnode *folder, const char *name);
/* Replaces what had the name. */
void dentry_add(struct vfs *vfs, struct vnode *folder, const char *name, struct vnode *vnode,
		uint64_t until_ms);
/* With all that is cached below it. @dentry may be NULL. */
void dentry_drop(struct vfs *vfs, struct dentry *dentry);

/* vfs_files.c; on a fiber. */
int vnode_refresh(struct vfs *vfs, struct vnode *vnode);
void vnode_drop_pages(struct vfs *vfs, struct vnode *vnode);
int vfs_run_on_inode(struct vfs *vfs, struct vnode *vnode, struct call *call);
int vfs_run_on_file(struct vfs *vfs, struct vfs_file *file, struct call *call);
/* Others get a chance between two requests. */
void vfs_preempt(struct vfs *vfs);

/* vfs_names.c */
/* Sets .done and wakes .waiter when it has ended. */
void vfs_start(struct vfs *vfs, struct call *call);

#endif
