// SPDX-License-Identifier: Apache-2.0
/* Deletes inodes that have no name, once no living node has them open. */
#include "etcd/schema.h"
#include "fs/engine/internal.h"

/* A peer that found the name just before it went can still open the file. */
#define GRACE_MS 500
#define STEP_MS 100
#define MAX_RUNNING 96
#define MAX_QUEUED 8192
#define SWEEP_MS 10000

struct orphan {
	uint64_t inode, due_ms;
	struct orphan *prev, *next;
};

void reaper_add(struct fs *fs, uint64_t inode)
{
	struct orphan *orphan = must_calloc(1, sizeof(*orphan));

	*orphan = (struct orphan){ .inode = inode, .due_ms = fs_now_ms(fs) + GRACE_MS };
	DL_APPEND(fs->reaper.queue, orphan);
	if (!fs->reaper.queued++)
		fiber_wake(&fs->reaper.changed);
}

static uint64_t reaper_take(struct reaper *reaper)
{
	struct orphan *orphan = reaper->queue;
	const uint64_t inode = orphan->inode;

	DL_DELETE(reaper->queue, orphan);
	reaper->queued--;
	free(orphan);
	return inode;
}

void reaper_fini(struct reaper *reaper)
{
	while (reaper->queue)
		reaper_take(reaper);
}

/* 1 if the reference is a peer's, of the generation that that peer still has. */
static int reference_is_live(struct fs *fs, struct arena *arena, const struct etcd_kv *kv)
{
	char name[FS_MAX_NAME_BYTES + 1];
	uint64_t inode, generation, current;
	struct etcd_result found;
	struct identity peer;
	const char *key;
	int error;

	if (!fs_parse_row_key(fs->store.prefix, FS_OPENS, kv, &inode, name) ||
	    !schema_name_valid(name) || !fs_parse_number(kv, &generation))
		return store_damage(kv);
	memcpy(peer.node.text, name, sizeof(peer.node.text));
	if (node_is(&peer.node, fs_node(fs)))
		return 0;
	key = schema_node_key(arena, fs->store.session->options->cluster, "gen", &peer.node);
	error = store_get(&fs->store, arena, etcd_key(key), 0, &found);
	if (error || !found.count)
		return error;
	if (!schema_parse_node_generation(found.kvs, &current, &peer))
		return store_damage(found.kvs);
	return current == generation;
}

/* 1, 0 or an error. */
static int inode_is_open_elsewhere(const struct inode *inode)
{
	struct etcd_txn *txn = etcd_txn_new(arena_new());
	const struct etcd_result *rows;
	struct etcd_reply reply;
	int result;

	etcd_get(&txn->then, inode_rows(inode, txn->arena, FS_OPENS));
	result = convoy_read(&inode->fs->peekers, txn, &reply);
	rows = reply.result.results;
	for (size_t i = 0; !result && i < rows->count; i++)
		result = reference_is_live(inode->fs, txn->arena, &rows->kvs[i]);
	arena_free(txn->arena);
	return result;
}

/* A reference is only taken under a lock, so none can appear while this holds the exclusive one. */
static int inode_reap(struct inode *inode, void *arg)
{
	int result = 0;

	(void)arg;
	if (inode->links.count && !inode->absent)
		result = inode_peek(inode);
	if (result && result != -ESTALE)
		return result;
	if (inode->links.count || inode->absent || inode->opens)
		return 1;
	result = inode->unshared ? 0 : inode_is_open_elsewhere(inode);
	return result || inode->opens ? result : trim_away(inode);
}

static void reap_run(void *arg)
{
	struct inode *inode = arg;
	struct reaper *reaper = &inode->fs->reaper;

	if (!inode->opens && !inode->absent && inode_modify(inode, ENTER_REAP, inode_reap, NULL) &&
	    !inode->opens && inode->lock.mode)
		lock_release(inode);
	reaper->running--;
	fiber_wake(&reaper->changed);
	inode_put(inode);
}

void reaper_run(void *arg)
{
	struct fs *fs = arg;
	struct reaper *reaper = &fs->reaper;

	while (!fs->store.failed) {
		const struct orphan *first = reaper->queue;

		if (!first || reaper->running == MAX_RUNNING) {
			fiber_wait(&reaper->changed, FIBER_FOREVER);
		} else if (!reaper->hurriers && fibers_now_ms(fs->store.fibers) < first->due_ms) {
			fiber_wait(&reaper->changed, first->due_ms + STEP_MS);
		} else {
			struct inode *inode = inode_get(fs, reaper_take(reaper));

			reaper->running++;
			inode_spawn(inode, reap_run);
			inode_put(inode);
		}
	}
}

int reaper_throttle(struct fs *fs)
{
	while (!fs->store.failed && fs->reaper.queued >= MAX_QUEUED)
		fiber_wait(&fs->reaper.changed, FIBER_FOREVER);
	return fs->store.failed ? -EIO : 0;
}

int reaper_drain(struct fs *fs)
{
	struct reaper *reaper = &fs->reaper;

	reaper->hurriers++;
	store_hurry(&fs->store);
	fiber_wake(&reaper->changed);
	while (!fs->store.failed && (reaper->queued || reaper->running))
		fiber_wait(&reaper->changed, FIBER_FOREVER);
	reaper->hurriers--;
	return fs->store.failed ? -EIO : 0;
}

/* While a peer has it open, a try would only take the lock from that peer. */
static void sweep_orphan(struct fs *fs, const struct etcd_kv *kv, bool pressed)
{
	char name[FS_MAX_NAME_BYTES + 1];
	struct inode *inode;
	uint64_t number;

	if (!fs_parse_row_key(fs->store.prefix, FS_ORPHANS, kv, &number, name)) {
		store_damage(kv);
		return;
	}
	inode = inode_get(fs, number);
	/* Peers would take a reference that is only cached for an open file, as this node would. */
	if (!inode->opens && inode->referenced)
		lock_release(inode);
	if (!inode->opens && (pressed || !inode_is_open_elsewhere(inode)) && !reaper_throttle(fs))
		reaper_add(fs, number);
	inode_put(inode);
}

/* Queues the orphans made up to revision @before. Returns that of its last read. */
static int64_t sweep(struct fs *fs, int64_t before)
{
	struct arena *arena = arena_new();
	struct pager pager = { .span = fs_table(arena, fs->store.prefix, FS_ORPHANS) };
	int64_t swept = before;

	while (pager_next(&fs->store, &pager) > 0) {
		swept = pager.revision;
		for (size_t i = 0; i < pager.count; i++)
			if (pager.kvs[i].revision <= before)
				sweep_orphan(fs, &pager.kvs[i], before == INT64_MAX);
	}
	pager_fini(&pager);
	arena_free(arena);
	return swept;
}

int reaper_drain_all(struct fs *fs)
{
	sweep(fs, INT64_MAX);
	return reaper_drain(fs);
}

/* For the orphans of nodes that have died. Those newer than the last sweep are their makers'. */
void sweeper_run(void *arg)
{
	struct fs *fs = arg;
	int64_t swept = fs->store.revision;

	do
		swept = sweep(fs, swept);
	while (!store_sleep(&fs->store, store_jitter(&fs->store, SWEEP_MS)));
}
