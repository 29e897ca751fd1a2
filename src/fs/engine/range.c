// SPDX-License-Identifier: Apache-2.0
/*
 * Attributes for many inodes at once. The shared lock of a range keeps peers from taking the
 * exclusive lock of any inode in it. So an inode that is then read, and has no such lock, is
 * covered: its attributes hold for as long as the range's lock does.
 */
#include "fs/engine/internal.h"

/* Reading a whole range pays if so many of its inodes are wanted at once. */
#define WORTH_A_RANGE 3
/* But those that lie further apart, on average, are read one by one. */
#define SCATTERED 8
#define MAX_RANGES 4096
/* Past so many, reading ahead brings no more than SCATTERED inodes into memory for a wanted one. */
#define FEW_RANGES 256
#define IDLE_MS 10000
/* A listing does not wait longer for a peer. It then leaves those attributes out. */
#define PATIENCE_MS 200
#define MAX_WAITING 512

struct fetch {
	unsigned running, refs;
	struct fiber_queue ended;
};

struct fetch_part {
	struct fetch *fetch;
	struct inode *inode; /* or a range */
	/* Wanted of that range, in order. The fetch waits for such parts, and owns the list. */
	const uint64_t *numbers;
	size_t count;
};

static struct inode *range_of(const struct inode *inode)
{
	return inode_find(inode->fs, fs_range_of(inode->number));
}

bool inode_is_covered(const struct inode *inode)
{
	struct inode *range = inode->covered && !inode->opens ? range_of(inode) : NULL;

	if (!range || !lock_is_trusted(range) || range->releasing)
		return false;
	range->used_ms = fs_now_ms(inode->fs);
	return true;
}

bool inode_is_current(const struct inode *inode)
{
	return lock_is_trusted(inode) || inode_is_covered(inode);
}

void range_release(const struct inode *inode)
{
	struct inode *range = range_of(inode);

	if (range && range->lock.mode) {
		lock_release(range);
		range->awaited = true;
	}
}

void range_note_change(struct fs *fs, uint64_t inode, int64_t revision)
{
	struct inode *range = inode_find(fs, fs_range_of(inode));

	if (range)
		range->changed_revision = MAX(range->changed_revision, revision);
}

void range_note_entry(const struct inode *inode)
{
	struct inode *range = inode->covered ? range_of(inode) : NULL;

	if (range)
		range->entry_until_ms = MAX(range->entry_until_ms, inode->entry_until_ms);
}

void range_drop_attrs(const struct inode *range, uint64_t given_since_ms)
{
	struct fs_job *jobs = must_calloc(FS_RANGE_INODES, sizeof(*jobs));
	const uint64_t first = fs_range_start(range->number);
	struct fs *fs = range->fs;
	size_t count = 0;

	for (uint64_t number = first; number < first + FS_RANGE_INODES; number++) {
		struct inode *inode = inode_find(fs, number);

		if (!inode)
			continue;
		/* One with a lock of its own has them dropped when that goes. */
		if (inode->lookups && inode->attrs_until_ms > fs_now_ms(fs) &&
		    inode->attrs_given_ms >= given_since_ms && !inode->lock.mode) {
			jobs[count] = (struct fs_job){ .kind = FS_JOB_DROP_ATTRS, .inode = number };
			job_start(fs, &jobs[count++]);
		}
		/* That may have been all that kept it in memory. */
		inode->covered = false;
		inode_put(inode_get(fs, number));
	}
	while (count)
		job_await(&jobs[--count]);
	free(jobs);
}

/* How many of the keys from @at on are of one inode, which it sets; 0 if the first is damaged. */
static size_t rows_of_one(const struct fs *fs, const char *table, const struct etcd_result *rows,
			  size_t at, uint64_t *inode)
{
	size_t count = 0;
	uint64_t number;

	while (at + count < rows->count &&
	       !fs_scan_row(fs->store.prefix, table, &rows->kvs[at + count], &number).failed &&
	       (!count || number == *inode)) {
		*inode = number;
		count++;
	}
	return count;
}

static void rows_cover(struct fs *fs, const struct etcd_result *rows, const bool *written,
		       int64_t revision)
{
	uint64_t number;
	size_t count;

	for (size_t at = 0; (count = rows_of_one(fs, FS_INODES, rows, at, &number)); at += count) {
		const struct etcd_result own = { .kvs = &rows->kvs[at], .count = count };
		struct inode *inode = inode_get(fs, number);

		if (!written[number % FS_RANGE_INODES] && inode_is_unused(inode, revision))
			inode->covered = !inode_adopt(inode, &own, revision, true);
		inode_put(inode);
	}
}

/* The reply has the locks, and then any number of reads of inodes. */
static void range_cover(struct fs *fs, const struct etcd_reply *reply)
{
	const struct etcd_result *locks = reply->result.results;
	bool written[FS_RANGE_INODES] = { false };

	for (size_t i = 0; i < locks->count; i++) {
		struct fs_lock lock;

		if (!fs_parse_lock(fs->store.prefix, &locks->kvs[i], &lock))
			return;
		written[lock.inode % FS_RANGE_INODES] |= lock.mode == FS_EXCLUSIVE;
	}
	for (size_t i = 1; i < reply->result.count; i++)
		rows_cover(fs, &reply->result.results[i], written, reply->revision);
}

/*
 * Close neighbours are likely to be listed next, so a new lock reads ahead for those. So does one
 * under which many have been read one by one.
 */
static void range_ask(const struct fetch_part *part, bool is_new, struct etcd_branch *branch)
{
	struct inode *range = part->inode;
	const struct fs *fs = range->fs;
	const char *prefix = fs->store.prefix;
	uint64_t first = part->numbers[0], last = part->numbers[part->count - 1];
	bool scattered = last - first >= part->count * SCATTERED;
	const bool has_room =
		fs->range_count <= FEW_RANGES || part->count * SCATTERED >= FS_RANGE_INODES;

	_Static_assert(FS_RANGE_INODES / SCATTERED < ETCD_MAX_OPS, "one read for each must fit");
	if (scattered)
		range->read_singly += part->count;
	if ((is_new && !scattered && has_room) ||
	    range->read_singly * SCATTERED >= FS_RANGE_INODES) {
		first = fs_range_start(range->number);
		last = first + FS_RANGE_INODES - 1;
		scattered = false;
		range->read_singly = 0;
	}
	etcd_get(branch, fs_many_rows(branch->arena, prefix, FS_LOCKS, first, last));
	if (!scattered)
		etcd_get(branch, fs_many_rows(branch->arena, prefix, FS_INODES, first, last));
	for (size_t i = 0; scattered && i < part->count; i++)
		etcd_get(branch, fs_rows(branch->arena, prefix, FS_INODES, part->numbers[i]));
}

static void range_read(const struct fetch_part *part, bool is_new)
{
	struct etcd_txn *txn = etcd_txn_new(arena_new());
	struct inode *range = part->inode;
	struct etcd_reply reply;

	range_ask(part, is_new, &txn->then);
	/* A link count that has changed since the read has left no mark on an absent inode. */
	if (!store_read(&range->fs->store, txn, &reply) && lock_is_trusted(range) &&
	    range->changed_revision <= reply.revision)
		range_cover(range->fs, &reply);
	arena_free(txn->arena);
}

/* Waits for another listing's read, but never for a release. */
static bool range_enter(struct inode *range)
{
	while (!range->releasing && !range->fs->store.failed) {
		if (gate_try(&range->gate))
			return true;
		fiber_wait(&range->changed, FIBER_FOREVER);
	}
	return false;
}

static void range_fetch(const struct fetch_part *part)
{
	struct inode *range = part->inode;
	bool is_new;

	if (!range_enter(range))
		return;
	is_new = !range->lock.mode && range->fs->range_count < MAX_RANGES && !lock_try(range);
	if (lock_is_trusted(range))
		range_read(part, is_new);
	gate_leave(&range->gate);
	fiber_wake(&range->changed);
}

/* Nobody else would give up a range that no peer wants, nor the inodes that it keeps in memory. */
void range_keep(void *arg)
{
	struct inode *range = arg;
	struct fs *fs = range->fs;
	const uint64_t serial = range->lock.holder.serial;

	fs->range_count++;
	while (!fs->store.failed && range->lock.mode && range->lock.holder.serial == serial) {
		const uint64_t now_ms = fibers_now_ms(fs->store.fibers);
		uint64_t until_ms = range->used_ms + IDLE_MS;

		if (fs->range_count <= MAX_RANGES / 2)
			until_ms = MAX(until_ms, MIN(range->entry_until_ms, now_ms + IDLE_MS));
		if (now_ms >= until_ms) {
			lock_release(range);
			break;
		}
		fiber_wait(&range->changed, until_ms);
	}
	fs->range_count--;
	inode_put(range);
}

static void fetch_put(struct fetch *fetch)
{
	if (!--fetch->refs)
		free(fetch);
}

static void fetch_part_run(void *arg)
{
	struct fetch_part *part = arg;

	if (fs_is_range(part->inode->number))
		range_fetch(part);
	else if (!inode_enter(part->inode, FS_SHARED, 0))
		inode_leave(part->inode);
	inode_put(part->inode);
	if (!--part->fetch->running)
		fiber_wake(&part->fetch->ended);
	fetch_put(part->fetch);
	free(part);
}

/* The parts that start together share a commit. */
static void fetch_start(struct fs *fs, struct fetch *fetch, uint64_t number,
			const uint64_t *numbers, size_t count)
{
	struct fetch_part *part = must_calloc(1, sizeof(*part));

	*part = (struct fetch_part){ fetch, inode_get(fs, number), numbers, count };
	fetch->running++;
	fetch->refs++;
	fibers_spawn(fs->store.fibers, fetch_part_run, part);
}

static void fetch_await(struct fs *fs, struct fetch *fetch, uint64_t until_ms)
{
	while (fetch->running && fibers_now_ms(fs->store.fibers) < until_ms)
		fiber_wait(&fetch->ended, until_ms);
}

/* Leaves those whose attributes are not current, nor being fetched. */
static size_t numbers_sift(const struct fs *fs, uint64_t *numbers, size_t count)
{
	size_t kept = 0;

	for (size_t i = 0; i < count; i++) {
		const struct inode *inode = inode_find(fs, numbers[i]);

		if (!inode || (!inode_is_current(inode) && !inode->gate.holders))
			numbers[kept++] = numbers[i];
	}
	return kept;
}

static int numbers_compare(const void *a, const void *b)
{
	const uint64_t *first = a, *second = b;

	return ORDER(*first, *second);
}

void attrs_fetch(struct fs *fs, uint64_t *numbers, size_t count)
{
	struct fetch *fetch = must_calloc(1, sizeof(*fetch));

	fetch->refs = 1;
	count = numbers_sift(fs, numbers, count);
	qsort(numbers, count, sizeof(*numbers), numbers_compare);
	for (size_t first = 0, end = 0; first < count; first = end) {
		const uint64_t number = fs_range_of(numbers[first]);
		const struct inode *range = inode_find(fs, number);

		while (end < count && fs_range_of(numbers[end]) == number)
			end++;
		if (end - first >= WORTH_A_RANGE || (range && range->lock.mode))
			fetch_start(fs, fetch, number, &numbers[first], end - first);
	}
	fetch_await(fs, fetch, FIBER_FOREVER);

	count = numbers_sift(fs, numbers, count);
	for (size_t i = 0; i < count && fs->status.waiting + i < MAX_WAITING; i++)
		fetch_start(fs, fetch, numbers[i], NULL, 0);
	fetch_await(fs, fetch, fibers_now_ms(fs->store.fibers) + PATIENCE_MS);
	fetch_put(fetch);
}
