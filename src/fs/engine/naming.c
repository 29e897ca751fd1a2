// SPDX-License-Identifier: Apache-2.0
/*
 * The parts that all changes of names share. None takes a lock. The first attempt compares a guess,
 * from the lookup that the kernel has just made; each later one compares what it has read.
 */
#include "fs/engine/internal.h"

#define RETRY_STEP_MS 2
#define RETRY_MAX_MS 100

static void slot_set(struct slot *slot, struct fs_entry entry)
{
	struct inode *inode = entry.inode ? inode_get(slot->folder->fs, entry.inode) : NULL;

	if (slot->inode)
		inode_put(slot->inode);
	slot->entry = entry;
	slot->inode = inode;
	slot->has_children = false;
	if (inode) {
		slot->links = inode->links;
		slot->links_revision = inode->links_revision;
	}
}

int slot_init(struct slot *slot, struct fs *fs, uint64_t folder, const char *name)
{
	int error = path_check_name(name);

	*slot = (struct slot){ .folder = inode_get(fs, folder), .name = name };
	if (error)
		return error;
	slot_set(slot, path_guess(fs, folder, name));
	return path_check(slot->inode ? slot->inode : slot->folder);
}

void slot_fini(struct slot *slot)
{
	if (slot->inode)
		inode_put(slot->inode);
	if (slot->folder)
		inode_put(slot->folder);
}

int slot_read_links(struct slot *slot)
{
	const struct inode *inode = slot->inode;
	struct etcd_txn *txn = etcd_txn_new(arena_new());
	const struct etcd_result *reads;
	struct etcd_reply reply;
	int error;

	etcd_get(&txn->then, etcd_key(inode_key(inode, txn->arena, FS_INODES, FS_LINKS)));
	etcd_get(&txn->then, etcd_key(inode_key(inode, txn->arena, FS_INODES, FS_ATTR)));
	etcd_get(&txn->then, inode_rows(inode, txn->arena, FS_NAMES))->limit = 1;
	error = store_read(&inode->fs->store, txn, &reply);
	if (!error) {
		reads = reply.result.results;
		slot->links = (struct fs_links){ .count = reads[1].count };
		slot->links_revision = reads[0].count ? reads[0].kvs->revision : 0;
		slot->has_children = reads[2].count;
		if (reads[0].count && !fs_parse_links(reads[0].kvs, &slot->links))
			error = store_damage(reads[0].kvs);
	}
	arena_free(txn->arena);
	return error;
}

int slot_read(struct slot *slot, unsigned attempt)
{
	struct fs *fs = slot->folder->fs;
	struct etcd_txn *txn = etcd_txn_new(arena_new());
	struct fs_entry entry = { 0 };
	const struct etcd_result *reads;
	struct etcd_reply reply;
	int error;

	if (attempt > 1)
		store_sleep(&fs->store,
			    store_jitter(&fs->store, MIN(attempt * RETRY_STEP_MS, RETRY_MAX_MS)));
	etcd_get(&txn->then, etcd_key(inode_key(slot->folder, txn->arena, FS_NAMES, slot->name)));
	etcd_get(&txn->then, etcd_key(inode_key(slot->folder, txn->arena, FS_INODES, FS_PARENT)));
	error = news_read(fs, txn, &reply);
	reads = reply.result.results;
	if (!error)
		error = path_check(slot->folder);
	/* The kernel has made its checks, and will move its name, for the inode that it knows. */
	if (!error && slot->inode)
		error = path_check(slot->inode);
	if (!error && reads[0].count && !fs_parse_entry(reads[0].kvs, &entry))
		error = store_damage(reads[0].kvs);
	if (!error) {
		slot->folder_gone = !reads[1].count;
		slot_set(slot, entry);
	}
	if (!error && slot->inode)
		error = slot_read_links(slot);
	arena_free(txn->arena);
	return error;
}

struct change *naming_change(struct fs *fs, unsigned attempt)
{
	struct change *change = change_new();

	if (!attempt)
		etcd_if_unchanged_since(change->txn,
					etcd_key(fs_key(change->arena, fs->store.prefix, FS_MOVES)),
					fs->news.revision);
	return change;
}

static void change_add_move(struct change *change, const struct slot *slot, uint64_t inode)
{
	const char *item = fs_move_item(change->arena, slot->folder->number, slot->name, inode);

	change->moved =
		arena_printf(change->arena, "%s%s", change->moved ? change->moved : "", item);
}

void slot_replace(const struct slot *slot, struct change *change, struct fs_entry entry)
{
	struct arena *arena = change->arena;
	const char *key = inode_key(slot->folder, arena, FS_NAMES, slot->name);

	change_about(change, SUBJECT_NAMES(slot->folder->number));
	if (slot->inode) {
		change_about(change, SUBJECT_NAMES(slot->inode->number));
		etcd_if_value_is(change->txn, key, fs_entry_value(arena, slot->entry));
		change_add_move(change, slot, slot->inode->number);
	} else {
		etcd_if_written_at(change->txn, key, 0);
		etcd_if_exists(change->txn, inode_key(slot->folder, arena, FS_INODES, FS_PARENT));
	}
	if (entry.inode)
		etcd_put(&change->txn->then, key, fs_entry_value(arena, entry));
	else
		etcd_delete(&change->txn->then, etcd_key(key));
}

void slot_stamp(const struct slot *slot, struct change *change, struct timespec now)
{
	etcd_put(&change->txn->then, inode_key(slot->folder, change->arena, FS_INODES, FS_STAMP),
		 fs_stamp_value(change->arena, now));
}

static struct fs_links slot_links_after(const struct slot *slot, int step, struct timespec now)
{
	return (struct fs_links){ MAX((int)slot->links.count + step, 0), now };
}

void slot_count(const struct slot *slot, struct change *change, int step, struct timespec now)
{
	const struct fs_links links = slot_links_after(slot, step, now);
	const struct inode *inode = slot->inode;
	struct arena *arena = change->arena;
	const char *key = inode_key(inode, arena, FS_INODES, FS_LINKS);
	struct etcd_txn *txn = change->txn;

	change_about(change, SUBJECT_NAMES(inode->number));
	etcd_if_written_at(txn, key, slot->links_revision);
	etcd_put(&txn->then, key, fs_links_value(arena, &links));
	if (step > 0) {
		etcd_if_exists(txn, inode_key(inode, arena, FS_INODES, FS_ATTR));
		change_add_move(change, slot, inode->number);
	}
	if (!links.count)
		etcd_put(&txn->then, inode_key(inode, arena, FS_ORPHANS, ""), FS_MARK);
	if (S_ISDIR(slot->entry.type)) {
		etcd_if_empty(txn, inode_rows(inode, arena, FS_NAMES));
		etcd_delete(&txn->then, etcd_key(inode_key(inode, arena, FS_INODES, FS_PARENT)));
	}
}

void slot_replaced(const struct slot *slot, const struct change *change, struct fs_entry entry,
		   struct timespec now)
{
	struct inode *folder = slot->folder;

	path_learn(folder->fs, folder->number, slot->name, entry);
	if (slot->inode)
		folder->moved_revision = MAX(folder->moved_revision, change->revision);
	if (change->revision > folder->stamp_revision) {
		folder->stamp = now;
		folder->stamp_revision = change->revision;
	}
}

void slot_counted(const struct slot *slot, const struct change *change, int step,
		  struct timespec now)
{
	const struct fs_links links = slot_links_after(slot, step, now);
	struct inode *inode = slot->inode;

	if (change->revision > inode->links_revision && change->revision >= inode->seen_revision) {
		inode->links = links;
		inode->links_revision = change->revision;
	}
	range_note_change(inode->fs, inode->number, change->revision);
	inode->unnamed_here = !links.count;
	if (!links.count)
		reaper_add(inode->fs, inode->number);
}
