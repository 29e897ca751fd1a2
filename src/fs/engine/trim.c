// SPDX-License-Identifier: Apache-2.0
/*
 * Takes extents away. Part of a segment goes like a write, through its windows. Whole segments go
 * in as many commits as it takes, after one that has made them dead.
 */
#include "fs/engine/internal.h"

/* The other operations of a change are for the extents' range, and for the inode's own keys. */
#define OWN_OPS 7
#define EXTENTS_PER_CHANGE ((size_t)(CHANGE_MAX_OPS - OWN_OPS) * CHANGE_MAX_NESTED_OPS)
#define ALL_SEGMENTS (FS_MAX_FILE_BYTES / FS_SEGMENT_BYTES)
/* A file has no more extents than blocks, so those of one this small can share a call. */
#define SMALL_FILE_BLOCKS 16

static void change_delete_inode(struct change *change, const struct inode *inode)
{
	static const char *const tables[] = { FS_INODES, FS_XATTRS, FS_OPENS, FS_ORPHANS };

	change_about(change, SUBJECT_NAMES(inode->number));
	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		etcd_delete(&change->txn->then, inode_rows(inode, change->arena, tables[i]));
	lock_delete_key(inode, change, &change->txn->then);
}

/* Deletes these extents and sets the attributes to @attr, or with NULL deletes the inode. */
static int trim_commit(struct inode *inode, const struct etcd_kv *kvs, size_t count,
		       struct fs_attr *attr)
{
	struct fs *fs = inode->fs;
	struct change *change = inode_change(inode);
	struct arena *arena = change->arena;
	struct fs_run *runs = arena_alloc(arena, count * sizeof(*runs));
	int error = 0;

	for (size_t i = 0; i < count && !error; i++) {
		struct fs_extent extent;

		error = extent_parse(fs, &kvs[i], &extent);
		if (error)
			break;
		runs[i] = extent.run;
		etcd_delete(change_room(change, 1),
			    etcd_key(fs_use_key(arena, fs->store.prefix, extent.run.block)));
		if (attr)
			attr->blocks -= MIN(attr->blocks, extent.run.count);
	}
	if (count)
		etcd_delete(
			&change->txn->then,
			(struct etcd_span){
				arena_printf(arena, "%s", kvs->key),
				etcd_span_after(arena, etcd_key(NULL), kvs[count - 1].key).key });
	if (!attr)
		change_delete_inode(change, inode);
	change->lazy = !attr && !change->released && !fs->reaper.hurriers;
	if (!error)
		error = inode_commit(inode, change, attr);
	for (size_t i = 0; i < count && !error; i++)
		space_freed(fs->space, runs[i], change->revision);
	if (!error)
		inode->attr = inode->published;
	change_free(change);
	return error;
}

/*
 * Nothing is unpublished. The inode is in @state until the last commit, which makes it whole or,
 * after FS_REAPING, deletes it.
 */
static int trim_segments(struct inode *inode, uint64_t first, uint64_t end, enum fs_state state)
{
	struct arena *arena = arena_new();
	struct pager pager = { .span = segments_span(inode, arena, first, end),
			       .ended = first >= inode->published.reach };
	size_t done = 0;
	bool last = false;
	int error = 0;

	if (inode->published.blocks <= SMALL_FILE_BLOCKS)
		pager.convoy = &inode->fs->peekers;
	segments_forget(inode, first, end);
	while (!error && !last) {
		struct fs_attr attr = inode->published;
		size_t count;

		if (done == pager.count && !pager.ended) {
			error = MIN(pager_next(&inode->fs->store, &pager), 0);
			done = 0;
			continue;
		}
		count = MIN(pager.count - done, EXTENTS_PER_CHANGE);
		last = pager.ended && done + count == pager.count;
		attr.state = last ? FS_WHOLE : state;
		if (last && end >= attr.reach)
			attr.reach = MIN(attr.reach, first);
		error = trim_commit(inode, count ? &pager.kvs[done] : NULL, count,
				    last && state == FS_REAPING ? NULL : &attr);
		done += count;
	}
	pager_fini(&pager);
	arena_free(arena);
	return error;
}

int trim_finish(struct inode *inode)
{
	int error = publish_all(inode);

	return error ? error
		     : trim_segments(inode, howmany(inode->attr.size, FS_SEGMENT_BYTES),
				     ALL_SEGMENTS, FS_TRIMMING);
}

int trim_to_size(struct inode *inode, uint64_t size)
{
	const uint64_t kept = size / FS_SEGMENT_BYTES + 1;
	struct fs_attr *attr = &inode->attr;
	int error;

	if (!S_ISREG(attr->mode))
		return S_ISDIR(attr->mode) ? -EISDIR : -EINVAL;
	if (size > FS_MAX_FILE_BYTES)
		return -EFBIG;
	if (size > attr->size || kept > attr->reach) {
		attr->size = size;
		inode_drop_set_id(inode);
		inode_mark_modified(inode);
		return 0;
	}
	publish_await_flight(inode);
	error = edit_range(inode, EDIT_PUNCH, size, kept * FS_SEGMENT_BYTES, NULL);
	if (error)
		return error;
	windows_discard(inode, kept);
	attr->size = size;
	inode_drop_set_id(inode);
	inode_mark_modified(inode);
	if (inode->published.reach <= kept) {
		attr->reach = kept;
		return 0;
	}
	attr->state = FS_TRIMMING;
	return trim_finish(inode);
}

int trim_punch(struct inode *inode, uint64_t start, uint64_t end)
{
	uint64_t first, last;
	int error;

	end = MIN(end, inode->attr.reach * FS_SEGMENT_BYTES);
	if (start >= end)
		return 0;
	first = start / FS_SEGMENT_BYTES + 1;
	last = end / FS_SEGMENT_BYTES;
	error = edit_range(inode, EDIT_PUNCH, start, MIN(end, first * FS_SEGMENT_BYTES), NULL);
	if (!error && last >= first)
		error = edit_range(inode, EDIT_PUNCH, last * FS_SEGMENT_BYTES, end, NULL);
	if (error || last <= first)
		return error;
	error = publish_all(inode);
	return error ? error : trim_segments(inode, first, last, FS_WHOLE);
}

int trim_away(struct inode *inode)
{
	int error;

	publish_await_flight(inode);
	if (inode->flight_error)
		return -EAGAIN;
	publish_discard(inode, NULL);
	error = trim_segments(inode, 0, ALL_SEGMENTS, FS_REAPING);
	inode->gone = !error || inode->published.state == FS_REAPING;
	if (error)
		return error;
	inode->absent = true;
	inode->referenced = false;
	lock_forget(inode);
	space_count_inodes(inode->fs->space, -1);
	return 0;
}
