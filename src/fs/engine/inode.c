// SPDX-License-Identifier: Apache-2.0
/* Inodes in memory, and their keys in etcd. */
#include "fs/engine/internal.h"

#define PATH_DEPTH 64
#define STAMP_MS 1000
#define PEEK_MS 20

struct inode *inode_find(const struct fs *fs, uint64_t number)
{
	struct inode *inode;

	HASH_FIND(hh, fs->inodes, &number, sizeof(number), inode);
	return inode;
}

struct inode *inode_get(struct fs *fs, uint64_t number)
{
	struct inode *inode = inode_find(fs, number);

	if (!inode) {
		inode = must_calloc(1, sizeof(*inode));
		inode->fs = fs;
		inode->number = number;
		inode->links.count = 1;
		TAILQ_INIT(&inode->dirty_segments);
		HASH_ADD(hh, fs->inodes, number, sizeof(number), inode);
	}
	inode->refs++;
	return inode;
}

void inode_free(struct inode *inode)
{
	windows_turn_back(inode);
	publish_discard(inode, NULL);
	segments_forget(inode, 0, UINT64_MAX);
	lock_forget(inode);
	HASH_DEL(inode->fs->inodes, inode);
	free(inode->name);
	free(inode->target);
	free(inode);
}

void inode_put(struct inode *inode)
{
	const bool has_loss_to_report = inode->losses != inode->told.by_fsync && !inode->gone;

	if (!--inode->refs && !inode->lookups && !inode->lock.mode && !inode->referenced &&
	    !inode->covered && !LISTED(inode, unpublished) && !has_loss_to_report)
		inode_free(inode);
}

void fs_forget(struct fs *fs, uint64_t number, uint64_t lookups)
{
	struct inode *inode = inode_get(fs, number);

	inode->lookups -= MIN(lookups, inode->lookups);
	inode_put(inode);
}

void inode_spawn(struct inode *inode, void (*run)(void *inode))
{
	if (inode->fs->store.failed)
		return;
	inode->refs++;
	fibers_spawn(inode->fs->store.fibers, run, inode);
}

int inode_run_job(struct inode *inode, enum fs_job_kind kind)
{
	return job_run(inode->fs, &(struct fs_job){ .kind = kind, .inode = inode->number });
}

void inode_set_name(struct inode *inode, uint64_t folder, const char *name)
{
	inode->folder = folder;
	if (inode->name && !strcmp(inode->name, name))
		return;
	free(inode->name);
	inode->name = must_copy_text(name);
}

const char *inode_path(const struct inode *inode, struct arena *arena)
{
	const char *path = "";

	for (unsigned depth = 0; inode && inode->name && depth < PATH_DEPTH; depth++) {
		const char *name = fs_escape(arena, inode->name, strlen(inode->name));

		path = arena_printf(arena, "/%s%s", name, path);
		if (inode->folder == FS_ROOT)
			return path;
		inode = inode_find(inode->fs, inode->folder);
	}
	return arena_printf(arena, "...%s", path);
}

/* An inode's keys. Each revision is 0 if that key is absent. */
struct parts {
	struct fs_attr attr;
	struct fs_links links;
	struct timespec stamp;
	const char *target;
	int64_t attr_revision, links_revision, stamp_revision;
};

static bool parts_add(struct parts *parts, const char *part, const struct etcd_kv *kv,
		      struct arena *arena)
{
	size_t size;

	if (!strcmp(part, FS_ATTR)) {
		parts->attr_revision = kv->revision;
		return fs_parse_attr(kv, &parts->attr);
	}
	if (!strcmp(part, FS_LINKS)) {
		parts->links_revision = kv->revision;
		return fs_parse_links(kv, &parts->links);
	}
	if (!strcmp(part, FS_STAMP)) {
		parts->stamp_revision = kv->revision;
		return fs_parse_stamp(kv, &parts->stamp);
	}
	if (!strcmp(part, FS_TARGET)) {
		parts->target = fs_parse_bytes(arena, kv, &size);
		return parts->target && size && strlen(parts->target) == size;
	}
	return !strcmp(part, FS_PARENT);
}

static void inode_adopt_attr(struct inode *inode, const struct parts *parts)
{
	const bool gone = !parts->attr_revision || parts->attr.state == FS_REAPING;

	inode->gone = gone;
	inode->absent = !parts->attr_revision;
	if (parts->attr_revision == inode->attr_revision)
		return;
	publish_discard(inode, gone ? NULL : "a peer changed it while this node had no session");
	segments_forget(inode, 0, UINT64_MAX);
	caches_take_change(inode, parts->attr_revision ? &parts->attr : &inode->attr);
	if (!parts->attr_revision)
		return;
	inode->attr = inode->published = parts->attr;
	inode->attr_revision = parts->attr_revision;
}

static void inode_adopt_parts(struct inode *inode, const struct parts *parts, int64_t revision)
{
	if (parts->target && !inode->target)
		inode->target = must_copy_text(parts->target);
	if (revision < inode->seen_revision)
		return;
	inode->seen_revision = revision;
	inode->seen_ms = fs_now_ms(inode->fs);
	/* A change of this node's may have overtaken the read, or followed it in its commit. */
	if (revision > inode->links_revision || parts->links_revision == revision) {
		inode->links = parts->links;
		inode->links_revision = parts->links_revision;
	}
	if (revision > inode->stamp_revision || parts->stamp_revision == revision) {
		inode->stamp = parts->stamp;
		inode->stamp_revision = parts->stamp_revision;
	}
	if (!parts->attr_revision)
		inode->links.count = 0;
}

int inode_adopt(struct inode *inode, const struct etcd_result *rows, int64_t revision, bool all)
{
	struct parts parts = { .links.count = 1 };
	struct arena *arena = arena_new();
	int error = 0;

	for (const struct etcd_kv *kv = rows->kvs; !error && kv < rows->kvs + rows->count; kv++) {
		char part[FS_MAX_NAME_BYTES + 1];
		uint64_t number;

		if (!fs_parse_row_key(inode->fs->store.prefix, FS_INODES, kv, &number, part) ||
		    !parts_add(&parts, part, kv, arena))
			error = store_damage(kv);
	}
	if (!error) {
		inode_adopt_parts(inode, &parts, revision);
		if (all || !inode->attr_revision)
			inode_adopt_attr(inode, &parts);
		if (!parts.attr_revision || parts.attr.state == FS_REAPING)
			error = -ESTALE;
	}
	arena_free(arena);
	return error;
}

void inode_request_peek(const struct inode *inode, struct etcd_branch *branch)
{
	etcd_get(branch, inode_rows(inode, branch->arena, FS_INODES));
	etcd_get(branch, fs_locks_in_mode(branch->arena, inode->fs->store.prefix, inode->number,
					  FS_EXCLUSIVE));
}

bool inode_is_unused(const struct inode *inode, int64_t revision)
{
	return !inode->lock.mode && !inode->gate.holders && !LISTED(inode, unpublished) &&
	       revision >= inode->attr_revision;
}

int inode_take_peek(struct inode *inode, const struct etcd_result *reads, int64_t revision)
{
	const bool unused = inode_is_unused(inode, revision);
	int error = inode_adopt(inode, &reads[0], revision, unused);

	/*
	 * With no writer anywhere, they were current. The next question of that process about a
	 * file that is not open, and has no name cached, belongs to the same system call or comes
	 * after another lookup.
	 */
	inode->peek_until_ms = 0;
	if (!error && unused && !reads[1].count && !inode->opens && !S_ISDIR(inode->attr.mode) &&
	    fs_now_ms(inode->fs) >= inode->entry_until_ms) {
		inode->peek_pid = fs_caller().pid;
		inode->peek_until_ms = fs_now_ms(inode->fs) + PEEK_MS;
	}
	return error;
}

int inode_peek_for_lookup(struct inode *inode)
{
	struct etcd_txn *txn = etcd_txn_new(arena_new());
	struct etcd_reply reply;
	int error;

	inode_request_peek(inode, &txn->then);
	error = convoy_read(&inode->fs->peekers, txn, &reply);
	if (!error)
		error = inode_take_peek(inode, reply.result.results, reply.revision);
	arena_free(txn->arena);
	return error;
}

int inode_peek(struct inode *inode)
{
	int error = inode_peek_for_lookup(inode);

	inode->peek_until_ms = 0;
	return error;
}

bool inode_is_behind(const struct inode *inode)
{
	return inode->seen_revision < MAX(inode->named_revision, inode->fs->doubt_revision) ||
	       (S_ISDIR(inode->attr.mode) && !inode_stamp_ms(inode));
}

uint64_t inode_stamp_ms(const struct inode *inode)
{
	return STAMP_MS - MIN(fs_now_ms(inode->fs) - inode->seen_ms, STAMP_MS);
}

struct change *inode_change(const struct inode *inode)
{
	struct change *change = change_new();

	change_about(change, SUBJECT_DATA(inode->number));
	/* The guard alone is not enough: a session ends long before the generation is raised. */
	etcd_if_exists(change->txn,
		       fs_lock_key(change->arena, inode->fs->store.prefix, &inode->lock));
	etcd_if_written_at(change->txn, inode_key(inode, change->arena, FS_INODES, FS_ATTR),
			   inode->attr_revision);
	return change;
}

int inode_commit(struct inode *inode, struct change *change, const struct fs_attr *attr)
{
	int error = lease_await(inode->fs);

	/* Its blocks may be another file's by now, and etcd refuses two writes of their keys. */
	if (!error && !lock_is_trusted(inode))
		error = -EAGAIN;
	if (error)
		return error;
	if (attr)
		etcd_put(&change->txn->then, inode_key(inode, change->arena, FS_INODES, FS_ATTR),
			 fs_attr_value(change->arena, attr));
	error = store_commit(&inode->fs->store, change);
	if (error)
		return error;
	if (!change->succeeded) {
		inode->lock_lost = true;
		return -EAGAIN;
	}
	if (attr)
		inode->published = *attr;
	inode->attr_revision = change->revision;
	range_note_change(inode->fs, inode->number, change->revision);
	return 0;
}
