// SPDX-License-Identifier: Apache-2.0
/* Adding a name to an inode, and removing one. */
#include "fs/engine/internal.h"

/*
 * Makes @name lead to @entry, and changes the count of the inode of @counted by @step.
 * -EAGAIN if a comparison failed.
 */
static int link_commit(const struct slot *name, struct fs_entry entry, const struct slot *counted,
		       int step, unsigned attempt)
{
	struct fs *fs = name->folder->fs;
	const struct timespec now = fs_wall_clock(fs);
	struct change *change = naming_change(fs, attempt);
	int error;

	slot_replace(name, change, entry);
	slot_stamp(name, change, now);
	slot_count(counted, change, step, now);
	error = store_commit(&fs->store, change);
	if (!error && change->succeeded) {
		slot_replaced(name, change, entry, now);
		slot_counted(counted, change, step, now);
	} else if (!error) {
		error = -EAGAIN;
	}
	change_free(change);
	return error;
}

static int removal_refusal(const struct slot *slot, bool of_folder)
{
	if (!slot->inode)
		return -ENOENT;
	if (S_ISDIR(slot->entry.type) != of_folder)
		return of_folder ? -ENOTDIR : -EISDIR;
	return slot->has_children ? -ENOTEMPTY : 0;
}

static int name_remove(struct fs *fs, uint64_t folder, const char *name, bool of_folder)
{
	struct slot slot;
	int error = slot_init(&slot, fs, folder, name);
	unsigned attempt = removal_refusal(&slot, of_folder) != 0;

	if (!error)
		error = reaper_throttle(fs);
	for (error = error ? error : -EAGAIN; error == -EAGAIN; attempt++) {
		error = attempt ? slot_read(&slot, attempt) : 0;
		if (!error)
			error = removal_refusal(&slot, of_folder);
		if (!error)
			error = access_check_sticky(&slot);
		if (!error)
			error = link_commit(&slot, (struct fs_entry){ 0 }, &slot, -1, attempt);
	}
	slot_fini(&slot);
	return path_end(fs, error);
}

int fs_unlink(struct fs *fs, uint64_t folder, const char *name)
{
	return name_remove(fs, folder, name, false);
}

int fs_rmdir(struct fs *fs, uint64_t folder, const char *name)
{
	return name_remove(fs, folder, name, true);
}

static int link_refusal(const struct slot *name, const struct slot *counted)
{
	if (name->inode)
		return -EEXIST;
	if (S_ISDIR(counted->entry.type))
		return -EPERM;
	if (name->folder_gone || !counted->links.count)
		return -ENOENT;
	return counted->links.count == FS_MAX_LINKS ? -EMLINK : 0;
}

static int link_add(struct slot *name, struct inode *inode)
{
	struct slot counted = { .folder = name->folder,
				.name = name->name,
				.entry = { inode->number, inode->attr.mode & S_IFMT },
				.inode = inode,
				.links = inode->links,
				.links_revision = inode->links_revision };
	int error = -EAGAIN;

	for (unsigned attempt = link_refusal(name, &counted) != 0; error == -EAGAIN; attempt++) {
		error = attempt ? slot_read(name, attempt) : 0;
		if (!error && attempt)
			error = slot_read_links(&counted);
		if (!error)
			error = path_check(inode);
		if (!error)
			error = link_refusal(name, &counted);
		if (!error)
			error = link_commit(name, counted.entry, &counted, 1, attempt);
	}
	return error;
}

int fs_link(struct fs *fs, uint64_t number, uint64_t folder, const char *name,
	    struct fs_stat *linked)
{
	struct inode *inode = inode_get(fs, number);
	struct slot slot;
	int error = slot_init(&slot, fs, folder, name);

	if (!error)
		error = fs_check_room_in_etcd(fs);
	if (!error && !inode->attr_revision)
		error = inode_peek(inode);
	if (!error)
		error = link_add(&slot, inode);
	if (!error)
		caches_give_entry(inode, folder, name, false, linked);
	slot_fini(&slot);
	inode_put(inode);
	return path_end(fs, error);
}
