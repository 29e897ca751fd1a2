// SPDX-License-Identifier: Apache-2.0
/* The published extents of a file, read a few segments at a time and kept as pieces. */
#include "fs/engine/internal.h"

#define MAX_UNPINNED 4096
#define SEGMENTS_PER_READ 8

static struct segment *segment_find(const struct inode *inode, uint64_t index)
{
	struct segment *segment;

	HASH_FIND(hh, inode->segments, &index, sizeof(index), segment);
	return segment;
}

void segment_pin(struct segment *segment)
{
	struct fs *fs = segment->inode->fs;

	fs->unpinned_count -= LISTED(segment, unpinned);
	DELIST(&fs->unpinned, segment, unpinned);
	segment->pins++;
}

static void segment_free(struct segment *segment)
{
	ASSERT(!segment->pins);
	segment_pin(segment);
	HASH_DEL(segment->inode->segments, segment);
	free(segment->pieces);
	free(segment);
}

void segment_put(struct segment *segment)
{
	struct fs *fs = segment->inode->fs;

	if (--segment->pins)
		return;
	TAILQ_INSERT_TAIL(&fs->unpinned, segment, unpinned);
	fs->unpinned_count++;
}

/* It is pinned. */
static struct segment *segment_new(struct inode *inode, uint64_t index)
{
	struct segment *segment = must_calloc(1, sizeof(*segment));
	struct fs *fs = inode->fs;

	if (fs->unpinned_count > MAX_UNPINNED)
		segment_free(TAILQ_FIRST(&fs->unpinned));
	segment->inode = inode;
	segment->index = index;
	segment->pins = 1;
	HASH_ADD(hh, inode->segments, index, sizeof(index), segment);
	return segment;
}

void segments_forget(struct inode *inode, uint64_t first, uint64_t end)
{
	struct segment *segment, *next;

	HASH_ITER(hh, inode->segments, segment, next)
		if (segment->index >= first && segment->index < end)
			segment_free(segment);
}

struct etcd_span segments_span(const struct inode *inode, struct arena *arena, uint64_t first,
			       uint64_t end)
{
	const char *prefix = inode->fs->store.prefix;

	return (struct etcd_span){
		fs_extent_key(arena, prefix, inode->number, first * FS_SEGMENT_BLOCKS),
		fs_extent_key(arena, prefix, inode->number, end * FS_SEGMENT_BLOCKS),
	};
}

int extent_parse(const struct fs *fs, const struct etcd_kv *kv, struct fs_extent *extent)
{
	if (!fs_parse_extent(fs->store.prefix, kv, extent) ||
	    extent->run.block + extent->run.count > fs->super.blocks)
		return store_damage(kv);
	return 0;
}

/* False if it overlaps the one before. */
static bool segment_add_extent(struct segment *segment, const struct fs_extent *extent)
{
	const struct piece *last =
		segment->piece_count ? &segment->pieces[segment->piece_count - 1] : NULL;
	const unsigned start = extent->offset % FS_SEGMENT_BLOCKS, end = start + extent->run.count;
	const uint64_t *sum = extent->sums;

	if (last && last->offset + last->count > start)
		return false;
	for (unsigned offset = start, count; offset < end; offset += count) {
		count = MIN(end - offset, FS_WINDOW_BLOCKS - offset % FS_WINDOW_BLOCKS);
		*APPEND(segment->pieces, segment->piece_count) = (struct piece){
			.block = extent->run.block + offset - start,
			.sum = *sum++,
			.generation = extent->generation,
			.offset = offset,
			.count = count,
			.zeros = extent->zeros,
			.first = offset == start,
		};
	}
	return true;
}

int segments_adopt(struct inode *inode, const struct etcd_result *rows, uint64_t first,
		   uint64_t end)
{
	size_t next = 0;
	int error = 0;

	for (uint64_t index = first; index < end && !error; index++) {
		struct segment *segment =
			segment_find(inode, index) ? NULL : segment_new(inode, index);
		struct fs_extent extent;

		for (; next < rows->count && !error; next++) {
			error = extent_parse(inode->fs, &rows->kvs[next], &extent);
			if (error || extent.offset / FS_SEGMENT_BLOCKS != index)
				break;
			if (segment && !segment_add_extent(segment, &extent))
				error = store_damage(&rows->kvs[next]);
		}
		if (segment)
			segment_put(segment);
		if (segment && error)
			segment_free(segment);
	}
	return error;
}

/* Only segments that are absent: one that is present may be changed by a flight meanwhile. */
static int segments_read(struct inode *inode, uint64_t first)
{
	struct arena *arena = arena_new();
	struct etcd_result rows;
	uint64_t end = first + 1;
	int error;

	while (end < MIN(first + SEGMENTS_PER_READ, inode->published.reach) &&
	       !segment_find(inode, end))
		end++;
	error = store_get(&inode->fs->store, arena, segments_span(inode, arena, first, end), 0,
			  &rows);
	if (!error && !lock_is_trusted(inode))
		error = -EAGAIN;
	if (!error)
		error = segments_adopt(inode, &rows, first, end);
	arena_free(arena);
	return error;
}

int segment_get(struct inode *inode, uint64_t index, struct segment **segment)
{
	while (!(*segment = segment_find(inode, index))) {
		int error;

		if (index >= inode->published.reach) {
			*segment = segment_new(inode, index);
			return 0;
		}
		error = segments_read(inode, index);
		if (error)
			return error;
	}
	segment_pin(*segment);
	return 0;
}

size_t segment_pieces(const struct segment *segment, unsigned slot, struct piece **pieces)
{
	size_t low = 0, high = segment->piece_count, count = 0;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (segment->pieces[middle].offset / FS_WINDOW_BLOCKS < slot)
			low = middle + 1;
		else
			high = middle;
	}
	while (low + count < segment->piece_count &&
	       segment->pieces[low + count].offset / FS_WINDOW_BLOCKS == slot)
		count++;
	*pieces = count ? &segment->pieces[low] : NULL;
	return count;
}
