// SPDX-License-Identifier: Apache-2.0
/* Keeps the session: the short lease that a dead node's locks go with. */
#include "cluster/timeouts.h"
#include "fs/engine/internal.h"

#define RETRY_MS 50
/* For clocks that run at slightly different speeds. */
#define MARGIN_MS 50

static void lease_trust(struct fs *fs, uint64_t sent_ms, int64_t ttl_s)
{
	fs->lease.trusted_until_ms =
		MAX(fs->lease.trusted_until_ms, sent_ms + (uint64_t)ttl_s * 1000 - MARGIN_MS);
	fiber_wake(&fs->lease.changed);
}

void lease_lose(struct fs *fs, int64_t id)
{
	if (!id || id != fs->lease.id)
		return;
	log_line(LOG_WARNING, "session lost; its locks are gone lease=%" PRIx64 " locks=%" PRIu64,
		 id, fs->status.locks);
	fs->status.session_losses++;
	fs->lease.id = 0;
	fs->lease.trusted_until_ms = 0;
	fiber_wake(&fs->lease.changed);
	fiber_wake(&fs->news.arrived);
	fiber_wake(&fs->evictor);
}

/*
 * A change compares this key before it puts another on the lease, since etcd would refuse the
 * whole commit for a lease that has ended. For that reason it is itself put apart.
 */
static int lease_announce(struct fs *fs, int64_t id)
{
	struct session *session = fs->store.session;
	struct etcd_txn *txn = session_guarded_txn(session);
	struct store_call *call = store_call_new(txn->arena);
	struct etcd_reply reply;
	int error;

	etcd_put(&txn->then, fs_session_key(txn->arena, fs->store.prefix, id), fs_node(fs)->text)
		->lease = id;
	session->transport->txn(session->transport, txn, store_take_reply, call);
	error = store_await_reply(&fs->store, call, &reply);
	if (!error && !session_passed_guard(session, &reply)) {
		fs_fail(fs);
		error = -EIO;
	}
	if (!error)
		fs->store.revision = MAX(fs->store.revision, reply.revision);
	arena_free(txn->arena);
	return error;
}

static int lease_start(struct fs *fs, struct arena *arena, uint64_t sent_ms)
{
	struct etcd_transport *transport = fs->store.session->transport;
	struct store_call *call = store_call_new(arena);
	struct etcd_reply reply;
	int error;

	transport->lease_grant(transport, LEASE_TTL_S, store_take_reply, call);
	error = store_await_reply(&fs->store, call, &reply);
	if (!error)
		error = lease_announce(fs, reply.lease);
	if (error)
		return error;
	fs->lease.id = reply.lease;
	fs->lease.wanted = false;
	lease_trust(fs, sent_ms, reply.ttl_s);
	return 0;
}

/* etcd may renew a lease that it is just ending. A quorum knows. */
static int lease_verify(struct fs *fs, struct arena *arena, int64_t id)
{
	struct etcd_result found;
	int error = store_get(&fs->store, arena,
			      etcd_key(fs_session_key(arena, fs->store.prefix, id)), 0, &found);

	return error || found.count ? error : -ENOENT;
}

/*
 * A leader whose disk hangs answers renewals after it has been replaced. Its successor starts each
 * lease afresh, at least two election timeouts after the last voucher; VOUCH_MS counts on half
 * that.
 */
static int lease_renew(struct fs *fs, struct arena *arena, uint64_t sent_ms)
{
	struct etcd_transport *transport = fs->store.session->transport;
	struct store_call *call = store_call_new(arena);
	const uint64_t proven_ms = MIN(sent_ms, fs->store.session->vouched_ms + VOUCH_MS);
	const int64_t id = fs->lease.id;
	struct etcd_reply reply;
	int error;

	transport->lease_renew(transport, id, store_take_reply, call);
	error = store_await_reply(&fs->store, call, &reply);
	if (!error && fs_now_ms(fs) >= fs->lease.trusted_until_ms)
		error = lease_verify(fs, arena, id);
	if (error == -ENOENT)
		lease_lose(fs, id);
	else if (!error && id == fs->lease.id)
		lease_trust(fs, proven_ms, reply.ttl_s);
	return error || fs_now_ms(fs) < fs->lease.trusted_until_ms ? error : -EAGAIN;
}

void lease_run(void *arg)
{
	struct fs *fs = arg;
	uint64_t next_ms = 0;

	while (!fs->store.failed) {
		const uint64_t sent_ms = fibers_now_ms(fs->store.fibers);
		struct arena *arena;
		int error;

		if (fs->lease.id ? sent_ms < next_ms : !fs->lease.wanted) {
			fiber_wait(&fs->lease.changed, fs->lease.id ? next_ms : FIBER_FOREVER);
			continue;
		}
		arena = arena_new();
		error = (fs->lease.id ? lease_renew : lease_start)(fs, arena, sent_ms);
		arena_free(arena);
		next_ms = error ? 0 : sent_ms + RENEW_MS;
		if (error && error != -ENOENT)
			store_sleep(&fs->store, store_jitter(&fs->store, RETRY_MS));
	}
}

/* The kernel asks before it reads a page, but not before a process sees a mapped one. */
void lease_watch(void *arg)
{
	struct fs *fs = arg;

	while (!fs->store.failed) {
		const bool trusted = fibers_now_ms(fs->store.fibers) < fs->lease.trusted_until_ms;

		for (struct fs_file *file = fs->files; file && !trusted; file = file->next)
			caches_drop_pages(file->inode);
		fiber_wait(&fs->lease.changed,
			   trusted ? fs->lease.trusted_until_ms : FIBER_FOREVER);
	}
}

int lease_await(struct fs *fs)
{
	while (!fs->store.failed && fs_now_ms(fs) >= fs->lease.trusted_until_ms) {
		if (!fs->lease.id && !fs->lease.wanted) {
			fs->lease.wanted = true;
			fiber_wake(&fs->lease.changed);
		}
		fiber_wait(&fs->lease.changed, FIBER_FOREVER);
	}
	return fs->store.failed ? -EIO : 0;
}

int lease_end(struct fs *fs)
{
	struct etcd_transport *transport = fs->store.session->transport;
	const int64_t id = fs->lease.id;
	struct etcd_reply reply;
	struct store_call *call;
	struct arena *arena;

	if (!id)
		return 0;
	fs->lease.id = 0;
	fs->lease.trusted_until_ms = 0;
	arena = arena_new();
	call = store_call_new(arena);
	transport->lease_revoke(transport, id, store_take_reply, call);
	/* If this fails, the lease runs out. */
	store_await_reply(&fs->store, call, &reply);
	arena_free(arena);
	return fs->store.failed ? -EIO : 0;
}
