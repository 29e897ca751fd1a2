// SPDX-License-Identifier: Apache-2.0
/* Follows what peers wait for, have released and have moved, through one watch. */
#include "fs/engine/internal.h"

/* A watch that is this far behind a read is taken to hang. */
#define LAG_MS 1000
#define CHECK_MS 1000

struct wait {
	struct fs_lock lock;
	int64_t revision;
	struct wait *prev, *next;
};

static bool modes_conflict(enum fs_mode a, enum fs_mode b)
{
	return a && b && (a == FS_EXCLUSIVE || b == FS_EXCLUSIVE);
}

static struct wait *news_find_wait(const struct fs *fs, const struct fs_lock *lock)
{
	struct wait *wait;

	DL_FOREACH(fs->news.waits, wait)
		if (wait->lock.inode == lock->inode &&
		    wait->lock.holder.lease == lock->holder.lease &&
		    wait->lock.holder.serial == lock->holder.serial)
			break;
	return wait;
}

static bool wait_is_rival(const struct fs *fs, const struct wait *wait, uint64_t inode,
			  enum fs_mode mode)
{
	return lock_concerns(inode, wait->lock.inode) && modes_conflict(wait->lock.mode, mode) &&
	       wait->lock.holder.lease != fs->lease.id;
}

bool news_has_rival(const struct fs *fs, uint64_t inode, enum fs_mode mode)
{
	const struct wait *wait;

	DL_FOREACH(fs->news.waits, wait)
		if (wait_is_rival(fs, wait, inode, mode))
			return true;
	return false;
}

enum turn news_turn(const struct fs *fs, const struct fs_lock *wait)
{
	const struct wait *own = news_find_wait(fs, wait), *other;

	if (!own)
		return TURN_UNKNOWN;
	DL_FOREACH(fs->news.waits, other)
		if (other->revision < own->revision &&
		    wait_is_rival(fs, other, wait->inode, wait->mode))
			return TURN_LATER;
	return TURN_NOW;
}

static void news_drop_wait(struct fs *fs, struct wait *wait)
{
	DL_DELETE(fs->news.waits, wait);
	free(wait);
}

static void wait_recall(struct fs *fs, const struct wait *wait, uint64_t number)
{
	struct inode *inode = inode_find(fs, number);

	if (inode && inode->releasing)
		release_hurry(inode);
	else if (inode && wait_is_rival(fs, wait, number, inode->lock.mode))
		lock_release(inode);
}

static bool news_take_wait(struct fs *fs, const struct etcd_kv *kv)
{
	struct fs_lock lock;
	struct wait *wait;

	if (!fs_parse_wait(fs->store.prefix, kv, &lock))
		return false;
	wait = news_find_wait(fs, &lock);
	if (wait)
		news_drop_wait(fs, wait);
	if (kv->deleted) {
		locks_take_news(fs, lock.inode, kv->revision);
		return true;
	}
	wait = must_calloc(1, sizeof(*wait));
	*wait = (struct wait){ .lock = lock, .revision = kv->revision };
	DL_APPEND(fs->news.waits, wait);
	wait_recall(fs, wait, lock.inode);
	wait_recall(fs, wait, fs_range_of(lock.inode));
	return true;
}

static bool news_take_notice(struct fs *fs, const struct etcd_kv *kv, bool moved)
{
	struct scan scan = scan_value(kv);
	struct fs_move move;

	while (!scan.failed && !scan_finished(&scan)) {
		if (moved && fs_scan_move(&scan, &move))
			caches_take_move(fs, &move, kv->revision);
		else if (!moved && fs_scan_release(&scan, &move.inode))
			locks_take_news(fs, move.inode, kv->revision);
	}
	return !scan.failed;
}

/* What follows @table in the key, or NULL if that is of another table. */
static const char *key_after(const struct fs *fs, const struct etcd_kv *kv, const char *table)
{
	struct scan scan = scan_key(kv, fs->store.prefix);

	return scan_accept(&scan, table) ? scan.next : NULL;
}

static bool is_peers_move(const struct fs *fs, const struct etcd_kv *kv)
{
	const char *node = key_after(fs, kv, FS_MOVED);

	return node && !kv->deleted && strcmp(node, fs_node(fs)->text) != 0;
}

static void news_take(struct fs *fs, const struct etcd_kv *kv)
{
	const char *lease = key_after(fs, kv, FS_SESSIONS);
	bool readable = true;

	if (key_after(fs, kv, FS_WAITS)) {
		readable = news_take_wait(fs, kv);
	} else if (is_peers_move(fs, kv)) {
		readable = news_take_notice(fs, kv, true);
	} else if (key_after(fs, kv, FS_RELEASED) && !kv->deleted) {
		readable = news_take_notice(fs, kv, false);
	} else if (lease && kv->deleted) {
		fs->news.all_revision = kv->revision;
		lease_lose(fs, strtoll(lease, NULL, 16));
	}
	if (!readable)
		store_damage(kv);
}

static void news_reach(struct fs *fs, int64_t revision)
{
	fs->news.revision = revision;
	fs->store.revision = MAX(fs->store.revision, revision);
	fiber_wake(&fs->news.arrived);
}

static bool news_take_events(struct feed *feed, const struct etcd_kv *events, size_t count)
{
	for (size_t i = 0; i < count; i++)
		news_take(feed->arg, &events[i]);
	news_reach(feed->arg, events[count - 1].revision);
	return true;
}

static bool news_take_list(struct feed *feed, const struct etcd_result *reads, int64_t revision)
{
	struct fs *fs = feed->arg;

	news_fini(fs);
	for (size_t i = 0; i < reads->count; i++) {
		const struct etcd_kv *kv = &reads->kvs[i];

		if (key_after(fs, kv, FS_WAITS)) {
			news_take(fs, kv);
		} else if (is_peers_move(fs, kv) && kv->revision > fs->news.revision) {
			/* It may have replaced others. */
			caches_doubt(fs, revision);
			news_take(fs, kv);
		}
	}
	fs->news.all_revision = revision;
	news_reach(fs, revision);
	return true;
}

/* Reads @txn, and catches up with the keys in @table. */
static int news_catch_up(struct fs *fs, struct etcd_txn *txn, const char *table,
			 struct etcd_reply *reply)
{
	const struct etcd_span span = fs_table(txn->arena, fs->store.prefix, table);
	const struct etcd_result *keys;
	int64_t target = 0;
	uint64_t until_ms;
	int error;

	etcd_if_unchanged_since(txn, span, fs->news.revision);
	etcd_repeat_gets(&txn->otherwise, &txn->then);
	etcd_get(&txn->otherwise, span);
	error = store_read(&fs->store, txn, reply);
	if (error || reply->result.succeeded)
		return error;

	keys = &reply->result.results[txn->then.count];
	for (size_t i = 0; i < keys->count; i++)
		target = MAX(target, keys->kvs[i].revision);
	until_ms = fibers_now_ms(fs->store.fibers) + LAG_MS;
	while (!fs->store.failed && fs->news.revision < target) {
		if (fibers_now_ms(fs->store.fibers) >= until_ms) {
			if (fs->news.feed.current)
				feed_invalidate(&fs->news.feed, target);
			until_ms = fibers_now_ms(fs->store.fibers) + LAG_MS;
		}
		fiber_wait(&fs->news.arrived, until_ms);
	}
	return fs->store.failed ? -EIO : 0;
}

int news_read_page(void *fs, struct etcd_txn *txn, struct etcd_reply *reply)
{
	return news_catch_up(fs, txn, FS_MOVED, reply);
}

int news_read(struct fs *fs, const struct etcd_txn *txn, struct etcd_reply *reply)
{
	return convoy_read(&fs->news.readers, txn, reply);
}

/* A watch can hang without saying so, and a peer would then wait for our locks in vain. */
static void news_check(void *arg)
{
	struct fs *fs = arg;

	while (!store_sleep(&fs->store, CHECK_MS)) {
		struct etcd_txn *txn = etcd_txn_new(arena_new());
		struct etcd_reply reply;

		news_catch_up(fs, txn, FS_NEWS, &reply);
		arena_free(txn->arena);
	}
}

void news_init(struct fs *fs)
{
	struct session *session = fs->store.session;

	fs->news.revision = fs->store.revision;
	fs->news.readers =
		(struct convoy){ .store = &fs->store, .read = news_read_page, .arg = fs };
	fs->news.feed = (struct feed){ .transport = session->transport,
				       .span = fs_table(fs->store.arena, fs->store.prefix, FS_NEWS),
				       .listed = news_take_list,
				       .changed = news_take_events,
				       .arg = fs,
				       .failures = &session->failures,
				       .steady = true };
	fibers_spawn(fs->store.fibers, news_check, fs);
}

void news_fini(struct fs *fs)
{
	while (fs->news.waits)
		news_drop_wait(fs, fs->news.waits);
}
