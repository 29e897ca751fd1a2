// SPDX-License-Identifier: Apache-2.0
/* Renaming, in one commit. */
#include <stdio.h>

#include "fs/engine/internal.h"

#define MAX_DEPTH 65536

struct renaming {
	struct fs *fs;
	struct slot from, to;
	unsigned flags;
	int64_t moves_revision; /* at which no folder would come to hold itself */
};

static bool slot_is_folder(const struct slot *slot)
{
	return slot->inode && S_ISDIR(slot->entry.type);
}

static bool renaming_exchanges(const struct renaming *renaming)
{
	return renaming->flags & RENAME_EXCHANGE;
}

static bool renaming_moves_folder(const struct renaming *renaming)
{
	return slot_is_folder(&renaming->from) ||
	       (renaming_exchanges(renaming) && slot_is_folder(&renaming->to));
}

static int renaming_refusal(const struct renaming *renaming)
{
	const struct slot *from = &renaming->from, *to = &renaming->to;

	if (!from->inode || to->folder_gone || (renaming_exchanges(renaming) && !to->inode))
		return -ENOENT;
	if (to->inode && renaming->flags & RENAME_NOREPLACE)
		return -EEXIST;
	if (!to->inode || renaming_exchanges(renaming) || to->inode == from->inode)
		return 0;
	if (slot_is_folder(from) != slot_is_folder(to))
		return slot_is_folder(from) ? -ENOTDIR : -EISDIR;
	return to->has_children ? -ENOTEMPTY : 0;
}

/* Replaces @folder by its parent. -EAGAIN if a folder has moved since the walk's first step. */
static int renaming_climb(struct renaming *renaming, uint64_t *folder)
{
	struct store *store = &renaming->fs->store;
	struct etcd_txn *txn = etcd_txn_new(arena_new());
	struct etcd_reply reply;
	int error;

	etcd_get(&txn->then, etcd_key(fs_key(txn->arena, store->prefix, FS_MOVES)));
	etcd_get(&txn->then,
		 etcd_key(fs_row_key(txn->arena, store->prefix, FS_INODES, *folder, FS_PARENT)));
	error = store_read(store, txn, &reply);
	if (!error) {
		const struct etcd_result *moves = &reply.result.results[0], *parent = moves + 1;

		if (!renaming->moves_revision)
			renaming->moves_revision = reply.revision;
		if (moves->count && moves->kvs->revision > renaming->moves_revision)
			error = -EAGAIN;
		else if (!parent->count)
			error = -ENOENT;
		else if (!fs_parse_number(parent->kvs, folder) || *folder > FS_MAX_INODE)
			error = store_damage(parent->kvs);
	}
	arena_free(txn->arena);
	return error;
}

/* -EINVAL if the folder of @moved is @folder, or above it. */
static int renaming_check_cycle(struct renaming *renaming, const struct slot *moved,
				uint64_t folder)
{
	int error = 0;

	if (!slot_is_folder(moved) || folder == moved->folder->number)
		return 0;
	for (unsigned depth = 0; !error && folder != FS_ROOT; depth++) {
		if (folder == moved->inode->number)
			return -EINVAL;
		error = depth < MAX_DEPTH ? renaming_climb(renaming, &folder) : -ELOOP;
	}
	return error;
}

static void renaming_put_parent(const struct slot *moved, const struct slot *place,
				struct change *change)
{
	if (slot_is_folder(moved) && moved->folder != place->folder)
		etcd_put(&change->txn->then,
			 inode_key(moved->inode, change->arena, FS_INODES, FS_PARENT),
			 fs_number_value(change->arena, place->folder->number));
}

static void renaming_put_folders(const struct renaming *renaming, struct change *change)
{
	const char *moves = fs_key(change->arena, renaming->fs->store.prefix, FS_MOVES);

	change_about(change, SUBJECT_MOVES);
	if (renaming->moves_revision)
		etcd_if_unchanged_since(change->txn, etcd_key(moves), renaming->moves_revision);
	etcd_put(&change->txn->then, moves, FS_MARK);
	renaming_put_parent(&renaming->from, &renaming->to, change);
	if (renaming_exchanges(renaming))
		renaming_put_parent(&renaming->to, &renaming->from, change);
}

static void slot_moved(const struct slot *from, const struct slot *to)
{
	if (!inode_has_other_cached_name(from->inode, from->folder->number, from->name))
		inode_set_name(from->inode, to->folder->number, to->name);
}

/* -EAGAIN if a comparison failed. */
static int renaming_commit(struct renaming *renaming, unsigned attempt)
{
	const struct slot *from = &renaming->from, *to = &renaming->to;
	const bool exchanges = renaming_exchanges(renaming), replaces = to->inode && !exchanges;
	const struct fs_entry left = exchanges ? to->entry : (struct fs_entry){ 0 };
	struct fs *fs = renaming->fs;
	const struct timespec now = fs_wall_clock(fs);
	struct change *change = naming_change(fs, attempt);
	int error;

	slot_replace(from, change, left);
	slot_replace(to, change, from->entry);
	slot_stamp(from, change, now);
	if (to->folder != from->folder)
		slot_stamp(to, change, now);
	if (replaces)
		slot_count(to, change, -1, now);
	if (renaming_moves_folder(renaming))
		renaming_put_folders(renaming, change);

	error = store_commit(&fs->store, change);
	if (!error && !change->succeeded)
		error = -EAGAIN;
	if (!error) {
		slot_replaced(from, change, left, now);
		slot_replaced(to, change, from->entry, now);
		slot_moved(from, to);
		if (exchanges)
			slot_moved(to, from);
		if (replaces)
			slot_counted(to, change, -1, now);
	}
	change_free(change);
	return error;
}

static int renaming_try(struct renaming *renaming, unsigned attempt)
{
	struct slot *from = &renaming->from, *to = &renaming->to;
	int error = attempt ? slot_read(from, attempt) : 0;

	if (!error && attempt)
		error = slot_read(to, 1);
	if (!error)
		error = renaming_refusal(renaming);
	if (error || from->inode == to->inode)
		return error;
	renaming->moves_revision = 0;
	error = access_check_sticky(from);
	if (!error)
		error = access_check_sticky(to);
	if (!error)
		error = renaming_check_cycle(renaming, from, to->folder->number);
	if (!error && renaming_exchanges(renaming))
		error = renaming_check_cycle(renaming, to, from->folder->number);
	/* Programs replace a file this way without fsync, and count on the old or the new. */
	if (!error && to->inode)
		error = fs_fsync(renaming->fs, from->inode->number, NULL);
	return error ? error : renaming_commit(renaming, attempt);
}

int fs_rename(struct fs *fs, uint64_t folder, const char *name, uint64_t new_folder,
	      const char *new_name, unsigned flags)
{
	struct renaming renaming = { .fs = fs, .flags = flags };
	int error = slot_init(&renaming.from, fs, folder, name);
	unsigned attempt;

	if (!error)
		error = slot_init(&renaming.to, fs, new_folder, new_name);
	if (flags && flags != RENAME_NOREPLACE && flags != RENAME_EXCHANGE)
		error = -EINVAL;
	if (!error)
		error = reaper_throttle(fs);
	/* Only a commit checks a guess, so whatever may end without one starts by reading. */
	attempt = renaming_refusal(&renaming) || renaming.from.inode == renaming.to.inode ||
		  renaming_moves_folder(&renaming);
	for (error = error ? error : -EAGAIN; error == -EAGAIN; attempt++)
		error = renaming_try(&renaming, attempt);
	slot_fini(&renaming.from);
	slot_fini(&renaming.to);
	return path_end(fs, error);
}
