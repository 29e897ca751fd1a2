// SPDX-License-Identifier: Apache-2.0
/* A mount's life. */
#include "fs/engine/internal.h"

struct errand {
	struct fs_caller caller;
	void (*run)(void *arg);
	void *arg;
};

static int read_plainly(void *store, struct etcd_txn *txn, struct etcd_reply *reply)
{
	return store_read(store, txn, reply);
}

struct fs *fs_new(struct session *session, const struct fs_super *super, struct fs_host *host)
{
	static void (*const services[])(void *) = { lease_run,	   lease_watch, evictor_run,
						    publisher_run, reaper_run,	sweeper_run };
	struct fs *fs = must_calloc(1, sizeof(*fs));

	fs->host = host;
	fs->super = *super;
	TAILQ_INIT(&fs->cached);
	TAILQ_INIT(&fs->fresh);
	TAILQ_INIT(&fs->unpinned);
	TAILQ_INIT(&fs->unpublished);
	TAILQ_INIT(&fs->due);
	store_init(&fs->store, session, fibers_new());
	fs->peekers =
		(struct convoy){ .store = &fs->store, .read = read_plainly, .arg = &fs->store };
	fs->space = space_new(&fs->store, super);
	news_init(fs);
	for (size_t i = 0; i < ARRAY_SIZE(services); i++)
		fibers_spawn(fs->store.fibers, services[i], fs);
	/* The kernel never looks the root up, nor forgets it. */
	inode_get(fs, FS_ROOT)->lookups = 1;
	return fs;
}

uint64_t fs_poll(struct fs *fs, uint64_t now_ms)
{
	uint64_t wake_ms;

	if (!fs->store.failed && fs_has_failed(fs))
		fs_fail(fs);
	wake_ms = fibers_run(fs->store.fibers, now_ms);
	if (!fs->store.failed)
		wake_at(&wake_ms, session_poll_feed(fs->store.session, &fs->news.feed));
	return wake_ms;
}

void fs_fail(struct fs *fs)
{
	store_fail(&fs->store);
}

bool fs_has_failed(const struct fs *fs)
{
	return fs->store.failed || session_standing(fs->store.session) != STANDING_GOOD;
}

bool fs_is_idle(const struct fs *fs)
{
	return !fibers_alive(fs->store.fibers);
}

static void fs_close_handles(struct fs *fs)
{
	fs->has_closed_files = true;
	while (fs->files)
		fs_release(fs->files);
	while (fs->listings)
		fs_closedir(fs->listings);
}

void fs_free(struct fs *fs)
{
	fs_close_handles(fs);
	while (fs->inodes)
		inode_free(fs->inodes);
	news_fini(fs);
	reaper_fini(&fs->reaper);
	space_free(fs->space);
	fibers_free(fs->store.fibers);
	store_fini(&fs->store);
	free(fs->retries);
	free(fs);
}

static void errand_run(void *arg)
{
	struct errand errand = *(struct errand *)arg;

	free(arg);
	*fiber_local() = &errand.caller;
	errand.run(errand.arg);
	*fiber_local() = NULL;
}

void fs_spawn(struct fs *fs, const struct fs_caller *caller, void (*run)(void *arg), void *arg)
{
	struct errand *errand = must_calloc(1, sizeof(*errand));

	*errand = (struct errand){ *caller, run, arg };
	fibers_spawn(fs->store.fibers, errand_run, errand);
}

struct fs_caller fs_caller(void)
{
	const struct fs_caller *caller = *fiber_local();

	return caller ? *caller : (struct fs_caller){ 0 };
}

int fs_make_room(struct fs *fs)
{
	/* A loss is for that file's writers to hear of. */
	fs_sync(fs);
	return reaper_drain_all(fs);
}

int fs_check_room_in_etcd(struct fs *fs)
{
	int error;

	if (space_has_room_in_etcd(fs->space))
		return 0;
	error = reaper_drain(fs);
	if (!error)
		error = space_review_etcd(fs->space);
	return error || space_has_room_in_etcd(fs->space) ? error : -ENOSPC;
}

int fs_close(struct fs *fs)
{
	int error;

	fs_close_handles(fs);
	fs_sync(fs);
	error = TAILQ_EMPTY(&fs->unpublished) ? references_drop(fs) : -EIO;
	if (!error)
		error = reaper_drain(fs);
	if (!error)
		error = space_close(fs->space);
	if (!error)
		error = lease_end(fs);
	fs_fail(fs);
	return error || fs->status.lost_files ? -EIO : 0;
}

int fs_statfs(struct fs *fs, struct space_usage *usage)
{
	return space_usage(fs->space, usage);
}

struct fs_status fs_status(const struct fs *fs)
{
	struct fs_status status = fs->status;

	status.has_session = fs->lease.id;
	status.inodes = HASH_COUNT(fs->inodes);
	status.commits = fs->store.commits;
	status.reads = fs->store.reads;
	return status;
}
