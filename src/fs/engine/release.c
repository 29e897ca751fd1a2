// SPDX-License-Identifier: Apache-2.0
/* Keeps locks after their use, and gives them up: when asked, when idle, when there are too many.
 */
#include "base/probe.h"
#include "fs/engine/internal.h"

/* etcd deletes all of a dead node's lock keys in one step, which the survivors wait for. */
#define MAX_LOCKS 16384
#define MAX_RELEASES 192
/* Most new inodes are not changed again soon, and a peer that lists them would have to recall each.
 */
#define FRESH_MS 500
#define FRESH_STEP_MS 100
/* One system call makes several requests, which should all find the lock. */
#define MIN_HOLD_MS 3
#define PAGES_MS 1000
/* The kernel ignores a drop for an inode that it is still setting up from our reply. */
#define REPLY_MS 100

void lock_granted(struct inode *inode, const struct fs_lock *lock)
{
	struct fs *fs = inode->fs;

	lock_forget(inode);
	inode->lock = *lock;
	inode->written = inode->covered = false;
	inode->peek_until_ms = 0;
	inode->granted_ms = inode->used_ms = fs_now_ms(fs);
	TAILQ_INSERT_TAIL(&fs->cached, inode, cached);
	if (++fs->status.locks > MAX_LOCKS + MAX_RELEASES)
		fiber_wake(&fs->evictor);
	if (fs_is_range(inode->number))
		inode_spawn(inode, range_keep);
	if (lock->holder.lease != fs->lease.id || news_has_rival(fs, inode->number, lock->mode))
		lock_release(inode);
}

void lock_keep_briefly(struct inode *inode)
{
	struct fs *fs = inode->fs;

	if (TAILQ_EMPTY(&fs->fresh))
		fiber_wake(&fs->evictor);
	if (!inode->releasing)
		ENLIST(&fs->fresh, inode, fresh);
}

void lock_touch(struct inode *inode)
{
	struct fs *fs = inode->fs;

	inode->used_ms = fs_now_ms(fs);
	if (LISTED(inode, cached)) {
		TAILQ_REMOVE(&fs->cached, inode, cached);
		TAILQ_INSERT_TAIL(&fs->cached, inode, cached);
	}
	if (LISTED(inode, fresh)) {
		TAILQ_REMOVE(&fs->fresh, inode, fresh);
		TAILQ_INSERT_TAIL(&fs->fresh, inode, fresh);
	}
}

void lock_forget(struct inode *inode)
{
	struct fs *fs = inode->fs;

	fs->status.locks -= inode->lock.mode != FS_UNLOCKED;
	DELIST(&fs->cached, inode, cached);
	DELIST(&fs->fresh, inode, fresh);
	inode->lock.mode = FS_UNLOCKED;
	inode->lock_lost = inode->unshared = false;
}

void lock_delete_key(const struct inode *inode, struct change *change, struct etcd_branch *branch)
{
	if (!inode->lock.mode)
		return;
	etcd_delete(branch,
		    etcd_key(fs_lock_key(change->arena, inode->fs->store.prefix, &inode->lock)));
	if (news_has_rival(inode->fs, inode->number, inode->lock.mode))
		change->released = fs_release_item(change->arena, inode->number);
}

/* The gate is held, and nothing is unpublished. */
static int release_commit(struct inode *inode)
{
	const bool unreferences = inode->referenced && !inode->opens;
	struct change *change;
	struct fs_links links;
	int error;

	if (!inode->lock.mode && !unreferences)
		return 0;
	change = change_new();
	change_about(change, SUBJECT_DATA(inode->number));
	if (unreferences) {
		/* A reaper that saw the reference has left the inode to this node. */
		etcd_get(&change->txn->then,
			 etcd_key(inode_key(inode, change->arena, FS_INODES, FS_LINKS)));
		etcd_delete(&change->txn->then, etcd_key(inode_key(inode, change->arena, FS_OPENS,
								   fs_node(inode->fs)->text)));
	}
	lock_delete_key(inode, change, &change->txn->then);
	change->lazy = !change->released && !inode->awaited;
	inode->awaited = false;
	inode->fs->status.recalls += !change->lazy;
	lock_forget(inode);
	inode->release = change;
	error = store_commit(&inode->fs->store, change);
	inode->release = NULL;
	if (!error && unreferences) {
		inode->referenced = false;
		if (change->reads->count && fs_parse_links(change->reads->kvs, &links) &&
		    !links.count)
			reaper_add(inode->fs, inode->number);
	}
	change_free(change);
	return error;
}

static int release_range(struct inode *range)
{
	const uint64_t now_ms = fs_now_ms(range->fs);
	int error;

	range_drop_attrs(range, 0);
	error = release_commit(range);
	fiber_wake(&range->changed);
	range_drop_attrs(range, now_ms - MIN(now_ms, REPLY_MS));
	return error;
}

static int release_in_gate(struct inode *inode)
{
	int error = LISTED(inode, unpublished) ? publish_all(inode) : 0;
	const bool just_given = inode->attrs_given_ms + REPLY_MS > fs_now_ms(inode->fs);

	if (error)
		return error;
	/* From here on the kernel asks before it reads, and is answered once the pages are gone. */
	caches_drop_attrs(inode);
	if (inode->opens)
		caches_drop_pages(inode);
	error = release_commit(inode);
	if (just_given) {
		inode->attrs_until_ms = UINT64_MAX;
		caches_drop_attrs(inode);
	}
	return error;
}

/* What was stored through a mapping reaches us only now. A page read meanwhile may get more. */
static void release_flush_mappings(struct inode *inode)
{
	const struct fibers *fibers = inode->fs->store.fibers;

	inode->recall_until_ms = fibers_now_ms(fibers) + PAGES_MS;
	do {
		caches_drop_pages(inode);
		caches_await_pages(inode, inode->recall_until_ms);
	} while (inode->reread && fibers_now_ms(fibers) < inode->recall_until_ms &&
		 !inode->fs->store.failed);
	inode->recall_until_ms = 0;
	fiber_wake(&inode->changed);
}

static void release_run(void *arg)
{
	struct inode *inode = arg;
	struct fs *fs = inode->fs;
	int error;

	PROBE(fs_release, inode->number, inode->lock.mode);
	if (fs_now_ms(fs) < inode->granted_ms + MIN_HOLD_MS)
		store_sleep(&fs->store, inode->granted_ms + MIN_HOLD_MS - fs_now_ms(fs));
	if (inode->writers && inode->lock.mode)
		release_flush_mappings(inode);
	for (;;) {
		gate_enter(&inode->gate, true);
		error = fs_is_range(inode->number) ? release_range(inode) : release_in_gate(inode);
		if (error != -EAGAIN)
			break;
		gate_leave(&inode->gate);
		if (publish_inode(inode))
			store_sleep(&fs->store, PAGES_MS);
	}
	inode->releasing = false;
	gate_leave(&inode->gate);
	fs->releases--;
	if (!error && inode->referenced && !inode->opens)
		lock_release(inode);
	fiber_wake(&fs->evictor);
	inode_put(inode);
}

void release_hurry(struct inode *inode)
{
	struct change *change = inode->release;

	if (change && change->state == CHANGE_WAITING)
		change->released = fs_release_item(change->arena, inode->number);
	store_hurry(&inode->fs->store);
}

void lock_release(struct inode *inode)
{
	struct fs *fs = inode->fs;

	if (inode->releasing)
		return;
	inode->releasing = true;
	fs->releases++;
	DELIST(&fs->cached, inode, cached);
	DELIST(&fs->fresh, inode, fresh);
	inode_spawn(inode, release_run);
}

static void evict(struct inode *inode)
{
	struct fs *fs = inode->fs;

	DELIST(&fs->cached, inode, cached);
	DELIST(&fs->fresh, inode, fresh);
	lock_release(inode);
}

void evictor_run(void *arg)
{
	struct fs *fs = arg;

	while (!fs->store.failed) {
		struct inode *oldest = TAILQ_FIRST(&fs->cached), *fresh = TAILQ_FIRST(&fs->fresh);
		const uint64_t now_ms = fibers_now_ms(fs->store.fibers);

		if (fs->releases >= MAX_RELEASES)
			fiber_wait(&fs->evictor, FIBER_FOREVER);
		else if (oldest && (oldest->lock.holder.lease != fs->lease.id ||
				    fs->status.locks > MAX_LOCKS + fs->releases))
			evict(oldest);
		else if (!fresh || now_ms < fresh->used_ms + FRESH_MS)
			fiber_wait(&fs->evictor, fresh ? fresh->used_ms + FRESH_MS + FRESH_STEP_MS
						       : FIBER_FOREVER);
		else if (fresh->opens)
			DELIST(&fs->fresh, fresh, fresh);
		else
			evict(fresh);
	}
}

int references_drop(struct fs *fs)
{
	struct inode **inodes = NULL, *inode;
	size_t count = 0, next = 0;

	for (inode = fs->inodes; inode; inode = inode->hh.next)
		if (inode->referenced)
			*APPEND(inodes, count) = inode_get(fs, inode->number);
	while (next < count || (fs->releases && !fs->store.failed)) {
		if (next < count && (fs->releases < MAX_RELEASES || fs->store.failed)) {
			evict(inodes[next]);
			inode_put(inodes[next++]);
		} else {
			store_hurry(&fs->store);
			fiber_wait(&fs->evictor, FIBER_FOREVER);
		}
	}
	free(inodes);
	return fs->store.failed ? -EIO : 0;
}
