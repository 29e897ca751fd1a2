// SPDX-License-Identifier: Apache-2.0
/* Finding what a name leads to, by reads alone. */
#include "fs/engine/internal.h"

static bool inode_needs_peek(const struct inode *inode)
{
	return !inode_is_current(inode) || inode_is_behind(inode);
}

/* One read, if the guess is right. Sets @entry_revision to that of the name's key. */
static int lookup_once(struct inode *folder, const char *name, struct inode **found,
		       int64_t *revision, int64_t *entry_revision)
{
	struct fs *fs = folder->fs;
	struct fs_entry entry = path_guess(fs, folder->number, name);
	struct inode *guess = entry.inode ? inode_get(fs, entry.inode) : NULL;
	const bool peeks = guess && inode_needs_peek(guess);
	const bool known = guess && guess->lookups;
	struct etcd_txn *txn = etcd_txn_new(arena_new());
	const struct etcd_result *reads;
	struct etcd_reply reply;
	int error;

	etcd_get(&txn->then, etcd_key(inode_key(folder, txn->arena, FS_NAMES, name)));
	if (peeks)
		inode_request_peek(guess, &txn->then);
	error = news_read(fs, txn, &reply);
	if (!error)
		error = path_check_lookup(folder, name, known);
	if (error)
		goto out;
	reads = reply.result.results;
	*revision = reply.revision;
	if (!reads->count) {
		path_learn(fs, folder->number, name, (struct fs_entry){ 0 });
		error = -ENOENT;
		goto out;
	}
	if (!fs_parse_entry(reads->kvs, &entry)) {
		store_damage(reads->kvs);
		error = -EIO;
		goto out;
	}

	*entry_revision = reads->kvs->revision;
	*found = inode_get(fs, entry.inode);
	if (peeks && *found == guess)
		error = inode_take_peek(guess, &reads[1], reply.revision);
	else if (inode_needs_peek(*found))
		error = inode_peek_for_lookup(*found);
	if (error == -ESTALE || (!error && !(*found)->links.count))
		error = -EAGAIN;
	if (error)
		inode_put(*found);
out:
	if (guess)
		inode_put(guess);
	arena_free(txn->arena);
	return error;
}

int lookup_name(struct inode *folder, const char *name, struct inode **found, int64_t *revision)
{
	int64_t entry_revision = 0, before;
	int error;

	/* The inode may lose its name between two reads; but then the name changes. */
	do {
		before = entry_revision;
		error = lookup_once(folder, name, found, revision, &entry_revision);
	} while (error == -EAGAIN && entry_revision != before);
	if (error != -EAGAIN)
		return error;
	log_line(LOG_ERROR, "a name leads to no inode; run fsck.etlmfs folder=%" PRIu64 " name=%s",
		 folder->number, name);
	return -EIO;
}

/* The file must still be there for the rest of a system call that would not be tried again. */
static int lookup_and_hold(struct inode *folder, const char *name, struct inode **found,
			   int64_t *revision)
{
	for (;;) {
		int error = lookup_name(folder, name, found, revision);

		if (error || !S_ISREG((*found)->attr.mode) || !path_wants_hold(folder->fs))
			return error;
		error = file_hold(*found);
		if (error)
			inode_put(*found);
		else
			path_count_hold(folder->fs);
		if (error != -ESTALE)
			return error;
	}
}

int fs_lookup(struct fs *fs, uint64_t folder, const char *name, struct fs_stat *found)
{
	struct inode *parent = inode_get(fs, folder), *inode;
	int error = path_check_name(name);
	int64_t revision;

	if (!error)
		error = lookup_and_hold(parent, name, &inode, &revision);
	if (!error) {
		caches_give_entry(inode, folder, name,
				  S_ISDIR(inode->attr.mode) &&
					  caches_may_keep_names(parent, revision),
				  found);
		inode_put(inode);
	}
	inode_put(parent);
	return error;
}
