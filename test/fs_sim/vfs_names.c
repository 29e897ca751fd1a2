// SPDX-License-Identifier: Apache-2.0
/* The simulated kernel's calls that take a path. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "fs/engine/state.h"
#include "fs_sim/vfs.h"
#include "sim/trace.h"

#define MAX_DEPTH 64

/* It has a reference to each inode. */
struct walk {
	struct vnode *folders[MAX_DEPTH]; /* from the root on */
	size_t depth;
	struct vnode *folder, *vnode; /* the last of those, and what .name is in it, or NULL */
	char name[2 * FS_MAX_NAME_BYTES];
};

/* One try of a call. */
struct attempt {
	struct vfs *vfs;
	struct call *call;
	bool afresh; /* no cached name is trusted */
	struct walk from, to;
	struct vnode *locked[2];
};

static int refuse(const struct attempt *attempt, int error)
{
	attempt->call->refused = true;
	return error;
}

static void attempt_lock(struct attempt *attempt, struct vnode *one, struct vnode *other)
{
	while (one->names_locked || other->names_locked)
		fiber_wait(&attempt->vfs->unlocked, FIBER_FOREVER);
	one->names_locked = other->names_locked = -1;
	attempt->locked[0] = one;
	attempt->locked[1] = other;
}

static void names_share(const struct attempt *attempt, struct vnode *folder)
{
	if (attempt->locked[0])
		return;
	while (folder->names_locked < 0)
		fiber_wait(&attempt->vfs->unlocked, FIBER_FOREVER);
	folder->names_locked++;
}

static void names_unshare(const struct attempt *attempt, struct vnode *folder)
{
	if (attempt->locked[0])
		return;
	folder->names_locked--;
	fiber_wake(&attempt->vfs->unlocked);
}

static void walk_take(struct vfs *vfs, struct walk *walk, const struct fs_stat *found)
{
	struct vnode *before = walk->vnode;

	walk->vnode = vnode_found(vfs, found);
	dentry_add(vfs, walk->folder, walk->name, walk->vnode, *vfs->now_ms + found->entry_ms);
	vnode_put(vfs, before);
}

/* Sets .vnode if the name exists. A revalidation that fails, for any reason, is just a miss. */
static int walk_look(struct attempt *attempt, struct walk *walk, bool afresh)
{
	struct vfs *vfs = attempt->vfs;
	struct dentry *dentry = dentry_find(walk->folder, walk->name);
	unsigned tries = dentry ? 2 : 1;
	struct vnode *known = dentry ? dentry->vnode : NULL;
	struct fs_stat found;
	int error;

	if (known)
		known->users++;
	if (dentry && !afresh && !attempt->afresh && *vfs->now_ms < dentry->until_ms) {
		walk->vnode = known;
		return 0;
	}
	vfs_preempt(vfs);
	names_share(attempt, walk->folder);
	do {
		error = fs_lookup(vfs->fs, walk->folder->stat.st_ino, walk->name, &found);
		if (error)
			dentry_drop(vfs, dentry_find(walk->folder, walk->name));
	} while (error && --tries);
	if (!error)
		walk_take(vfs, walk, &found);
	names_unshare(attempt, walk->folder);
	vnode_put(vfs, known);
	return error == -ENOENT ? 0 : error;
}

/* Goes as far as the folder of the last name. Each folder's permissions are checked. */
static int walk_to_folder(struct attempt *attempt, struct walk *walk, const char *path)
{
	walk->vnode = attempt->vfs->root;
	walk->vnode->users++;
	for (;;) {
		size_t length = strcspn(path, "/");
		int error;

		if (!walk->vnode)
			return -ENOENT;
		if (!S_ISDIR(walk->vnode->stat.st_mode))
			return refuse(attempt, -ENOTDIR);
		ASSERT(walk->depth < MAX_DEPTH);
		walk->folder = walk->folders[walk->depth++] = walk->vnode;
		walk->vnode = NULL;
		snprintf(walk->name, sizeof(walk->name), "%.*s", (int)length, path);
		error = vnode_refresh(attempt->vfs, walk->folder);
		if (error || !path[length])
			return error;
		error = walk_look(attempt, walk, false);
		if (error)
			return error;
		path += length + 1;
	}
}

static int walk_to_inode(struct attempt *attempt, struct walk *walk, const char *path)
{
	int error;

	if (!path[0]) {
		walk->vnode = attempt->vfs->root;
		walk->vnode->users++;
		return 0;
	}
	error = walk_to_folder(attempt, walk, path);
	if (!error)
		error = walk_look(attempt, walk, false);
	return error || walk->vnode ? error : -ENOENT;
}

static int walk_for_change(struct attempt *attempt, struct walk *walk, const char *path,
			   bool afresh)
{
	int error = walk_to_folder(attempt, walk, path);

	if (error)
		return error;
	attempt_lock(attempt, walk->folder, walk->folder);
	error = walk_look(attempt, walk, afresh);
	vfs_preempt(attempt->vfs);
	return error;
}

static bool walk_passes(const struct walk *walk, const struct vnode *vnode)
{
	for (size_t i = 0; i < walk->depth; i++)
		if (walk->folders[i] == vnode)
			return true;
	return false;
}

/* The kernel knows that these have changed. */
static void walk_touch(const struct walk *walk)
{
	walk->folder->stat_until_ms = 0;
	if (walk->vnode)
		walk->vnode->stat_until_ms = 0;
}

static void walk_fini(struct vfs *vfs, struct walk *walk)
{
	vnode_put(vfs, walk->vnode);
	while (walk->depth)
		vnode_put(vfs, walk->folders[--walk->depth]);
}

static bool is_folder(const struct vnode *vnode)
{
	return S_ISDIR(vnode->stat.st_mode);
}

static int attempt_make(struct attempt *attempt)
{
	struct call *call = attempt->call;
	struct fs *fs = attempt->vfs->fs;
	struct walk *to = &attempt->to;
	const bool links = call->kind == SYS_LINK;
	int error = links ? walk_to_inode(attempt, &attempt->from, call->path) : 0;
	struct fs_stat made;
	uint64_t folder;

	if (!error)
		error = walk_for_change(attempt, to, links ? call->other : call->path, true);
	if (error)
		return error;
	/* Nothing has yet asked about the name that is to be linked. */
	if (to->vnode)
		return links ? refuse(attempt, -EEXIST) : -EEXIST;
	folder = to->folder->stat.st_ino;
	if (links && is_folder(attempt->from.vnode))
		return refuse(attempt, -EPERM);
	if (links)
		error = fs_link(fs, attempt->from.vnode->stat.st_ino, folder, to->name, &made);
	else if (call->kind == SYS_SYMLINK)
		error = fs_symlink(fs, folder, to->name, call->other, &made);
	else
		error = fs_make(fs, folder, to->name, call->mode, call->rdev, &made);
	if (error)
		return error;
	walk_touch(to);
	walk_take(attempt->vfs, to, &made);
	call->stat = made.stat;
	return 0;
}

static int attempt_remove(struct attempt *attempt)
{
	const bool folder = attempt->call->kind == SYS_RMDIR;
	struct walk *walk = &attempt->from;
	int error = walk_for_change(attempt, walk, attempt->call->path, false);

	if (error || !walk->vnode)
		return error ? error : -ENOENT;
	if (is_folder(walk->vnode) != folder)
		return refuse(attempt, folder ? -ENOTDIR : -EISDIR);
	error = (folder ? fs_rmdir : fs_unlink)(attempt->vfs->fs, walk->folder->stat.st_ino,
						walk->name);
	if (error)
		return error;
	walk_touch(walk);
	dentry_drop(attempt->vfs, dentry_find(walk->folder, walk->name));
	return 0;
}

static int rename_refusal(const struct walk *from, const struct walk *to, int flags)
{
	if (!from->vnode || (flags == RENAME_EXCHANGE && !to->vnode))
		return -ENOENT;
	if (flags == RENAME_NOREPLACE && to->vnode)
		return -EEXIST;
	if (walk_passes(to, from->vnode))
		return -EINVAL;
	if (walk_passes(from, to->vnode))
		return flags == RENAME_EXCHANGE ? -EINVAL : -ENOTEMPTY;
	if (!flags && to->vnode && is_folder(from->vnode) != is_folder(to->vnode))
		return is_folder(from->vnode) ? -ENOTDIR : -EISDIR;
	return 0;
}

static uint64_t walk_until_ms(const struct walk *walk)
{
	const struct dentry *dentry = dentry_find(walk->folder, walk->name);

	return dentry ? dentry->until_ms : 0;
}

static int attempt_rename(struct attempt *attempt)
{
	struct walk *from = &attempt->from, *to = &attempt->to;
	const struct call *call = attempt->call;
	struct vfs *vfs = attempt->vfs;
	uint64_t from_until_ms, to_until_ms;
	int error = walk_to_folder(attempt, from, call->path);

	if (!error)
		error = walk_to_folder(attempt, to, call->other);
	if (error)
		return error;
	attempt_lock(attempt, from->folder, to->folder);
	error = walk_look(attempt, from, false);
	if (!error && from->vnode)
		error = walk_look(attempt, to, call->flags != RENAME_EXCHANGE);
	if (error)
		return error;
	error = rename_refusal(from, to, call->flags);
	if (error || from->vnode == to->vnode)
		return refuse(attempt, error);
	vfs_preempt(vfs);
	error = fs_rename(vfs->fs, from->folder->stat.st_ino, from->name, to->folder->stat.st_ino,
			  to->name, call->flags);
	if (error)
		return error;

	walk_touch(from);
	walk_touch(to);
	from_until_ms = walk_until_ms(from);
	to_until_ms = walk_until_ms(to);
	if (call->flags == RENAME_EXCHANGE)
		dentry_add(vfs, from->folder, from->name, to->vnode, to_until_ms);
	dentry_add(vfs, to->folder, to->name, from->vnode, from_until_ms);
	if (call->flags != RENAME_EXCHANGE)
		dentry_drop(vfs, dentry_find(from->folder, from->name));
	return 0;
}

static int attempt_open_found(struct attempt *attempt, struct fs_file **file)
{
	struct vnode *vnode = attempt->from.vnode;
	const int flags = attempt->call->flags;
	int error;

	if (flags & O_EXCL)
		return -EEXIST;
	if (!S_ISREG(vnode->stat.st_mode))
		return refuse(attempt, is_folder(vnode) ? -EISDIR : -ENXIO);
	error = vnode_refresh(attempt->vfs, vnode);
	if (error)
		return error;
	vfs_preempt(attempt->vfs);
	error = fs_open(attempt->vfs->fs, vnode->stat.st_ino, flags & ~O_CREAT, file);
	if (error)
		return error;
	if (flags & O_TRUNC) {
		vnode->stat_until_ms = 0;
		vnode_drop_pages(attempt->vfs, vnode);
	}
	return 0;
}

static void attempt_unlock(struct attempt *attempt)
{
	if (!attempt->locked[0])
		return;
	attempt->locked[0]->names_locked = attempt->locked[1]->names_locked = 0;
	attempt->locked[0] = NULL;
	fiber_wake(&attempt->vfs->unlocked);
}

static int attempt_open(struct attempt *attempt)
{
	struct call *call = attempt->call;
	struct walk *walk = &attempt->from;
	struct vfs *vfs = attempt->vfs;
	struct fs_file *file;
	struct fs_stat made;
	int error = call->flags & O_CREAT
			    ? walk_for_change(attempt, walk, call->path, call->flags & O_EXCL)
			    : walk_to_inode(attempt, walk, call->path);

	if (error)
		return error;
	if (walk->vnode) {
		attempt_unlock(attempt);
		error = attempt_open_found(attempt, &file);
	} else {
		error = fs_create(vfs->fs, walk->folder->stat.st_ino, walk->name,
				  S_IFREG | call->mode, call->flags, &made, &file);
		walk_touch(walk);
		if (!error)
			walk_take(vfs, walk, &made);
	}
	if (error)
		return error;
	ASSERT(!vfs->files[call->fd].vnode);
	vfs->files[call->fd] = (struct vfs_file){ walk->vnode, file, call->flags };
	walk->vnode->users++;
	call->stat = walk->vnode->stat;
	return 0;
}

/* One reply to readdir. The caller's buffer may take fewer entries than the reply has. */
struct reply {
	struct attempt *attempt;
	unsigned room, wanted;
	uint64_t next;
};

static bool reply_take(void *arg, const char *name, const struct fs_stat *found, bool known,
		       uint64_t next)
{
	struct reply *reply = arg;
	struct vfs *vfs = reply->attempt->vfs;
	const bool dots = !strcmp(name, ".") || !strcmp(name, "..");
	struct call_entry *entry;

	if (!reply->room)
		return false;
	reply->room--;
	REQUIRE(!dots || !known, "the kernel counts no lookup of \"%s\"", name);
	if (known) {
		struct vnode *vnode = vnode_found(vfs, found);

		dentry_add(vfs, reply->attempt->from.vnode, name, vnode,
			   *vfs->now_ms + found->entry_ms);
		vnode_put(vfs, vnode);
	}
	if (!reply->wanted)
		return true;
	reply->wanted--;
	reply->next = next;
	if (dots)
		return true;
	entry = call_add_data(reply->attempt->call, NULL, sizeof(*entry));
	snprintf(entry->name, sizeof(entry->name), "%s", name);
	entry->inode = found->stat.st_ino;
	entry->type = found->stat.st_mode & S_IFMT;
	return true;
}

static int attempt_list(struct attempt *attempt)
{
	struct vnode *folder = attempt->from.vnode;
	struct reply reply = { .attempt = attempt };
	struct fs_listing *listing;
	uint64_t offset;
	int error;

	if (!is_folder(folder))
		return refuse(attempt, -ENOTDIR);
	error = fs_opendir(attempt->vfs->fs, folder->stat.st_ino, &listing);
	if (error)
		return error;
	do {
		offset = reply.next;
		reply.room = 1 + sim_below(sim_one_in(2) ? 4 : 200);
		reply.wanted = sim_one_in(3) ? 1 + sim_below(reply.room) : reply.room;
		vfs_preempt(attempt->vfs);
		names_share(attempt, folder);
		error = fs_readdir(listing, offset, sim_one_in(2), reply_take, &reply);
		names_unshare(attempt, folder);
		if (sim_one_in(20) && attempt->call->data_size < 9 * sizeof(struct call_entry)) {
			call_fini(attempt->call);
			reply.next = 0;
			offset = UINT64_MAX;
		}
	} while (!error && reply.next != offset);
	fs_closedir(listing);
	call_sort_entries(attempt->call);
	return error;
}

static int attempt_run(struct attempt *attempt)
{
	struct call *call = attempt->call;
	int error;

	switch (call->kind) {
	case SYS_MAKE:
	case SYS_SYMLINK:
	case SYS_LINK:
		return attempt_make(attempt);
	case SYS_UNLINK:
	case SYS_RMDIR:
		return attempt_remove(attempt);
	case SYS_RENAME:
		return attempt_rename(attempt);
	case SYS_OPEN:
		return attempt_open(attempt);
	default:
		error = walk_to_inode(attempt, &attempt->from, call->path);
	}
	if (error)
		return error;
	return call->kind == SYS_LIST ? attempt_list(attempt)
				      : vfs_run_on_inode(attempt->vfs, attempt->from.vnode, call);
}

static int run_on_path(struct vfs *vfs, struct call *call, bool afresh)
{
	struct attempt attempt = { .vfs = vfs, .call = call, .afresh = afresh };
	int error;

	call_fini(call);
	call->refused = false;
	error = attempt_run(&attempt);
	attempt_unlock(&attempt);
	walk_fini(vfs, &attempt.from);
	walk_fini(vfs, &attempt.to);
	return error == -ESTALE && !afresh ? run_on_path(vfs, call, true) : error;
}

static int scrub(struct fs *fs)
{
	struct space_scrub outcome;
	int error = space_scrub(fs->space, &outcome);

	return error || !outcome.damage ? error : -EUCLEAN;
}

static void call_run(void *arg)
{
	struct call *call = arg;
	struct vfs *vfs = call->vfs;

	if (call->kind == SYS_SYNC)
		call->error = fs_sync(vfs->fs);
	else if (call->kind == SYS_STATFS)
		call->error = fs_statfs(vfs->fs, &call->usage);
	else if (call->kind == SYS_SCRUB)
		call->error = scrub(vfs->fs);
	else if (call->kind == SYS_UNMOUNT)
		call->error = fs_close(vfs->fs);
	else if (call->path)
		call->error = run_on_path(vfs, call, false);
	else
		call->error = vfs_run_on_file(vfs, &vfs->files[call->fd], call);
	if (vfs->dead)
		call->error = -ENOTCONN;
	call->done = true;
	vfs->calls--;
	fiber_wake(&call->waiter);
}

void vfs_start(struct vfs *vfs, struct call *call)
{
	call->vfs = vfs;
	vfs->calls++;
	fs_spawn(vfs->fs, &call->caller, call_run, call);
}
