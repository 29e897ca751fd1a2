// SPDX-License-Identifier: Apache-2.0
/*
 * Taking an inode's lock. One comparison of the conflicting keys makes it safe. Waits, and the news
 * of them, only make it fair and prompt.
 */
#include "base/probe.h"
#include "fs/engine/internal.h"

/* Without news, a waiter tries again after this, doubled each time. */
#define POLL_FIRST_MS 100
#define POLL_LAST_MS 800
#define INSIST_MS 20
/* The end of a wait that is ahead can be missed. */
#define TURN_MS 5000
#define DEADLINE_MS 300000

struct lock_request {
	struct inode *inode;
	struct fs_lock lock;
	unsigned flags;
	bool may_queue, queued, reads_extents;
	bool insists; /* it passes the waiters, and keeps the shared lock if it is refused */
	int64_t tried_revision, news_revision;
	uint64_t tried_ms;
	struct change *change;
	struct lock_request *prev, *next;
};

/* Where an attempt's reads are. */
enum { GRANT_ROWS, GRANT_EXTENTS_OR_OPENS };
enum { REFUSAL_SESSION };

bool lock_is_trusted(const struct inode *inode)
{
	const struct fs *fs = inode->fs;

	return inode->lock.mode && !inode->lock_lost && !inode->flight_error &&
	       inode->lock.holder.lease == fs->lease.id &&
	       fs_now_ms(fs) < fs->lease.trusted_until_ms && !fs->store.failed;
}

struct fs_lock lock_prepare(const struct inode *inode, enum fs_mode mode)
{
	struct fs *fs = inode->fs;
	const struct timespec now = fs_wall_clock(fs);

	return (struct fs_lock){
		.inode = inode->number,
		.holder = { fs->lease.id, ++fs->holder_serial },
		.mode = mode,
		.node = *fs_node(fs),
		.pid = fs_caller().pid,
		.since_ms = (uint64_t)now.tv_sec * 1000 + now.tv_nsec / 1000000,
	};
}

static void reference_put_key(const struct inode *inode, struct change *change)
{
	etcd_put(&change->txn->then,
		 inode_key(inode, change->arena, FS_OPENS, fs_node(inode->fs)->text),
		 fs_number_value(change->arena, inode->fs->store.session->guard.generation));
}

void lock_put_keys(struct inode *inode, struct change *change, const struct fs_lock *lock,
		   unsigned flags)
{
	const char *prefix = inode->fs->store.prefix;
	struct arena *arena = change->arena;

	change_about(change, SUBJECT_DATA(inode->number));
	etcd_if_exists(change->txn, fs_session_key(arena, prefix, lock->holder.lease));
	etcd_put(&change->txn->then, fs_lock_key(arena, prefix, lock), fs_lock_value(arena, lock))
		->lease = lock->holder.lease;
	if (flags & ENTER_OPEN && !inode->referenced)
		reference_put_key(inode, change);
}

/* The key that this node has, from a lower mode or a doubtful lock, is in nobody's way. */
static void request_compare_holders(const struct lock_request *request, struct etcd_txn *txn)
{
	const struct inode *inode = request->inode;
	const char *prefix = inode->fs->store.prefix;
	struct arena *arena = txn->arena;
	const bool exclusive = request->lock.mode == FS_EXCLUSIVE;
	struct etcd_span span =
		exclusive ? inode_rows(inode, arena, FS_LOCKS)
			  : fs_locks_in_mode(arena, prefix, inode->number, FS_EXCLUSIVE);

	if (inode->lock.mode && (exclusive || inode->lock.mode == FS_EXCLUSIVE)) {
		const char *own = fs_lock_key(arena, prefix, &inode->lock);

		etcd_if_empty(txn, (struct etcd_span){ span.key, own });
		span = etcd_span_after(arena, span, own);
	}
	etcd_if_empty(txn, span);
}

/* This node's own lock of the range is in its peers' way only. */
static void request_compare_range(const struct lock_request *request, struct etcd_txn *txn)
{
	const char *prefix = request->inode->fs->store.prefix;
	const uint64_t range = fs_range_of(request->lock.inode);
	const struct etcd_span all = fs_rows(txn->arena, prefix, FS_LOCKS, range);
	const struct etcd_span own =
		fs_shares_of(txn->arena, prefix, range, request->lock.holder.lease);

	etcd_if_empty(txn, (struct etcd_span){ all.key, own.key });
	etcd_if_empty(txn, (struct etcd_span){ own.end, all.end });
}

static struct etcd_span request_waits(const struct lock_request *request, struct arena *arena)
{
	const uint64_t number = request->lock.inode;
	const uint64_t first = fs_is_range(number) ? fs_range_start(number) : number;

	return fs_many_rows(arena, request->inode->fs->store.prefix, FS_WAITS, first,
			    fs_is_range(number) ? first + FS_RANGE_INODES - 1 : number);
}

static void request_queue(const struct lock_request *request, struct etcd_branch *branch)
{
	const char *prefix = request->inode->fs->store.prefix;
	const struct fs_lock *lock = &request->lock;
	struct arena *arena = branch->arena;
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_if_exists(txn, fs_session_key(arena, prefix, lock->holder.lease));
	etcd_put(&txn->then, fs_wait_key(arena, prefix, lock), fs_lock_value(arena, lock))->lease =
		lock->holder.lease;
	etcd_nest(branch, txn);
}

static void request_submit(struct lock_request *request)
{
	struct inode *inode = request->inode;
	struct store *store = &inode->fs->store;
	struct change *change = request->change = change_new();
	struct etcd_txn *txn = change->txn;
	struct arena *arena = change->arena;

	etcd_get(&txn->then, inode_rows(inode, arena, FS_INODES));
	if (request->reads_extents)
		etcd_get(&txn->then, segments_span(inode, arena, 0, 1));
	else if (request->flags & ENTER_REAP)
		etcd_get(&txn->then, inode_rows(inode, arena, FS_OPENS));
	etcd_get(&txn->otherwise,
		 etcd_key(fs_session_key(arena, store->prefix, request->lock.holder.lease)));

	request_compare_holders(request, txn);
	if (request->lock.mode == FS_EXCLUSIVE)
		request_compare_range(request, txn);
	lock_put_keys(inode, change, &request->lock, request->flags);
	lock_delete_key(inode, change, &txn->then);
	if (!request->insists)
		lock_delete_key(inode, change, &txn->otherwise);
	if (request->queued) {
		etcd_delete(&txn->then,
			    etcd_key(fs_wait_key(arena, store->prefix, &request->lock)));
	} else if (!request->insists) {
		etcd_if_empty(txn, request_waits(request, arena));
		if (request->may_queue)
			request_queue(request, &txn->otherwise);
	}
	/* Otherwise a grant that has lapsed since would hide that it put the reference. */
	if (!(request->flags & ENTER_OPEN))
		change->witness = fs_lock_key(arena, store->prefix, &request->lock);
	change->lazy =
		request->flags & ENTER_REAP && !request->queued && !inode->fs->reaper.hurriers;
	request->tried_revision = store->revision;
	request->tried_ms = fibers_now_ms(store->fibers);
	inode->fs->status.lock_requests++;
	store_submit(store, change);
}

static int request_take_grant(const struct lock_request *request)
{
	const struct change *change = request->change;
	struct inode *inode = request->inode;
	int error;

	inode->referenced |= request->flags & ENTER_OPEN;
	lock_granted(inode, &request->lock);
	inode->unshared = request->flags & ENTER_REAP && !request->reads_extents &&
			  request->lock.mode == FS_EXCLUSIVE &&
			  !change->reads[GRANT_EXTENTS_OR_OPENS].count;
	error = inode_adopt(inode, &change->reads[GRANT_ROWS], change->revision, true);
	if (!error && request->reads_extents)
		error = segments_adopt(inode, &change->reads[GRANT_EXTENTS_OR_OPENS], 0, 1);
	if (!error && S_ISDIR(inode->attr.mode) && request->lock.mode == FS_EXCLUSIVE)
		lock_keep_briefly(inode);
	if (error == -ESTALE)
		return 0;
	if (error) {
		inode->lock_lost = true;
		lock_release(inode);
	}
	return error;
}

/* -EBUSY if it was refused. */
static int request_await(struct lock_request *request)
{
	struct inode *inode = request->inode;
	struct change *change = request->change;
	int error = store_await(&inode->fs->store, change);

	if (!error && change->succeeded) {
		error = request_take_grant(request);
	} else if (!error && request->insists) {
		error = -EBUSY;
	} else if (!error) {
		if (inode->lock.mode && inode->opens)
			caches_drop_pages(inode);
		lock_forget(inode);
		/* A holder may need the exclusive lock, for a mapped page, before it can let go. */
		if (request->lock.mode == FS_EXCLUSIVE)
			range_release(inode);
		if (!change->reads[REFUSAL_SESSION].count)
			lease_lose(inode->fs, request->lock.holder.lease);
		/* Its own wait is news of nothing. */
		request->tried_revision = MAX(request->tried_revision, change->revision - 1);
		request->queued = request->may_queue;
		error = -EBUSY;
	}
	change_free(change);
	return error;
}

void locks_take_news(struct fs *fs, uint64_t inode, int64_t revision)
{
	struct lock_request *request;

	DL_FOREACH(fs->requests, request)
		if (lock_concerns(inode, request->lock.inode))
			request->news_revision = revision;
}

/* -EAGAIN if the session has ended, and the wait with it. */
static int request_await_turn(const struct lock_request *request, uint64_t pause_ms)
{
	struct fs *fs = request->inode->fs;
	uint64_t until_ms = fibers_now_ms(fs->store.fibers) + store_jitter(&fs->store, pause_ms);

	while (!fs->store.failed && request->lock.holder.lease == fs->lease.id) {
		const enum turn turn = news_turn(fs, &request->lock);

		if (turn == TURN_NOW &&
		    MAX(request->news_revision, fs->news.all_revision) > request->tried_revision)
			return 0;
		if (fibers_now_ms(fs->store.fibers) >= until_ms)
			return turn == TURN_LATER && until_ms < request->tried_ms + TURN_MS ? -EBUSY
											    : 0;
		fiber_wait(&fs->news.arrived, until_ms);
	}
	return fs->store.failed ? -EIO : -EAGAIN;
}

static int request_withdraw(const struct lock_request *request)
{
	struct store *store = &request->inode->fs->store;
	struct change *change = change_new();

	log_line(LOG_ERROR, "gave up waiting for a lock; see etlm why inode=%" PRIu64 " path=%s",
		 request->lock.inode, inode_path(request->inode, change->arena));
	change_about(change, SUBJECT_DATA(request->lock.inode));
	etcd_delete(&change->txn->then,
		    etcd_key(fs_wait_key(change->arena, store->prefix, &request->lock)));
	store_commit(store, change);
	change_free(change);
	return -EIO;
}

static int lock_acquire(struct inode *inode, enum fs_mode mode, unsigned flags)
{
	struct fs *fs = inode->fs;
	const uint64_t deadline_ms = fs_now_ms(fs) + DEADLINE_MS;
	struct lock_request request = {
		.inode = inode,
		.lock = lock_prepare(inode, mode),
		.flags = flags,
		.may_queue = true,
		.reads_extents = flags & ENTER_OPEN || inode->opens,
	};
	uint64_t pause_ms = POLL_FIRST_MS;
	int error;

	PROBE(fs_lock_asked, inode->number, mode);
	DL_APPEND(fs->requests, &request);
	fs->status.waiting++;
	request_submit(&request);
	for (error = request_await(&request); error == -EBUSY;) {
		if (fs_now_ms(fs) >= deadline_ms) {
			error = request_withdraw(&request);
			break;
		}
		error = request_await_turn(&request, pause_ms);
		pause_ms = MIN(pause_ms * 2, POLL_LAST_MS);
		if (!error) {
			request_submit(&request);
			error = request_await(&request);
		}
	}
	fs->status.waiting--;
	DL_DELETE(fs->requests, &request);
	PROBE(fs_lock_answered, inode->number, error);
	return error;
}

/* The kernel is writing back a mapped page for a recall. */
static bool lock_is_flushing_mapping(const struct inode *inode)
{
	return lock_is_trusted(inode) && inode->write_backs &&
	       fs_now_ms(inode->fs) < inode->recall_until_ms;
}

/*
 * That page is whole and old, so it must land before the waiter's write. The other sharers are
 * being recalled too.
 */
static int lock_insist(struct inode *inode)
{
	struct store *store = &inode->fs->store;
	struct lock_request request = { .inode = inode,
					.lock = lock_prepare(inode, FS_EXCLUSIVE),
					.insists = true };
	int error;

	request_submit(&request);
	error = request_await(&request);
	return error == -EBUSY ? store_sleep(store, store_jitter(store, INSIST_MS)) : error;
}

int lock_try(struct inode *inode)
{
	struct lock_request request = { .inode = inode };
	int error = lease_await(inode->fs);

	if (error)
		return error;
	request.lock = lock_prepare(inode, FS_SHARED);
	request_submit(&request);
	return request_await(&request);
}

/* Under a lock, so that it cannot slip in while a reaper looks at the references. */
static int reference_take(struct inode *inode)
{
	struct change *change = inode_change(inode);
	int error;

	reference_put_key(inode, change);
	error = store_commit(&inode->fs->store, change);
	inode->referenced = change->succeeded;
	inode->lock_lost = !change->succeeded;
	change_free(change);
	return error;
}

static bool inode_is_ready(const struct inode *inode, enum fs_mode mode, unsigned flags)
{
	if (!lock_is_trusted(inode) || inode->lock.mode < mode)
		return false;
	return inode->gone || ((inode->referenced || !(flags & ENTER_OPEN)) &&
			       (mode == FS_SHARED || inode->attr.state != FS_TRIMMING));
}

/* Does the next thing that the inode lacks. The session is trusted. */
static int inode_prepare(struct inode *inode, enum fs_mode mode, unsigned flags)
{
	if (inode->flying) {
		publish_await_flight(inode);
	} else if (inode->flight_error) {
		windows_turn_back(inode);
		if (inode->flight_error == -EIO)
			publish_discard(inode, "the device has failed to write it");
		inode->flight_error = 0;
	} else if (lock_is_trusted(inode) && inode->lock.mode >= mode) {
		return flags & ENTER_OPEN && !inode->referenced ? reference_take(inode)
								: trim_finish(inode);
	} else if (lock_is_flushing_mapping(inode)) {
		return lock_insist(inode);
	} else if (inode->lock.mode && inode->attrs_until_ms) {
		/* If the request is refused, the lock that this node has goes. */
		caches_drop_attrs(inode);
	} else {
		/* The kernel asks for attributes before each write; that must not cost a round. */
		const bool writes = inode->dirty || (inode->written && inode->writers);

		return lock_acquire(inode, writes ? FS_EXCLUSIVE : mode, flags);
	}
	return 0;
}

int inode_enter(struct inode *inode, enum fs_mode mode, unsigned flags)
{
	int error = 0;

	if (inode->releasing)
		store_hurry(&inode->fs->store);
	if (mode == FS_SHARED) {
		gate_enter(&inode->gate, false);
		if (inode_is_ready(inode, mode, flags) && !inode->gone) {
			lock_touch(inode);
			return 0;
		}
		gate_leave(&inode->gate);
	}
	gate_enter(&inode->gate, true);
	while (!error || error == -EAGAIN) {
		error = lease_await(inode->fs);
		if (error || inode_is_ready(inode, mode, flags))
			break;
		error = inode_prepare(inode, mode, flags);
	}
	if (!error && inode->gone && !(flags & ENTER_REAP)) {
		lock_release(inode);
		error = -ESTALE;
	}
	if (error) {
		gate_leave(&inode->gate);
		return error;
	}
	lock_touch(inode);
	if (mode == FS_SHARED)
		gate_share(&inode->gate);
	return 0;
}

void inode_leave(struct inode *inode)
{
	gate_leave(&inode->gate);
}

void fs_visit_contested(const struct fs *fs, fs_contest_fn *visit, void *arg)
{
	for (const struct lock_request *request = fs->requests; request; request = request->next)
		visit(arg, &request->lock, FS_AWAITED);
	for (const struct inode *inode = fs->inodes; inode && fs->releases; inode = inode->hh.next)
		if (inode->releasing && inode->lock.mode && !fs_is_range(inode->number))
			visit(arg, &inode->lock,
			      inode->dirty || inode->flying ? FS_PUBLISHING : FS_RELEASING);
}
