// SPDX-License-Identifier: Apache-2.0
/* A window's way from dirty through flying to published, and the memory and blocks that it holds.
 */
#include "fs/engine/internal.h"

uint16_t window_touched(uint64_t index, uint64_t start, uint64_t end)
{
	const uint64_t base = index * FS_WINDOW_BYTES;

	start = MAX(start, base);
	end = MIN(end, base + FS_WINDOW_BYTES);
	if (start >= end)
		return 0;
	return (1U << howmany(end - base, FS_BLOCK_BYTES)) -
	       (1U << (start - base) / FS_BLOCK_BYTES);
}

struct window *window_unpublished(const struct segment *segment, unsigned slot)
{
	return segment->dirty[slot] ? segment->dirty[slot] : segment->flying[slot];
}

/* As it would be without the dirty window. */
static struct shape window_shape_beneath(const struct segment *segment, unsigned slot)
{
	struct shape shape = { 0 };
	struct piece *pieces;
	size_t count;

	if (segment->flying[slot])
		return segment->flying[slot]->shape;
	count = segment_pieces(segment, slot, &pieces);
	for (size_t i = 0; i < count; i++)
		*(pieces[i].zeros ? &shape.zeros : &shape.data) |= piece_mask(&pieces[i]);
	return shape;
}

struct shape window_shape(const struct segment *segment, unsigned slot)
{
	return segment->dirty[slot] ? segment->dirty[slot]->shape
				    : window_shape_beneath(segment, slot);
}

void *blocks_alloc(size_t bytes)
{
	void *blocks = aligned_alloc(FS_BLOCK_BYTES, bytes);

	ASSERT(blocks);
	return blocks;
}

static uint64_t window_bytes(const struct window *window)
{
	return sizeof(*window) + (window->bytes ? FS_WINDOW_BYTES : 0);
}

static void window_set_dirty(struct segment *segment, unsigned slot, struct window *window)
{
	segment->dirty[slot] = window;
	segment->inode->dirty_bytes += window_bytes(window);
	ENLIST(&segment->inode->dirty_segments, segment, with_dirty);
}

struct window *window_make_dirty(struct segment *segment, unsigned slot, char *bytes)
{
	struct window *window = must_calloc(1, sizeof(*window));

	window->shape = window_shape_beneath(segment, slot);
	window->bytes = bytes;
	segment_pin(segment);
	segment->inode->fs->status.dirty_bytes += window_bytes(window);
	window_set_dirty(segment, slot, window);
	return window;
}

void window_give_bytes(struct segment *segment, struct window *window)
{
	if (window->bytes)
		return;
	window->bytes = blocks_alloc(FS_WINDOW_BYTES);
	segment->inode->dirty_bytes += FS_WINDOW_BYTES;
	segment->inode->fs->status.dirty_bytes += FS_WINDOW_BYTES;
}

static void window_free(struct segment *segment, struct window *window)
{
	segment->inode->fs->status.dirty_bytes -= window_bytes(window);
	free(window->bytes);
	free(window);
	segment_put(segment);
}

void window_take_off(struct segment *segment, unsigned slot)
{
	struct window *window = segment->flying[slot] = segment->dirty[slot];
	struct fs *fs = segment->inode->fs;

	segment->dirty[slot] = NULL;
	segment->inode->dirty_bytes -= window_bytes(window);
	for (unsigned at = 0; at < FS_WINDOW_BLOCKS;) {
		const bool zeros = window->shape.zeros >> at & 1;
		const unsigned alike = (zeros ? window->shape.zeros : window->shape.data) >> at;
		struct fs_run run;

		if (!(alike & 1)) {
			at++;
			continue;
		}
		run = space_take(fs->space, __builtin_ctz(~alike));
		window->pieces[window->piece_count++] = (struct piece){
			.block = run.block,
			.generation = fs->store.session->guard.generation,
			.offset = slot * FS_WINDOW_BLOCKS + at,
			.count = run.count,
			.zeros = zeros,
		};
		at += run.count;
	}
}

void window_land(struct segment *segment, unsigned slot)
{
	struct window *window = segment->flying[slot];

	segment->flying[slot] = NULL;
	window_free(segment, window);
}

static void window_turn_back(struct segment *segment, unsigned slot)
{
	struct window *window = segment->flying[slot];
	struct space *space = segment->inode->fs->space;

	segment->flying[slot] = NULL;
	while (window->piece_count)
		space_untake(space, piece_run(&window->pieces[--window->piece_count]));
	if (segment->dirty[slot]) {
		space_unpromise(space, shape_blocks(window->shape));
		window_free(segment, window);
	} else {
		window_set_dirty(segment, slot, window);
	}
}

void windows_turn_back(struct inode *inode)
{
	if (!inode->flight_error)
		return;
	for (struct segment *segment = inode->segments; segment; segment = segment->hh.next)
		for (unsigned slot = 0; slot < FS_SEGMENT_WINDOWS; slot++)
			if (segment->flying[slot])
				window_turn_back(segment, slot);
}

void windows_discard(struct inode *inode, uint64_t first)
{
	struct segment *segment, *next;

	for (segment = TAILQ_FIRST(&inode->dirty_segments); segment; segment = next) {
		next = TAILQ_NEXT(segment, with_dirty);
		if (segment->index < first)
			continue;
		DELIST(&inode->dirty_segments, segment, with_dirty);
		for (unsigned slot = 0; slot < FS_SEGMENT_WINDOWS; slot++) {
			struct window *window = segment->dirty[slot];

			if (!window)
				continue;
			segment->dirty[slot] = NULL;
			inode->attr.blocks += shape_blocks(window_shape_beneath(segment, slot));
			inode->attr.blocks -= shape_blocks(window->shape);
			inode->dirty_bytes -= window_bytes(window);
			space_unpromise(inode->fs->space, shape_blocks(window->shape));
			window_free(segment, window);
		}
	}
}
