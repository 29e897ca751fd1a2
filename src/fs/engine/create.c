// SPDX-License-Identifier: Apache-2.0
/* Making inodes. One commit gives a new inode its name, its attributes and its lock. */
#include <fcntl.h>
#include <limits.h>

#include "fs/engine/internal.h"

#define NUMBERS_PER_COMMIT 4096

struct creation {
	struct slot slot;
	struct fs_attr attr;
	const char *target;
	unsigned flags; /* as for inode_enter() */
	struct inode *inode;
};

/* It reserves none if a peer came first. */
static int numbers_reserve(struct fs *fs)
{
	struct change *change = change_new();
	const char *key = fs_key(change->arena, fs->store.prefix, FS_NEXT_INODE);
	struct etcd_result found;
	uint64_t first = 0;
	int error = store_get(&fs->store, change->arena, etcd_key(key), 0, &found);

	if (!error && (!found.count || !fs_parse_number(found.kvs, &first) || first <= FS_ROOT))
		error = store_damage(found.count ? found.kvs
						 : &(struct etcd_kv){ .key = key, .value = "" });
	if (!error && first > FS_FIRST_RANGE - NUMBERS_PER_COMMIT)
		error = -ENOSPC;
	if (!error) {
		change_about(change, SUBJECT_NEXT_INODE);
		etcd_if_written_at(change->txn, key, found.kvs->revision);
		etcd_put(&change->txn->then, key,
			 fs_number_value(change->arena, first + NUMBERS_PER_COMMIT));
		error = store_commit(&fs->store, change);
	}
	if (!error && change->succeeded) {
		fs->next_number = first;
		fs->end_number = first + NUMBERS_PER_COMMIT;
	}
	change_free(change);
	return error;
}

/* No number is ever used twice, so whatever names an inode that is gone finds nothing. */
static int inode_number(struct fs *fs, struct inode **inode)
{
	int error = 0;

	gate_enter(&fs->numbering, true);
	while (!error && fs->next_number == fs->end_number)
		error = numbers_reserve(fs);
	if (!error)
		*inode = inode_get(fs, fs->next_number++);
	gate_leave(&fs->numbering);
	return error;
}

static int creation_inherit(struct creation *creation)
{
	struct inode *folder = creation->slot.folder;
	struct fs_attr *attr = &creation->attr;
	int error = inode_enter(folder, FS_SHARED, 0);

	if (error)
		return error == -ESTALE && !path_check(folder) ? -ENOENT : error;
	attr->uid = fs_caller().uid;
	attr->gid = fs_caller().gid;
	if (folder->attr.mode & S_ISGID) {
		attr->gid = folder->attr.gid;
		attr->mode |= S_ISDIR(attr->mode) ? S_ISGID : 0;
	}
	inode_leave(folder);
	return S_ISDIR(folder->attr.mode) ? 0 : -ENOTDIR;
}

static void creation_put_inode(const struct creation *creation, struct etcd_branch *branch)
{
	const struct inode *inode = creation->inode;
	struct arena *arena = branch->arena;

	etcd_put(branch, inode_key(inode, arena, FS_INODES, FS_ATTR),
		 fs_attr_value(arena, &creation->attr));
	if (S_ISDIR(creation->attr.mode))
		etcd_put(branch, inode_key(inode, arena, FS_INODES, FS_PARENT),
			 fs_number_value(arena, creation->slot.folder->number));
	if (creation->target)
		etcd_put(branch, inode_key(inode, arena, FS_INODES, FS_TARGET),
			 fs_bytes_value(arena, creation->target, strlen(creation->target)));
}

static void creation_succeed(struct creation *creation, const struct fs_lock *lock,
			     int64_t revision)
{
	struct inode *inode = creation->inode;
	struct fs *fs = inode->fs;

	inode->attr = inode->published = creation->attr;
	inode->attr_revision = revision;
	inode->seen_revision = MAX(inode->seen_revision, revision);
	inode->seen_ms = fs_now_ms(fs);
	inode->referenced = creation->flags & ENTER_OPEN;
	lock_granted(inode, lock);
	inode->unshared = true;
	lock_keep_briefly(inode);
	space_count_inodes(fs->space, 1);
}

/* -EAGAIN if a comparison failed. */
static int creation_commit(struct creation *creation, unsigned attempt)
{
	struct inode *inode = creation->inode;
	struct fs *fs = inode->fs;
	const struct fs_entry entry = { inode->number, creation->attr.mode & S_IFMT };
	const struct fs_lock lock = lock_prepare(inode, FS_EXCLUSIVE);
	const struct timespec now = fs_wall_clock(fs);
	struct change *change = naming_change(fs, attempt);
	int error;

	creation->attr.atime = creation->attr.mtime = creation->attr.ctime = now;
	slot_replace(&creation->slot, change, entry);
	slot_stamp(&creation->slot, change, now);
	creation_put_inode(creation, &change->txn->then);
	lock_put_keys(inode, change, &lock, creation->flags);
	etcd_get(&change->txn->otherwise,
		 etcd_key(fs_session_key(change->arena, fs->store.prefix, lock.holder.lease)));

	error = store_commit(&fs->store, change);
	if (!error && change->succeeded) {
		slot_replaced(&creation->slot, change, entry, now);
		creation_succeed(creation, &lock, change->revision);
	} else if (!error) {
		if (!change->reads->count)
			lease_lose(fs, lock.holder.lease);
		error = -EAGAIN;
	}
	change_free(change);
	return error;
}

static int creation_try(struct creation *creation)
{
	struct slot *slot = &creation->slot;
	int error = -EAGAIN;

	for (unsigned attempt = slot->inode != NULL; error == -EAGAIN; attempt++) {
		error = attempt ? slot_read(slot, attempt) : 0;
		if (!error && (slot->inode || slot->folder_gone))
			error = slot->inode ? -EEXIST : -ENOENT;
		if (!error)
			error = lease_await(slot->folder->fs);
		if (!error)
			error = creation_commit(creation, attempt);
	}
	return error;
}

/* On success, @creation->inode holds a reference. */
static int creation_run(struct creation *creation, struct fs *fs, uint64_t folder, const char *name,
			struct fs_stat *made)
{
	int error = slot_init(&creation->slot, fs, folder, name);

	if (!error)
		error = fs_check_room_in_etcd(fs);
	if (!error)
		error = creation_inherit(creation);
	if (!error)
		error = inode_number(fs, &creation->inode);
	if (!error) {
		struct inode *inode = creation->inode;

		gate_enter(&inode->gate, true);
		error = creation_try(creation);
		gate_leave(&inode->gate);
		if (error)
			inode_put(inode);
		else
			caches_give_entry(inode, folder, name,
					  S_ISDIR(inode->attr.mode) && !inode->named_revision &&
						  inode->attr_revision >= fs->doubt_revision,
					  made);
	}
	slot_fini(&creation->slot);
	return error;
}

static int creation_make(struct creation *creation, struct fs *fs, uint64_t folder,
			 const char *name, struct fs_stat *made)
{
	int error = creation_run(creation, fs, folder, name, made);

	if (!error)
		inode_put(creation->inode);
	return path_end(fs, error);
}

int fs_make(struct fs *fs, uint64_t folder, const char *name, uint32_t mode, uint64_t rdev,
	    struct fs_stat *made)
{
	const bool is_device = S_ISCHR(mode) || S_ISBLK(mode);
	struct creation creation = { .attr = { .mode = mode & (S_IFMT | ALLPERMS),
					       .rdev = is_device ? rdev : 0 } };

	if (!is_device && !S_ISREG(mode) && !S_ISDIR(mode) && !S_ISFIFO(mode) && !S_ISSOCK(mode))
		return -EINVAL;
	return creation_make(&creation, fs, folder, name, made);
}

int fs_symlink(struct fs *fs, uint64_t folder, const char *name, const char *target,
	       struct fs_stat *made)
{
	struct creation creation = {
		.attr = { .mode = S_IFLNK | ACCESSPERMS, .size = strlen(target) }, .target = target
	};

	if (!*target || creation.attr.size >= PATH_MAX)
		return *target ? -ENAMETOOLONG : -ENOENT;
	return creation_make(&creation, fs, folder, name, made);
}

/*
 * A peer has made the name since the kernel looked. The kernel would walk again only once, and can
 * lose that race too; so the file is opened here, unless the kernel's checks could matter.
 */
static int open_existing(struct fs *fs, uint64_t folder, const char *name, int flags,
			 struct fs_stat *found, struct fs_file **file)
{
	struct inode *parent = inode_get(fs, folder), *inode;
	int64_t revision;
	int error = lookup_name(parent, name, &inode, &revision);
	const bool sticky = parent->attr.mode & S_ISVTX;

	inode_put(parent);
	if (error)
		return error == -ENOENT ? -EAGAIN : error;
	*file = file_new(inode, flags);
	error = S_ISREG(inode->attr.mode) ? file_open(*file, flags & ~O_TRUNC) : -ESTALE;
	if (!error && (!caller_may(&inode->attr, S_IROTH | S_IWOTH) ||
		       inode->attr.mode & (S_ISUID | S_ISGID) ||
		       (sticky && inode->attr.uid != fs_caller().uid)))
		error = -ESTALE;
	if (!error && flags & O_TRUNC)
		error = file_open(*file, flags);
	if (error)
		fs_release(*file);
	else
		caches_give_entry(inode, folder, name, false, found);
	inode_put(inode);
	return error;
}

int fs_create(struct fs *fs, uint64_t folder, const char *name, uint32_t mode, int flags,
	      struct fs_stat *made, struct fs_file **file)
{
	int error;

	do {
		struct creation creation = { .attr.mode = S_IFREG | (mode & ALLPERMS),
					     .flags = ENTER_OPEN };

		error = creation_run(&creation, fs, folder, name, made);
		if (!error) {
			*file = file_new(creation.inode, flags);
			inode_put(creation.inode);
		} else if (error == -EEXIST && !(flags & O_EXCL)) {
			error = open_existing(fs, folder, name, flags, made, file);
		}
	} while (error == -EAGAIN);
	return path_end(fs, error);
}
