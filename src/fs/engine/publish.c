// SPDX-License-Identifier: Apache-2.0
/* Decides when what has been written is published, and reports what cannot be. */
#include "fs/engine/internal.h"

/* Files that became dirty within one step of each other share a flush of the device. */
#define DELAY_MS 100
#define STEP_MS 100
#define MAX_PUBLISHERS 256

#define LARGE_BYTES ((uint64_t)8 << 20)
#define INODE_MAX_BYTES ((uint64_t)32 << 20)
#define MAX_BYTES ((uint64_t)64 << 20)

static void inode_make_due(struct inode *inode)
{
	struct fs *fs = inode->fs;

	if (!inode->dirty || inode->publishing || LISTED(inode, due))
		return;
	if (TAILQ_EMPTY(&fs->due))
		fiber_wake(&fs->publisher);
	inode->dirty_ms = fs_now_ms(fs);
	TAILQ_INSERT_TAIL(&fs->due, inode, due);
}

void inode_mark_dirty(struct inode *inode)
{
	inode->dirty = inode->written = true;
	ENLIST(&inode->fs->unpublished, inode, unpublished);
	inode_make_due(inode);
}

static void publish_launch(struct inode *inode, bool lazy)
{
	inode->dirty = false;
	inode->flying = true;
	DELIST(&inode->fs->due, inode, due);
	flight_launch(inode, lazy);
}

void publish_end_flight(struct inode *inode, int error)
{
	struct fs *fs = inode->fs;

	inode->flying = false;
	inode->flight_error = error;
	if (error)
		inode_mark_dirty(inode);
	else if (!inode->dirty)
		DELIST(&fs->unpublished, inode, unpublished);
	fiber_wake(&inode->changed);
	fiber_wake(&fs->landed);
}

void publish_if_large(struct inode *inode)
{
	if (inode->dirty_bytes >= LARGE_BYTES && !inode->flying && !inode->flight_error)
		publish_launch(inode, false);
}

void publish_await_flight(struct inode *inode)
{
	while (inode->flying) {
		inode->awaited = true;
		store_hurry(&inode->fs->store);
		fiber_wait(&inode->changed, FIBER_FOREVER);
	}
	inode->awaited = false;
}

int publish_all(struct inode *inode)
{
	publish_await_flight(inode);
	if (inode->dirty && !inode->flight_error && inode->lock.mode == FS_EXCLUSIVE) {
		publish_launch(inode, false);
		publish_await_flight(inode);
	}
	if (inode->fs->store.failed)
		return -EIO;
	return inode->dirty ? -EAGAIN : 0;
}

void publish_discard(struct inode *inode, const char *reason)
{
	struct fs *fs = inode->fs;

	if (!LISTED(inode, unpublished))
		return;
	if (reason) {
		struct arena *arena = arena_new();

		log_line(LOG_ERROR,
			 "unsynced writes are lost inode=%" PRIu64 " reason=\"%s\" path=%s",
			 inode->number, reason, inode_path(inode, arena));
		arena_free(arena);
		inode->losses++;
		inode->upsets.count++;
		fs->status.lost_files++;
		inode->paged = true;
		caches_drop_pages(inode);
	}
	windows_discard(inode, 0);
	inode->attr = inode->published;
	inode->dirty = false;
	DELIST(&fs->unpublished, inode, unpublished);
	DELIST(&fs->due, inode, due);
	fiber_wake(&fs->landed);
}

int publish_inode(struct inode *inode)
{
	int error = -EAGAIN;

	while (error == -EAGAIN && LISTED(inode, unpublished)) {
		error = inode_enter(inode, FS_EXCLUSIVE, 0);
		if (error)
			return error == -ESTALE ? 0 : error;
		error = publish_all(inode);
		inode_leave(inode);
	}
	return inode->fs->store.failed ? -EIO : 0;
}

/* It holds the gate only to launch the flight, so writing goes on meanwhile. */
static void publish_run(void *arg)
{
	struct inode *inode = arg;
	struct fs *fs = inode->fs;

	while (inode->flying)
		fiber_wait(&inode->changed, FIBER_FOREVER);
	if (inode->dirty && !inode_enter(inode, FS_EXCLUSIVE, 0)) {
		if (inode->dirty && !inode->flying)
			publish_launch(inode, !fs->publish_hurriers);
		inode_leave(inode);
	}
	inode->publishing = false;
	inode_make_due(inode);
	fs->publishers--;
	fiber_wake(&fs->publisher);
	inode_put(inode);
}

void publisher_run(void *arg)
{
	struct fs *fs = arg;

	while (!fs->store.failed) {
		struct inode *inode = TAILQ_FIRST(&fs->due);

		if (!inode || fs->publishers == MAX_PUBLISHERS) {
			fiber_wait(&fs->publisher, FIBER_FOREVER);
		} else if (!fs->publish_hurriers &&
			   fibers_now_ms(fs->store.fibers) < inode->dirty_ms + DELAY_MS) {
			fiber_wait(&fs->publisher, inode->dirty_ms + DELAY_MS + STEP_MS);
		} else {
			DELIST(&fs->due, inode, due);
			inode->publishing = true;
			fs->publishers++;
			inode_spawn(inode, publish_run);
		}
	}
}

static void publisher_hurry(struct fs *fs)
{
	fs->publish_hurriers++;
	fiber_wake(&fs->publisher);
}

int publish_throttle(struct inode *inode)
{
	struct fs *fs = inode->fs;

	while (inode->flying && inode->dirty_bytes >= INODE_MAX_BYTES)
		fiber_wait(&inode->changed, FIBER_FOREVER);
	if (fs->status.dirty_bytes >= MAX_BYTES) {
		publisher_hurry(fs);
		while (!fs->store.failed && fs->status.dirty_bytes >= MAX_BYTES)
			fiber_wait(&fs->landed, FIBER_FOREVER);
		fs->publish_hurriers--;
	}
	return fs->store.failed ? -EIO : 0;
}

int fs_sync(struct fs *fs)
{
	struct inode **inodes = NULL, *inode;
	const uint64_t lost = fs->status.lost_files;
	size_t count = 0;
	int error = 0;

	TAILQ_FOREACH(inode, &fs->unpublished, unpublished)
		*APPEND(inodes, count) = inode_get(fs, inode->number);
	publisher_hurry(fs);
	for (size_t i = 0; i < count; i++) {
		if (publish_inode(inodes[i]))
			error = -EIO;
		inode_put(inodes[i]);
	}
	fs->publish_hurriers--;
	free(inodes);
	return fs->store.failed || fs->status.lost_files != lost ? -EIO : error;
}
