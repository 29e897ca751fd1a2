// SPDX-License-Identifier: Apache-2.0
/* The network of the in-memory etcd: calls, replies and watch events that wait their turn. */
#include "model/memory_etcd.h"

#include <errno.h>
#include <stdlib.h>
#include <utlist.h>

#include "base/must.h"
#include "model/copy.h"
#include "model/keyspace.h"
#include "model/txn_apply.h"

struct connection {
	struct etcd_transport transport; /* first, so that the two convert */
	struct memory_etcd *etcd;
	bool reachable;
	struct connection *prev, *next;
};

enum call_kind { CALL_TXN, CALL_GRANT, CALL_RENEW, CALL_REVOKE, CALL_STATUS, CALL_COMPACT };

struct call {
	struct arena *arena;	   /* holds the call itself too */
	struct connection *caller; /* NULL once nobody waits for the reply */
	enum call_kind kind;
	const struct etcd_txn *txn;
	int64_t number; /* a TTL, a lease or a revision */
	etcd_reply_fn *done;
	void *arg;
	bool answered;
	struct etcd_reply reply;
	struct call *prev, *next;
};

struct etcd_watch {
	struct arena *arena; /* holds the watch itself too */
	struct connection *owner;
	struct etcd_span span;
	int64_t from_revision;
	size_t cursor; /* its next event in the keyspace's history, or the end of that */
	bool broken;   /* all that is left is to say so */
	etcd_watch_fn *changed;
	void *arg;
	struct etcd_watch *prev, *next;
};

struct memory_etcd {
	struct keyspace keyspace;
	int64_t compacted; /* history up to this revision is forgotten */
	struct connection *connections;
	struct call *calls;
	struct etcd_watch *watches;
};

static struct connection *connection_of(struct etcd_transport *transport)
{
	return (struct connection *)transport;
}

static bool watch_wants(const struct etcd_watch *watch, const struct etcd_kv *event)
{
	return event->revision >= watch->from_revision &&
	       keyspace_span_has(watch->span, event->key);
}

static void watch_seek(struct etcd_watch *watch)
{
	const struct keyspace *keyspace = &watch->owner->etcd->keyspace;

	while (watch->cursor < keyspace->event_count &&
	       !watch_wants(watch, &keyspace->events[watch->cursor]))
		watch->cursor++;
}

/* Follows every write, so that telling whether a watch has news takes no search. */
static void watches_seek(struct memory_etcd *etcd)
{
	struct etcd_watch *watch;

	DL_FOREACH(etcd->watches, watch)
		watch_seek(watch);
}

static bool watch_has_news(const struct etcd_watch *watch)
{
	return watch->broken || watch->cursor < watch->owner->etcd->keyspace.event_count;
}

static struct etcd_watch *watch_start(struct etcd_transport *self, struct etcd_span span,
				      int64_t from_revision, etcd_watch_fn *changed, void *arg)
{
	struct connection *owner = connection_of(self);
	struct memory_etcd *etcd = owner->etcd;
	struct arena *arena = arena_new();
	struct etcd_watch *watch = arena_alloc(arena, sizeof(*watch));

	ASSERT(from_revision > 0);
	*watch = (struct etcd_watch){
		.arena = arena,
		.owner = owner,
		.span = copy_span(arena, span),
		.from_revision = from_revision,
		.cursor = etcd->keyspace.event_count,
		.broken = !owner->reachable || from_revision <= etcd->compacted,
		.changed = changed,
		.arg = arg,
	};
	while (watch->cursor && etcd->keyspace.events[watch->cursor - 1].revision >= from_revision)
		watch->cursor--;
	watch_seek(watch);
	DL_APPEND(etcd->watches, watch);
	return watch;
}

static void watch_stop(struct etcd_transport *self, struct etcd_watch *watch)
{
	/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): it imagines a broken list. */
	DL_DELETE(connection_of(self)->etcd->watches, watch);
	arena_free(watch->arena);
}

static void watch_fail(struct etcd_watch *watch, int status)
{
	etcd_watch_fn *changed = watch->changed;
	void *arg = watch->arg;

	watch_stop(&watch->owner->transport, watch);
	changed(arg, status, NULL, 0);
}

static void watch_deliver(struct etcd_watch *watch, bool one_revision)
{
	const struct keyspace *keyspace = &watch->owner->etcd->keyspace;
	int64_t last = one_revision ? keyspace->events[watch->cursor].revision : keyspace->revision;
	/* Copies, so that a sanitizer catches a callback that keeps what it was given. */
	struct arena *arena = arena_new();
	struct etcd_kv *events = NULL;
	size_t count = 0;

	while (watch_has_news(watch) && keyspace->events[watch->cursor].revision <= last) {
		*APPEND(events, count) = etcd_copy_kv(arena, &keyspace->events[watch->cursor++]);
		watch_seek(watch);
	}
	watch->changed(watch->arg, 0, events, count);
	free(events);
	arena_free(arena);
}

static void watch_advance(struct etcd_watch *watch, enum memory_fate fate)
{
	if (watch->broken)
		watch_fail(watch, -EAGAIN);
	else if (fate == MEMORY_DROP || fate == MEMORY_LATE)
		watch_fail(watch, -ETIMEDOUT);
	else
		watch_deliver(watch, fate == MEMORY_TRICKLE);
}

static struct call *call_start(struct etcd_transport *self, enum call_kind kind,
			       etcd_reply_fn *done, void *arg)
{
	struct connection *caller = connection_of(self);
	struct arena *arena = arena_new();
	struct call *call = arena_alloc(arena, sizeof(*call));

	*call = (struct call){
		.arena = arena, .caller = caller, .kind = kind, .done = done, .arg = arg
	};
	if (!caller->reachable) {
		call->answered = true;
		call->reply = (struct etcd_reply){ .status = -EAGAIN, .error = "unreachable" };
	}
	DL_APPEND(caller->etcd->calls, call);
	return call;
}

static void call_txn(struct etcd_transport *self, const struct etcd_txn *txn, etcd_reply_fn *done,
		     void *arg)
{
	struct call *call = call_start(self, CALL_TXN, done, arg);

	call->txn = copy_txn(call->arena, txn);
}

static void call_grant(struct etcd_transport *self, int64_t ttl_s, etcd_reply_fn *done, void *arg)
{
	call_start(self, CALL_GRANT, done, arg)->number = ttl_s;
}

static void call_renew(struct etcd_transport *self, int64_t lease, etcd_reply_fn *done, void *arg)
{
	call_start(self, CALL_RENEW, done, arg)->number = lease;
}

static void call_revoke(struct etcd_transport *self, int64_t lease, etcd_reply_fn *done, void *arg)
{
	call_start(self, CALL_REVOKE, done, arg)->number = lease;
}

static void call_status(struct etcd_transport *self, etcd_reply_fn *done, void *arg)
{
	call_start(self, CALL_STATUS, done, arg);
}

static void call_compact(struct etcd_transport *self, int64_t revision, etcd_reply_fn *done,
			 void *arg)
{
	call_start(self, CALL_COMPACT, done, arg)->number = revision;
}

static void forget_history_before(struct memory_etcd *etcd, int64_t revision)
{
	size_t forgotten = keyspace_forget_before(&etcd->keyspace, revision);
	struct etcd_watch *watch;

	DL_FOREACH(etcd->watches, watch) {
		watch->broken |= watch->cursor < forgotten;
		watch->cursor = watch->broken ? 0 : watch->cursor - forgotten;
	}
	etcd->compacted = revision - 1;
}

static struct etcd_reply compact_apply(struct memory_etcd *etcd, int64_t revision)
{
	if (revision <= memory_etcd_oldest_revision(etcd) || revision > etcd->keyspace.revision)
		return (struct etcd_reply){ .status = -EINVAL, .error = "no such revision" };
	forget_history_before(etcd, revision);
	return (struct etcd_reply){ 0 };
}

static struct etcd_reply call_apply(struct memory_etcd *etcd, const struct call *call)
{
	static const struct etcd_reply no_lease = { .status = -ENOENT, .error = KEYSPACE_NO_LEASE };
	struct keyspace *keyspace = &etcd->keyspace;
	const struct keyspace_lease *lease;

	if (call->kind == CALL_STATUS)
		return (struct etcd_reply){ .revision = keyspace->revision,
					    .size_bytes = keyspace->used_bytes,
					    .used_bytes = keyspace->used_bytes,
					    .version = "3.4.0",
					    .is_leader = true };
	if (call->kind == CALL_COMPACT)
		return compact_apply(etcd, call->number);
	if (call->kind == CALL_TXN)
		return txn_apply(keyspace, call->txn, call->arena);
	if (call->kind == CALL_REVOKE)
		return keyspace_lease_revoke(keyspace, call->number) ? no_lease
								     : (struct etcd_reply){ 0 };
	lease = call->kind == CALL_GRANT ? keyspace_lease_grant(keyspace, call->number)
					 : keyspace_lease_renew(keyspace, call->number);
	return lease ? (struct etcd_reply){ .lease = lease->id, .ttl_s = lease->ttl_s } : no_lease;
}

static void call_tell(struct call *call, const struct etcd_reply *reply)
{
	if (!call->caller)
		return;
	call->caller = NULL;
	call->done(call->arg, reply);
}

/* With a NULL @reply the caller hears nothing. */
static void call_end(struct memory_etcd *etcd, struct call *call, const struct etcd_reply *reply)
{
	DL_DELETE(etcd->calls, call);
	if (reply)
		call_tell(call, reply);
	arena_free(call->arena);
}

static void call_advance(struct memory_etcd *etcd, struct call *call, enum memory_fate fate)
{
	static const struct etcd_reply lost = { .status = -ETIMEDOUT, .error = "timed out" };

	if (fate == MEMORY_LATE && !call->answered) {
		call_tell(call, &lost);
	} else if (fate == MEMORY_LATE || fate == MEMORY_DROP) {
		call_end(etcd, call, &lost);
	} else if (call->answered) {
		call_end(etcd, call, &call->reply);
	} else {
		call->reply = call_apply(etcd, call);
		call->answered = true;
		watches_seek(etcd);
		if (!call->caller)
			call_end(etcd, call, NULL);
	}
}

static void connection_close(struct etcd_transport *self)
{
	struct connection *connection = connection_of(self);
	struct memory_etcd *etcd = connection->etcd;
	struct etcd_watch *watch, *next_watch;
	struct call *call, *next_call;

	DL_FOREACH_SAFE(etcd->watches, watch, next_watch) {
		if (watch->owner == connection)
			watch_stop(self, watch);
	}
	DL_FOREACH_SAFE(etcd->calls, call, next_call) {
		if (call->caller != connection)
			continue;
		call->caller = NULL;
		if (call->answered)
			call_end(etcd, call, NULL);
	}
	DL_DELETE(etcd->connections, connection);
	free(connection);
}

struct memory_etcd *memory_etcd_new(void)
{
	struct memory_etcd *etcd = must_calloc(1, sizeof(*etcd));

	keyspace_init(&etcd->keyspace);
	return etcd;
}

void memory_etcd_free(struct memory_etcd *etcd)
{
	struct connection *connection, *next;

	DL_FOREACH_SAFE(etcd->connections, connection, next)
		connection_close(&connection->transport);
	while (etcd->calls)
		call_end(etcd, etcd->calls, NULL);
	keyspace_fini(&etcd->keyspace);
	free(etcd);
}

struct etcd_transport *memory_etcd_connect(struct memory_etcd *etcd)
{
	struct connection *connection = must_calloc(1, sizeof(*connection));

	connection->transport = (struct etcd_transport){
		.txn = call_txn,
		.watch = watch_start,
		.unwatch = watch_stop,
		.lease_grant = call_grant,
		.lease_renew = call_renew,
		.lease_revoke = call_revoke,
		.status = call_status,
		.compact = call_compact,
		.close = connection_close,
	};
	connection->etcd = etcd;
	connection->reachable = true;
	DL_APPEND(etcd->connections, connection);
	return &connection->transport;
}

void memory_etcd_set_reachable(struct etcd_transport *transport, bool reachable)
{
	struct connection *connection = connection_of(transport);
	struct etcd_watch *watch;

	connection->reachable = reachable;
	DL_FOREACH(connection->etcd->watches, watch) {
		if (watch->owner == connection && !reachable)
			watch->broken = true;
	}
}

size_t memory_etcd_pending(const struct memory_etcd *etcd)
{
	const struct etcd_watch *watch;
	const struct call *call;
	size_t count;

	DL_COUNT(etcd->calls, call, count);
	DL_FOREACH(etcd->watches, watch)
		count += watch_has_news(watch);
	return count;
}

/* Sets one of the two, and the other to NULL. */
static void find_pending(const struct memory_etcd *etcd, size_t index, struct call **call,
			 struct etcd_watch **watch)
{
	*watch = NULL;
	DL_FOREACH(etcd->calls, *call) {
		if (index-- == 0)
			return;
	}
	DL_FOREACH(etcd->watches, *watch) {
		if (watch_has_news(*watch) && index-- == 0)
			break;
	}
	ASSERT(*watch);
}

struct memory_item memory_etcd_item(const struct memory_etcd *etcd, size_t index)
{
	struct etcd_watch *watch;
	struct call *call;

	find_pending(etcd, index, &call, &watch);
	if (watch)
		return (struct memory_item){ MEMORY_NEWS, &watch->owner->transport };
	return (struct memory_item){ call->answered ? MEMORY_REPLY : MEMORY_CALL,
				     call->caller ? &call->caller->transport : NULL };
}

void memory_etcd_advance(struct memory_etcd *etcd, size_t index, enum memory_fate fate)
{
	struct etcd_watch *watch;
	struct call *call;

	find_pending(etcd, index, &call, &watch);
	if (watch)
		watch_advance(watch, fate);
	else
		call_advance(etcd, call, fate);
}

void memory_etcd_set_time(struct memory_etcd *etcd, uint64_t now_ms)
{
	keyspace_set_time(&etcd->keyspace, now_ms);
	watches_seek(etcd);
}

void memory_etcd_compact(struct memory_etcd *etcd)
{
	forget_history_before(etcd, etcd->keyspace.revision + 1);
}

size_t memory_etcd_peek(struct memory_etcd *etcd, struct etcd_span span, const struct etcd_kv **kvs)
{
	return keyspace_range(&etcd->keyspace, span, 0, kvs);
}

void memory_etcd_poke(struct memory_etcd *etcd, const char *key, const char *value)
{
	if (value)
		keyspace_put(&etcd->keyspace, key, value, 0);
	else
		keyspace_delete(&etcd->keyspace, etcd_key(key));
	keyspace_commit(&etcd->keyspace);
	watches_seek(etcd);
}

size_t memory_etcd_history(const struct memory_etcd *etcd, int64_t after,
			   const struct etcd_kv **events)
{
	const struct keyspace *keyspace = &etcd->keyspace;
	size_t first = keyspace->event_count;

	while (first && keyspace->events[first - 1].revision > after)
		first--;
	*events = first ? keyspace->events + first : keyspace->events;
	return keyspace->event_count - first;
}

uint64_t memory_etcd_used_bytes(const struct memory_etcd *etcd)
{
	return etcd->keyspace.used_bytes;
}

int64_t memory_etcd_revision(const struct memory_etcd *etcd)
{
	return etcd->keyspace.revision;
}

int64_t memory_etcd_oldest_revision(const struct memory_etcd *etcd)
{
	return etcd->compacted + 1;
}
