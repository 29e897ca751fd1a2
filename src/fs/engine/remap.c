// SPDX-License-Identifier: Apache-2.0
/* Turns the flying windows of a segment into the fewest changes of its extents. */
#include "fs/engine/internal.h"

/* The pieces of one extent. */
struct stretch {
	const struct piece *pieces;
	size_t count;
};

static bool remap_replaces(const struct remap *remap, unsigned slot)
{
	return slot < remap->end_slot && remap->segment->flying[slot];
}

/* An extent has one sum for each window, and stays in its arena. */
static bool piece_continues(const struct piece *before, const struct piece *piece)
{
	return piece->offset % FS_WINDOW_BLOCKS == 0 && piece->block % FS_SEGMENT_BLOCKS != 0 &&
	       before->offset + before->count == piece->offset &&
	       before->block + before->count == piece->block && before->zeros == piece->zeros &&
	       before->generation == piece->generation;
}

static void remap_merge(struct remap *remap, struct arena *arena)
{
	const struct segment *segment = remap->segment;
	size_t most = segment->piece_count;

	for (unsigned slot = 0; slot < remap->end_slot; slot++)
		most += segment->flying[slot] ? segment->flying[slot]->piece_count : 0;
	remap->pieces = arena_alloc(arena, most * sizeof(*remap->pieces));
	for (unsigned slot = 0; slot < FS_SEGMENT_WINDOWS; slot++) {
		struct piece *pieces;
		size_t count = segment_pieces(segment, slot, &pieces);

		if (remap_replaces(remap, slot)) {
			for (size_t i = 0; i < count; i++)
				remap->blocks -= pieces[i].count;
			pieces = segment->flying[slot]->pieces;
			count = segment->flying[slot]->piece_count;
			remap->blocks += shape_blocks(segment->flying[slot]->shape);
		}
		for (size_t i = 0; i < count; i++) {
			struct piece *piece = &remap->pieces[remap->piece_count];

			*piece = pieces[i];
			piece->first = !remap->piece_count++ || !piece_continues(piece - 1, piece);
		}
	}
}

/* The one that starts at number @at; it is empty past the end. */
static struct stretch stretch_at(const struct piece *pieces, size_t count, size_t at)
{
	size_t end = at + 1;

	if (at == count)
		return (struct stretch){ 0 };
	while (end < count && !pieces[end].first)
		end++;
	return (struct stretch){ &pieces[at], end - at };
}

static unsigned stretch_offset(struct stretch stretch)
{
	return stretch.count ? stretch.pieces->offset : FS_SEGMENT_BLOCKS;
}

static uint32_t stretch_blocks(struct stretch stretch)
{
	const struct piece *last = &stretch.pieces[stretch.count - 1];

	return last->offset + last->count - stretch.pieces->offset;
}

static const char *remap_extent_key(const struct remap *remap, struct stretch stretch)
{
	const struct segment *segment = remap->segment;

	return fs_extent_key(remap->txn->arena, segment->inode->fs->store.prefix,
			     segment->inode->number,
			     segment->index * FS_SEGMENT_BLOCKS + stretch.pieces->offset);
}

static const char *remap_use_key(const struct remap *remap, struct stretch stretch)
{
	return fs_use_key(remap->txn->arena, remap->segment->inode->fs->store.prefix,
			  stretch.pieces->block);
}

static void remap_put(struct remap *remap, struct stretch stretch)
{
	struct arena *arena = remap->txn->arena;
	struct fs_extent extent = {
		.inode = remap->segment->inode->number,
		.offset = remap->segment->index * FS_SEGMENT_BLOCKS + stretch.pieces->offset,
		.run = { stretch.pieces->block, stretch_blocks(stretch) },
		.generation = stretch.pieces->generation,
		.zeros = stretch.pieces->zeros,
	};

	for (size_t i = 0; i < stretch.count; i++)
		extent.sums[i] = stretch.pieces[i].sum;
	etcd_put(&remap->txn->then, remap_extent_key(remap, stretch),
		 fs_extent_value(arena, &extent));
	etcd_put(&remap->txn->then, remap_use_key(remap, stretch), fs_use_value(arena, &extent));
}

/* New blocks are never old ones, so two extents that start at one block start at one offset. */
static void remap_compare(struct remap *remap)
{
	const struct segment *segment = remap->segment;
	struct etcd_branch *ops = &remap->txn->then;
	size_t old_at = 0, new_at = 0;

	while (old_at < segment->piece_count || new_at < remap->piece_count) {
		struct stretch old = stretch_at(segment->pieces, segment->piece_count, old_at);
		struct stretch new = stretch_at(remap->pieces, remap->piece_count, new_at);
		bool same_block;

		if (stretch_offset(old) < stretch_offset(new))
			new.count = 0;
		else if (stretch_offset(new) < stretch_offset(old))
			old.count = 0;
		old_at += old.count;
		new_at += new.count;

		same_block = old.count && new.count &&old.pieces->block == new.pieces->block;
		if (old.count && !same_block)
			etcd_delete(ops, etcd_key(remap_use_key(remap, old)));
		if (old.count && !new.count)
			etcd_delete(ops, etcd_key(remap_extent_key(remap, old)));
		else if (new.count && (!same_block || stretch_blocks(old) != stretch_blocks(new)))
			remap_put(remap, new);
	}
}

struct remap *remap_new(struct arena *arena, struct segment *segment, unsigned end_slot)
{
	struct remap *remap = arena_alloc(arena, sizeof(*remap));

	*remap = (struct remap){ .segment = segment,
				 .end_slot = end_slot,
				 .txn = etcd_txn_new(arena) };
	remap_merge(remap, arena);
	remap_compare(remap);
	return remap;
}

void remap_apply(const struct remap *remap, int64_t revision)
{
	struct segment *segment = remap->segment;
	struct space *space = segment->inode->fs->space;

	for (unsigned slot = 0; slot < remap->end_slot; slot++) {
		const struct window *window = segment->flying[slot];
		struct piece *old;

		if (!window)
			continue;
		for (size_t i = 0, count = segment_pieces(segment, slot, &old); i < count; i++)
			space_freed(space, piece_run(&old[i]), revision);
		for (unsigned i = 0; i < window->piece_count; i++)
			space_published(space, piece_run(&window->pieces[i]));
		window_land(segment, slot);
	}
	free(segment->pieces);
	segment->pieces = NULL;
	segment->piece_count = 0;
	for (size_t i = 0; i < remap->piece_count; i++)
		*APPEND(segment->pieces, segment->piece_count) = remap->pieces[i];
}
