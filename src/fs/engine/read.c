// SPDX-License-Identifier: Apache-2.0
/* Reading a file: from its unpublished windows, and else from the device. */
#include "fs/engine/internal.h"

#define YIELD_MS 5
#define MAX_WINDOWS (FS_MAX_IO_BYTES / FS_WINDOW_BYTES + 1)

struct reading {
	struct transfer transfer;
	/* Copies: a flight that lands meanwhile moves a segment's pieces in memory. */
	struct piece pieces[MAX_WINDOWS * FS_WINDOW_BLOCKS];
	size_t piece_count;
};

static void reading_add_window(struct reading *reading, const struct segment *segment,
			       unsigned slot, uint16_t wanted, char *bytes)
{
	const struct window *window = window_unpublished(segment, slot);
	const uint16_t data = window_shape(segment, slot).data;
	struct piece *pieces;
	size_t count = window ? 0 : segment_pieces(segment, slot, &pieces);

	for (size_t block = 0; block < FS_WINDOW_BLOCKS; block++) {
		const size_t at = block * FS_BLOCK_BYTES;

		if (!(wanted >> block & 1))
			continue;
		if (!(data >> block & 1))
			memset(bytes + at, 0, FS_BLOCK_BYTES);
		else if (window)
			memcpy(bytes + at, window->bytes + at, FS_BLOCK_BYTES);
	}
	for (size_t i = 0; i < count; i++) {
		struct piece *piece = &reading->pieces[reading->piece_count];

		if (pieces[i].zeros || !(piece_mask(&pieces[i]) & wanted))
			continue;
		*piece = pieces[i];
		reading->piece_count++;
		transfer_add(&reading->transfer, piece, bytes + piece_start(piece));
	}
}

static void report_mismatch(const struct inode *inode, const struct piece *piece)
{
	struct arena *arena = arena_new();

	inode->fs->status.checksum_errors++;
	log_line(LOG_ERROR,
		 "checksum mismatch inode=%" PRIu64 " block=%" PRIu64 " generation=%" PRIu64
		 " path=%s",
		 inode->number, piece->block, piece->generation, inode_path(inode, arena));
	arena_free(arena);
}

int windows_read(struct inode *inode, uint64_t start, uint64_t end, char *bytes)
{
	struct reading reading;
	struct piece bad;
	int error = 0;

	reading.transfer = (struct transfer){ .fs = inode->fs, .kind = FS_JOB_READ };
	reading.piece_count = 0;
	for (uint64_t index = start / FS_WINDOW_BYTES; index * FS_WINDOW_BYTES < end; index++) {
		struct segment *segment;

		error = segment_get(inode, index / FS_SEGMENT_WINDOWS, &segment);
		if (error) {
			free(reading.transfer.items);
			return error;
		}
		reading_add_window(&reading, segment, index % FS_SEGMENT_WINDOWS,
				   window_touched(index, start, end), bytes);
		segment_put(segment);
		bytes += FS_WINDOW_BYTES;
	}
	if (!reading.piece_count)
		return 0;
	error = transfer_run(&reading.transfer, &bad);
	/* Without the lock, the blocks may have become another file's. */
	if (!lock_is_trusted(inode))
		return -EAGAIN;
	if (error == -EBADMSG)
		report_mismatch(inode, &bad);
	return error ? -EIO : 0;
}

static int inode_read(struct inode *inode, uint64_t offset, size_t size, struct fs_bytes *data)
{
	const uint64_t skipped = offset % FS_WINDOW_BYTES;
	int error;

	inode->paged = inode->reread = true;
	if (offset >= inode->attr.size || !size)
		return 0;
	size = MIN(size, inode->attr.size - offset);
	data->block = blocks_alloc(roundup(skipped + size, FS_WINDOW_BYTES));
	error = windows_read(inode, offset, offset + size, data->block);
	if (error) {
		free(data->block);
		data->block = NULL;
		return error;
	}
	/* A drop that began meanwhile may have missed the pages that this fills. */
	inode->paged = inode->reread = true;
	data->bytes = (char *)data->block + skipped;
	data->size = size;
	return 0;
}

/* Lets a recall's drop of pages end first; unless that is slow, as it may wait for this read. */
static void read_yield_to_recall(struct inode *inode)
{
	const struct fibers *fibers = inode->fs->store.fibers;
	const uint64_t until_ms = fibers_now_ms(fibers) + YIELD_MS;

	while (inode->recall_until_ms && fibers_now_ms(fibers) < until_ms)
		fiber_wait(&inode->changed, until_ms);
}

int fs_read(struct fs_file *file, uint64_t offset, size_t size, struct fs_bytes *data)
{
	int error;

	*data = (struct fs_bytes){ 0 };
	if (size > FS_MAX_IO_BYTES)
		return -EINVAL;
	read_yield_to_recall(file->inode);
	do {
		error = inode_enter(file->inode, FS_SHARED, 0);
		if (error)
			return error;
		error = inode_read(file->inode, offset, size, data);
		inode_leave(file->inode);
	} while (error == -EAGAIN);
	return error;
}
