// SPDX-License-Identifier: Apache-2.0
/*
 * Changes a range of a file in memory. First comes all that may wait or fail: the extents, the old
 * contents, the promise of blocks. Then the windows change, all at once.
 */
#include "fs/engine/internal.h"

struct window_edit {
	uint64_t index;
	struct segment *segment; /* pinned */
	unsigned slot;
	struct shape before, after;
	char *old_bytes;
};

struct edit {
	struct inode *inode;
	enum edit_kind kind;
	uint64_t start, end;
	struct window_edit windows[FS_SEGMENT_WINDOWS + 1];
	size_t count;
	uint64_t grown, replaced; /* blocks to be promised */
};

/* The blocks of the window that lie wholly in the range. */
static uint16_t window_covered(uint64_t index, uint64_t start, uint64_t end)
{
	return window_touched(index, roundup(start, FS_BLOCK_BYTES),
			      end / FS_BLOCK_BYTES * FS_BLOCK_BYTES);
}

/* False if the window stays as it is. */
static bool edit_reshape(const struct edit *edit, uint64_t index, struct shape *shape)
{
	const uint16_t touched = window_touched(index, edit->start, edit->end);
	const uint16_t covered = window_covered(index, edit->start, edit->end);
	const struct shape old = *shape;

	if (edit->kind == EDIT_WRITE) {
		*shape = (struct shape){ old.data | touched, old.zeros & ~touched };
		return true;
	}
	if (edit->kind == EDIT_PUNCH) {
		*shape = (struct shape){ old.data & ~covered, old.zeros & ~covered };
		return old.data & touched || old.zeros & covered;
	}
	shape->zeros |= touched & ~old.data;
	return shape->zeros != old.zeros;
}

static int edit_add_window(struct edit *edit, uint64_t index)
{
	struct window_edit *window = &edit->windows[edit->count];
	unsigned before, after;
	uint16_t kept;
	int error;

	*window = (struct window_edit){ .index = index, .slot = index % FS_SEGMENT_WINDOWS };
	error = segment_get(edit->inode, index / FS_SEGMENT_WINDOWS, &window->segment);
	if (error)
		return error;
	window->before = window->after = window_shape(window->segment, window->slot);
	if (!edit_reshape(edit, index, &window->after)) {
		segment_put(window->segment);
		return 0;
	}
	edit->count++;
	before = shape_blocks(window->before);
	after = shape_blocks(window->after);
	edit->grown += after - MIN(before, after);
	if (window->segment->dirty[window->slot])
		return 0;

	edit->replaced += MIN(before, after);
	kept = window->before.data;
	if (edit->kind != EDIT_RESERVE)
		kept &= ~window_covered(index, edit->start, edit->end);
	if (!kept)
		return 0;
	window->old_bytes = blocks_alloc(FS_WINDOW_BYTES);
	return windows_read(
		edit->inode,
		index * FS_WINDOW_BYTES + (uint64_t)__builtin_ctz(kept) * FS_BLOCK_BYTES,
		index * FS_WINDOW_BYTES + (uint64_t)(32 - __builtin_clz(kept)) * FS_BLOCK_BYTES,
		window->old_bytes);
}

static int edit_promise(const struct edit *edit)
{
	struct space *space = edit->inode->fs->space;
	int error;

	/* On a full disk the promise would wait for this inode to publish, which needs the gate. */
	if (edit->replaced && edit->inode->dirty_bytes &&
	    !space_can_promise(space, edit->grown + edit->replaced, true))
		return -EBUSY;
	error = edit->grown ? space_promise(space, edit->grown, false) : 0;
	if (error)
		return error;
	error = edit->replaced ? space_promise(space, edit->replaced, true) : 0;
	if (error) {
		space_unpromise(space, edit->grown);
		return error;
	}
	if (lock_is_trusted(edit->inode))
		return 0;
	space_unpromise(space, edit->grown + edit->replaced);
	return -EAGAIN;
}

static void edit_fill(const struct edit *edit, const struct window_edit *plan,
		      struct window *window, const char *bytes)
{
	const uint64_t base = plan->index * FS_WINDOW_BYTES;
	const uint64_t start = MAX(edit->start, base), end = MIN(edit->end, base + FS_WINDOW_BYTES);
	const uint16_t begun = plan->after.data & ~plan->before.data &
			       ~window_covered(plan->index, edit->start, edit->end);

	window_give_bytes(plan->segment, window);
	for (size_t block = 0; block < FS_WINDOW_BLOCKS; block++)
		if (begun >> block & 1)
			memset(window->bytes + block * FS_BLOCK_BYTES, 0, FS_BLOCK_BYTES);
	if (bytes)
		memcpy(window->bytes + (start - base), bytes + (start - edit->start), end - start);
	else
		memset(window->bytes + (start - base), 0, end - start);
}

static void edit_apply(const struct edit *edit, struct window_edit *plan, const char *bytes)
{
	const unsigned before = shape_blocks(plan->before), after = shape_blocks(plan->after);
	struct window *window = plan->segment->dirty[plan->slot];
	struct fs_attr *attr = &edit->inode->attr;

	if (window) {
		space_unpromise(edit->inode->fs->space, before - MIN(before, after));
	} else {
		window = window_make_dirty(plan->segment, plan->slot, plan->old_bytes);
		plan->old_bytes = NULL;
	}
	if (plan->after.data && edit->kind != EDIT_RESERVE)
		edit_fill(edit, plan, window, bytes);
	window->shape = plan->after;
	attr->blocks = attr->blocks + after - before;
	attr->reach = MAX(attr->reach, plan->segment->index + 1);
	inode_mark_dirty(edit->inode);
}

static int edit_try(struct inode *inode, enum edit_kind kind, uint64_t start, uint64_t end,
		    const char *bytes)
{
	struct edit edit = { .inode = inode, .kind = kind, .start = start, .end = end };
	int error = 0;

	if (start >= end)
		return 0;
	ASSERT(end - start <= FS_SEGMENT_BYTES);
	for (uint64_t index = start / FS_WINDOW_BYTES; !error && index * FS_WINDOW_BYTES < end;
	     index++)
		error = edit_add_window(&edit, index);
	if (!error)
		error = edit_promise(&edit);
	for (struct window_edit *plan = edit.windows; plan < edit.windows + edit.count; plan++) {
		if (!error)
			edit_apply(&edit, plan, bytes);
		free(plan->old_bytes);
		segment_put(plan->segment);
	}
	return error;
}

int edit_range(struct inode *inode, enum edit_kind kind, uint64_t start, uint64_t end,
	       const char *bytes)
{
	int error = edit_try(inode, kind, start, end, bytes);

	if (error != -EBUSY)
		return error;
	error = publish_all(inode);
	return error ? error : edit_try(inode, kind, start, end, bytes);
}
