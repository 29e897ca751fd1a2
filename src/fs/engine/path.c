// SPDX-License-Identifier: Apache-2.0
/*
 * Paths, which the kernel walks through names that it has cached. If one of those has just gone,
 * -ESTALE makes it walk again without them. It does so once, and passes a second -ESTALE on to the
 * program, so a process that is on its second walk is not told again.
 *
 * Many calls end unseen, so the process's next one may be taken for that walk. The names that a
 * second walk finds therefore stay uncached for a while: no later walk can go through them stale.
 */
#include <xxhash.h>

#include "fs/engine/internal.h"

#define RETRY_MS 30000
#define SLOW_WALK_MS 3000
#define MAX_DEPTH 4096
/* The kernel looks a name up twice if it has changed. Further lookups are of later calls. */
#define MAX_HOLDS 2

struct retry {
	uint32_t pid;
	uint64_t until_ms, told_ms;
	int64_t revision; /* of the news early in the second walk, or 0 */
	uint64_t start;	  /* where that began: the root, or a folder that the process has open */
	uint64_t repeat;  /* the hash of a lookup that may come again on the first walk */
	unsigned holds;
};

/* Forgets those that have run out, on the way. */
static struct retry *retry_find(struct fs *fs)
{
	for (size_t i = 0; i < fs->retry_count;) {
		struct retry *retry = &fs->retries[i];

		if (retry->until_ms <= fs_now_ms(fs))
			*retry = fs->retries[--fs->retry_count];
		else if (retry->pid == fs_caller().pid)
			return retry;
		else
			i++;
	}
	return NULL;
}

static void retry_begin(struct fs *fs)
{
	const uint64_t now_ms = fs_now_ms(fs);
	struct retry *retry = retry_find(fs);

	*(retry ? retry : APPEND(fs->retries, fs->retry_count)) = (struct retry){
		.pid = fs_caller().pid, .until_ms = now_ms + RETRY_MS, .told_ms = now_ms
	};
}

static bool retry_is_young(const struct retry *retry, uint64_t now_ms)
{
	return now_ms < MIN(retry->told_ms + SLOW_WALK_MS, retry->until_ms);
}

static bool is_at_or_above(const struct inode *inode, uint64_t below)
{
	const struct inode *step = inode_find(inode->fs, below);

	for (unsigned depth = 0; step && step != inode && depth < MAX_DEPTH; depth++)
		step = inode_find(inode->fs, step->folder);
	return step == inode;
}

/* Whether a second walk can have come to the inode without its stale name. */
static bool retry_excuses(const struct retry *retry, const struct inode *inode)
{
	return inode->named_revision <= retry->revision || inode->rewalked_ms >= retry->told_ms ||
	       (retry_is_young(retry, fs_now_ms(inode->fs)) && is_at_or_above(inode, retry->start));
}

int path_check(const struct inode *inode)
{
	struct fs *fs = inode->fs;
	const uint64_t now_ms = fs_now_ms(fs);
	struct retry *retry = retry_find(fs);

	/* The walk's first read has brought all news from before the system call. */
	if (retry && !retry->revision) {
		retry->revision = fs->news.revision;
		retry->start = inode->number;
	}
	/* Names seen at different times can form a circle. */
	for (unsigned depth = 0; inode && depth < MAX_DEPTH; depth++) {
		const bool is_stale = inode->name_drops || now_ms < inode->stale_until_ms;

		if (is_stale && !(retry && retry_excuses(retry, inode))) {
			retry_begin(fs);
			return -ESTALE;
		}
		if (is_stale)
			retry->until_ms = now_ms + RETRY_MS;
		inode = inode_find(fs, inode->folder);
	}
	return 0;
}

bool path_lets_cache(struct inode *inode, bool cacheable)
{
	struct fs *fs = inode->fs;
	const uint64_t now_ms = fs_now_ms(fs);
	const struct retry *own = retry_find(fs);

	if (own && retry_is_young(own, now_ms))
		inode->rewalked_ms = now_ms;
	for (size_t i = 0; i < fs->retry_count; i++)
		cacheable &= !retry_is_young(&fs->retries[i], now_ms) ||
			     inode->rewalked_ms < fs->retries[i].told_ms;
	if (cacheable)
		inode->rewalked_ms = 0;
	return cacheable;
}

bool path_is_walked_again(struct fs *fs)
{
	return retry_find(fs);
}

bool path_wants_hold(struct fs *fs)
{
	const struct retry *retry = retry_find(fs);

	return retry && retry->holds < MAX_HOLDS;
}

void path_count_hold(struct fs *fs)
{
	struct retry *retry = retry_find(fs);

	if (retry)
		retry->holds++;
}

/* A second walk looks up the very name that it opens, so this call is a later one. */
static void retry_end_if_passed_by(const struct inode *inode)
{
	struct retry *retry = retry_find(inode->fs);

	if (retry && retry->revision && retry_is_young(retry, fs_now_ms(inode->fs)) &&
	    inode->rewalked_ms < retry->told_ms && inode->number != retry->start)
		retry->until_ms = 0;
}

/* The kernel has asked us nothing on the way to an inode whose name it has cached. */
int path_check_cached(const struct inode *inode)
{
	struct etcd_reply reply;
	struct etcd_txn *txn;
	int error;

	if (fs_now_ms(inode->fs) >= inode->entry_until_ms)
		return 0;
	retry_end_if_passed_by(inode);
	txn = etcd_txn_new(arena_new());
	error = news_read(inode->fs, txn, &reply);
	arena_free(txn->arena);
	return error ? error : path_check(inode);
}

int path_end(struct fs *fs, int error)
{
	struct retry *retry = retry_find(fs);

	if (retry)
		retry->until_ms = error == -ESTALE ? fs_now_ms(fs) + RETRY_MS : 0;
	else if (error == -ESTALE)
		retry_begin(fs);
	return error;
}

static uint64_t name_hash(uint64_t folder, const char *name)
{
	return XXH3_64bits_withSeed(name, strlen(name), folder);
}

/* For when other names have taken the place of the guess. */
static bool kernel_has_name(const struct inode *folder, const char *name)
{
	for (const struct inode *inode = folder->fs->inodes; inode; inode = inode->hh.next)
		if (inode->lookups && inode->folder == folder->number && !strcmp(inode->name, name))
			return true;
	return false;
}

/* If the kernel has the name, it takes any error for a miss and at once asks again. */
int path_check_lookup(const struct inode *folder, const char *name, bool known)
{
	const uint64_t hash = name_hash(folder->number, name);
	struct retry *retry = retry_find(folder->fs);
	const bool repeats = retry && retry->repeat == hash;
	int error;

	if (retry)
		retry->repeat = 0;
	if (repeats)
		return -ESTALE;
	error = path_check(folder);
	if (error && (known || kernel_has_name(folder, name)))
		retry_find(folder->fs)->repeat = hash;
	return error;
}

struct fs_entry path_guess(const struct fs *fs, uint64_t folder, const char *name)
{
	const uint64_t hash = name_hash(folder, name);
	const struct guess *guess = &fs->guesses[hash % GUESSES];

	return guess->hash == hash ? guess->entry : (struct fs_entry){ 0 };
}

void path_learn(struct fs *fs, uint64_t folder, const char *name, struct fs_entry entry)
{
	const uint64_t hash = name_hash(folder, name);
	struct guess *guess = &fs->guesses[hash % GUESSES];

	if (entry.inode || guess->hash == hash)
		*guess = (struct guess){ hash, entry };
}

int path_check_name(const char *name)
{
	if (strlen(name) > FS_MAX_NAME_BYTES)
		return -ENAMETOOLONG;
	return *name && !strchr(name, '/') && strcmp(name, ".") != 0 && strcmp(name, "..") != 0
		       ? 0
		       : -EINVAL;
}
