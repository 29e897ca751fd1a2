// SPDX-License-Identifier: Apache-2.0
/*
 * One publication of an inode: write the windows to new blocks, make them durable, and only then
 * name them in etcd. Until it lands, the old blocks stay as they are.
 */
#include "base/probe.h"
#include "fs/engine/internal.h"

/* One operation of a change is for the attributes. */
#define CHANGE_OPS ((size_t)(CHANGE_MAX_OPS - 1) * CHANGE_MAX_NESTED_OPS)
#define CHANGE_BYTES ((size_t)512 * 1024)

struct flight {
	struct inode *inode;
	struct fs_attr attr;
	bool lazy;
	struct segment **segments; /* pinned, in order */
	size_t count, landed;
};

static int flight_write(const struct flight *flight)
{
	struct transfer transfer = { .fs = flight->inode->fs, .kind = FS_JOB_WRITE };
	const uint64_t flushes_before = transfer.fs->flushes_ended;
	int error;

	for (size_t i = 0; i < flight->count; i++) {
		for (unsigned slot = 0; slot < FS_SEGMENT_WINDOWS; slot++) {
			struct window *window = flight->segments[i]->flying[slot];

			for (unsigned at = 0; window && at < window->piece_count; at++)
				if (!window->pieces[at].zeros)
					transfer_add(&transfer, &window->pieces[at],
						     window->bytes +
							     piece_start(&window->pieces[at]));
		}
	}
	if (!transfer.count)
		return 0;
	error = transfer_run(&transfer, NULL);
	return error ? error : device_flush(transfer.fs, flushes_before);
}

/* As much of the segment as an empty change holds. */
static struct remap *flight_remap(struct arena *arena, struct segment *segment)
{
	unsigned first = 0, slots;
	struct remap *remap;

	while (!segment->flying[first])
		first++;
	slots = FS_SEGMENT_WINDOWS - first;
	while ((remap = remap_new(arena, segment, first + slots))->txn->then.count > CHANGE_OPS)
		slots /= 2;
	return remap;
}

static bool remap_ends_segment(const struct remap *remap)
{
	for (unsigned slot = remap->end_slot; slot < FS_SEGMENT_WINDOWS; slot++)
		if (remap->segment->flying[slot])
			return false;
	return true;
}

static void change_add_remap(struct change *change, const struct remap *remap)
{
	for (const struct etcd_op *op = remap->txn->then.first; op; op = op->next) {
		if (op->kind == ETCD_PUT)
			etcd_put(change_room(change, 1), op->span.key, op->value);
		else
			etcd_delete(change_room(change, 1), op->span);
	}
}

/* Commits as many windows as fit. A crash may come after any of these, so each must make sense. */
static int flight_commit(struct flight *flight)
{
	struct inode *inode = flight->inode;
	struct change *change = inode_change(inode);
	struct remap *remaps = NULL, *remap;
	struct fs_attr attr = flight->attr;
	size_t ops = 0, bytes = 0;
	uint64_t end = 0;
	int error;

	attr.blocks = inode->published.blocks;
	while (flight->landed < flight->count && bytes < CHANGE_BYTES) {
		remap = flight_remap(change->arena, flight->segments[flight->landed]);
		ops += remap->txn->then.count;
		if (ops > CHANGE_OPS)
			break;
		bytes += etcd_txn_bytes(remap->txn);
		change_add_remap(change, remap);
		LL_PREPEND(remaps, remap);
		attr.blocks += remap->blocks;
		end = remap->segment->index * FS_SEGMENT_BYTES + remap->end_slot * FS_WINDOW_BYTES;
		if (!remap_ends_segment(remap))
			break;
		flight->landed++;
	}
	if (flight->landed < flight->count) {
		attr.size = MAX(inode->published.size, MIN(attr.size, end));
		attr.reach = MAX(inode->published.reach, attr.reach);
		attr.state = inode->published.state;
	}
	change->lazy = flight->lazy && !inode->awaited && flight->landed == flight->count;
	error = inode_commit(inode, change, &attr);
	for (remap = error ? NULL : remaps; remap; remap = remap->next)
		remap_apply(remap, change->revision);
	change_free(change);
	return error;
}

static void flight_run(void *arg)
{
	struct flight *flight = arg;
	struct inode *inode = flight->inode;
	int error = flight_write(flight);

	if (!error) {
		do
			error = flight_commit(flight);
		while (!error && flight->landed < flight->count);
	}
	PROBE(fs_published, inode->number, error);
	for (size_t i = 0; i < flight->count; i++)
		segment_put(flight->segments[i]);
	publish_end_flight(inode, error);
	inode_put(inode);
	free(flight->segments);
	free(flight);
}

static int segments_compare(const void *a, const void *b)
{
	const struct segment *const *first = a, *const *second = b;

	return ORDER((*first)->index, (*second)->index);
}

void flight_launch(struct inode *inode, bool lazy)
{
	struct flight *flight = must_calloc(1, sizeof(*flight));
	struct segment *segment;

	flight->inode = inode_get(inode->fs, inode->number);
	flight->attr = inode->attr;
	flight->lazy = lazy;
	while ((segment = TAILQ_FIRST(&inode->dirty_segments))) {
		DELIST(&inode->dirty_segments, segment, with_dirty);
		segment_pin(segment);
		*APPEND(flight->segments, flight->count) = segment;
	}
	if (flight->count)
		qsort(flight->segments, flight->count, sizeof(*flight->segments), segments_compare);
	for (size_t i = 0; i < flight->count; i++)
		for (unsigned slot = 0; slot < FS_SEGMENT_WINDOWS; slot++)
			if (flight->segments[i]->dirty[slot])
				window_take_off(flight->segments[i], slot);
	fibers_spawn(inode->fs->store.fibers, flight_run, flight);
}
