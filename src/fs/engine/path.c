// SPDX-License-Identifier: Apache-2.0
/*
 * Paths, which the kernel walks through names that it has cached. If one of those has just gone,
 * -ESTALE makes it walk again without them. It does so once, and passes a second -ESTALE on to the
 * program, so a process that is on its second walk is not told again.
 */
#include <xxhash.h>

#include "fs/engine/internal.h"

#define RETRY_MS 30000
/* A move that comes this long after the report belongs to a later system call. */
#define WALK_MS 100
#define SLOW_WALK_MS 3000
#define MAX_DEPTH 4096
/* The kernel looks a name up twice if it has changed. Further lookups are of later calls. */
#define MAX_HOLDS 2

struct retry {
	uint32_t pid;
	uint64_t until_ms, told_ms;
	int64_t revision; /* of the news early in the second walk, or 0 */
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

/* False if the caller is on its second walk already. @revision is that of the move. */
static bool retry_begin(struct fs *fs, int64_t revision)
{
	const uint64_t now_ms = fs_now_ms(fs);
	struct retry *retry = retry_find(fs);

	/* Missed news marks every name at any moment, even in the midst of a slow second walk. */
	if (retry && (revision <= retry->revision || now_ms < retry->told_ms + WALK_MS ||
		      (revision == fs->doubt_revision && now_ms < retry->told_ms + SLOW_WALK_MS))) {
		retry->until_ms = now_ms + RETRY_MS;
		return false;
	}
	*(retry ? retry : APPEND(fs->retries, fs->retry_count)) = (struct retry){
		.pid = fs_caller().pid, .until_ms = now_ms + RETRY_MS, .told_ms = now_ms
	};
	return true;
}

int path_check(const struct inode *inode)
{
	struct fs *fs = inode->fs;
	const uint64_t now_ms = fs_now_ms(fs);
	struct retry *retry = retry_find(fs);
	int64_t moved = 0;

	/* The walk's first read has brought all news from before the system call. */
	if (retry && !retry->revision)
		retry->revision = fs->news.revision;
	/* Names seen at different times can form a circle. */
	for (unsigned depth = 0; inode && depth < MAX_DEPTH; depth++) {
		if (inode->name_drops || now_ms < inode->stale_until_ms)
			moved = MAX(moved, inode->named_revision);
		inode = inode_find(fs, inode->folder);
	}
	return moved && retry_begin(fs, moved) ? -ESTALE : 0;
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

/* The kernel has asked us nothing on the way to an inode whose name it has cached. */
int path_check_cached(const struct inode *inode)
{
	struct etcd_reply reply;
	struct etcd_txn *txn;
	int error;

	if (fs_now_ms(inode->fs) >= inode->entry_until_ms)
		return 0;
	txn = etcd_txn_new(arena_new());
	error = news_read(inode->fs, txn, &reply);
	arena_free(txn->arena);
	return error ? error : path_check(inode);
}

int path_end(struct fs *fs, int error)
{
	struct retry *retry = retry_find(fs);

	if (error == -ESTALE)
		retry_begin(fs, 0);
	else if (retry)
		retry->until_ms = 0;
	return error;
}

static uint64_t name_hash(uint64_t folder, const char *name)
{
	return XXH3_64bits_withSeed(name, strlen(name), folder);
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
	if (error && known)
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
