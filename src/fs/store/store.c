// SPDX-License-Identifier: Apache-2.0
/* The store's life, and its calls of the transport. */
#include "fs/store/store.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/log.h"
#include "base/must.h"
#include "fs/store/batch.h"

#define RETRY_FIRST_MS 10
#define RETRY_LAST_MS 400

struct store_call {
	struct arena *arena; /* NULL once nobody waits for it */
	struct etcd_reply reply;
	bool ended;
	struct fiber_queue waiter;
	struct store_call *next;
};

void store_init(struct store *store, struct session *session, struct fibers *fibers)
{
	uint64_t seed = session->options->run;

	*store = (struct store){
		.session = session,
		.fibers = fibers,
		.revision = session->committer.revision,
		.arena = arena_new(),
		.random = { seed, seed >> 16, seed >> 32 },
	};
	store->prefix = fs_prefix(store->arena, session->options->cluster);
	fibers_spawn(fibers, batches_run, store);
}

void store_fini(struct store *store)
{
	struct store_call *call, *next_call;
	struct change *change, *next;

	LL_FOREACH_SAFE(store->abandoned_calls, call, next_call)
		free(call);
	DL_FOREACH_SAFE(store->sent, change, next) {
		ASSERT(change->abandoned);
		arena_free(change->arena);
	}
	arena_free(store->arena);
}

void store_fail(struct store *store)
{
	store->failed = true;
	fibers_wake_all(store->fibers);
}

int store_sleep(struct store *store, uint64_t ms)
{
	uint64_t until_ms = fibers_now_ms(store->fibers) + ms;

	while (!store->failed && fibers_now_ms(store->fibers) < until_ms)
		fiber_wait(NULL, until_ms);
	return store->failed ? -EIO : 0;
}

uint64_t store_jitter(struct store *store, uint64_t ms)
{
	return ms - (uint64_t)nrand48(store->random) % (ms / 2 + 1);
}

int store_damage(const struct etcd_kv *kv)
{
	log_line(LOG_ERROR, "unreadable key; run fsck.etlmfs key=%.200s value=%.200s", kv->key,
		 kv->value);
	return -EIO;
}

struct store_call *store_call_new(struct arena *arena)
{
	struct store_call *call = must_calloc(1, sizeof(*call));

	call->arena = arena;
	return call;
}

void store_take_reply(void *arg, const struct etcd_reply *reply)
{
	struct store_call *call = arg;

	if (!call->arena)
		return;
	call->reply = *reply;
	call->reply.error = arena_copy_text(call->arena, reply->error);
	call->reply.version = arena_copy_text(call->arena, reply->version);
	call->reply.alarms = arena_copy_text(call->arena, reply->alarms);
	call->reply.result = etcd_copy_result(call->arena, &reply->result);
	call->ended = true;
	fiber_wake(&call->waiter);
}

int store_await_reply(struct store *store, struct store_call *call, struct etcd_reply *reply)
{
	while (!call->ended && !store->failed)
		fiber_wait(&call->waiter, FIBER_FOREVER);
	*reply = call->reply;
	if (call->ended) {
		free(call);
	} else {
		call->arena = NULL;
		LL_PREPEND(store->abandoned_calls, call);
	}
	return store->failed ? -EIO : reply->status;
}

int store_read(struct store *store, const struct etcd_txn *txn, struct etcd_reply *reply)
{
	struct etcd_transport *transport = store->session->transport;
	uint64_t pause_ms = RETRY_FIRST_MS;

	while (!store->failed) {
		struct store_call *call = store_call_new(txn->arena);
		const int64_t floor = store->revision;
		int status;

		store->reads++;
		transport->txn(transport, txn, store_take_reply, call);
		status = store_await_reply(store, call, reply);
		if (!status && reply->revision >= floor) {
			store->revision = MAX(store->revision, reply->revision);
			return 0;
		}
		/* From a member that lags, or from an etcd that has been restored: find out which.
		 */
		if (!status)
			store->session->doubted_revision =
				MAX(store->session->doubted_revision, floor);
		else if (status != -EIO && pause_ms == RETRY_FIRST_MS)
			log_line(LOG_DEBUG, "read failed; trying again error=\"%s\"", reply->error);
		store_sleep(store, store_jitter(store, pause_ms));
		pause_ms = MIN(pause_ms * 2, RETRY_LAST_MS);
	}
	return -EIO;
}

int store_get(struct store *store, struct arena *arena, struct etcd_span span, int64_t limit,
	      struct etcd_result *result)
{
	struct etcd_txn *txn = etcd_txn_new(arena);
	struct etcd_reply reply;
	int error;

	etcd_get(&txn->then, span)->limit = limit;
	error = store_read(store, txn, &reply);
	*result = error ? (struct etcd_result){ 0 } : reply.result.results[0];
	return error;
}
