// SPDX-License-Identifier: Apache-2.0
#include "tool/client.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "config/endpoint.h"
#include "etcd/failure.h"
#include "etcd/grpc_transport.h"
#include "etcd/schema.h"
#include "tool/text.h"

#define RETRY_MS 250

struct call {
	struct client *client;
	struct etcd_transport *transport;
	client_result_fn *take;
	void *arg;
	bool done;
	int status;
	const char *error;
};

static void call_take_reply(void *arg, const struct etcd_reply *reply)
{
	struct call *call = arg;

	call->done = true;
	call->status = reply->status;
	if (!reply->status)
		call->client->revision = reply->revision;
	if (reply->status)
		call->error = arena_printf(call->client->arena, "%s", reply->error);
	else if (call->take)
		call->take(call->arg, &reply->result);
	uv_stop(&call->client->loop);
}

/* The index of a call that succeeds, or @count once all have failed. */
static size_t client_await_any(struct client *client, const struct call *calls, size_t count)
{
	for (;;) {
		size_t failed = 0;

		for (size_t i = 0; i < count; i++) {
			if (calls[i].done && !calls[i].status)
				return i;
			failed += calls[i].done;
		}
		if (failed == count)
			return count;
		uv_run(&client->loop, UV_RUN_DEFAULT);
	}
}

/* Starts at the endpoint with the index @first. */
static struct etcd_transport *client_open(struct client *client, size_t first, unsigned deadline_ms)
{
	const struct config *config = client->config;
	size_t count = config->endpoint_count;
	const char **endpoints = arena_alloc(client->arena, count * sizeof(*endpoints));

	for (size_t i = 0; i < count; i++)
		endpoints[i] = config->endpoints[(first + i) % count];
	return etcd_lean_open(
		&client->loop,
		&(struct etcd_grpc_options){ endpoints, count, deadline_ms, &config->access });
}

int client_init(struct client *client, const struct config *config, unsigned patience_ms)
{
	struct arena *arena = arena_new();
	size_t count = config->endpoint_count, winner;
	struct call *calls = arena_alloc(arena, count * sizeof(*calls));
	struct etcd_txn *probe = etcd_txn_new(arena);

	*client = (struct client){ .arena = arena, .config = config };
	ASSERT(uv_loop_init(&client->loop) == 0);
	etcd_get(&probe->then, etcd_key(schema_format_key(arena, config->cluster)));
	for (size_t i = 0; i < count; i++) {
		calls[i].client = client;
		calls[i].transport = client_open(client, i, patience_ms);
		calls[i].transport->txn(calls[i].transport, probe, call_take_reply, &calls[i]);
	}
	winner = client_await_any(client, calls, count);
	for (size_t i = 0; i < count; i++) {
		if (i != winner)
			calls[i].transport->close(calls[i].transport);
	}
	if (winner < count) {
		client->transport = calls[winner].transport;
		while (etcd_grpc_is_discovering(client->transport))
			uv_run(&client->loop, UV_RUN_ONCE);
		etcd_grpc_set_deadline(client->transport, config->timeout_ms);
		return 0;
	}

	client->error = calls[0].error;
	for (size_t i = 1; i < count; i++)
		client->error = arena_printf(arena, "%s; %s", client->error, calls[i].error);
	return -EHOSTUNREACH;
}

/* Those of the configuration, in its order, then those that have been discovered, then NULL. */
static const char *client_address(const struct client *client, size_t index)
{
	if (index < client->config->endpoint_count)
		return client->config->endpoints[index];
	return client->transport ? etcd_grpc_known_endpoint(client->transport, index) : NULL;
}

static size_t client_count_endpoints(const struct client *client)
{
	size_t count = 0;

	while (client_address(client, count))
		count++;
	return count;
}

void client_fini(struct client *client)
{
	if (client->transport)
		client->transport->close(client->transport);
	uv_run(&client->loop, UV_RUN_DEFAULT);
	uv_loop_close(&client->loop);
	arena_free(client->arena);
}

const char *client_explain(const struct client *client)
{
	return arena_printf(client->arena, "%s: %s",
			    failure_headline(client->error, "etcd does not answer"),
			    text_escape(client->arena, client->error, strlen(client->error)));
}

struct poll {
	struct call call;
	struct etcd_reply *reply;
};

static const char *keep_text(struct arena *arena, const char *text)
{
	return text ? arena_printf(arena, "%s", text) : NULL;
}

static void poll_take_reply(void *arg, const struct etcd_reply *reply)
{
	struct poll *poll = arg;
	struct arena *arena = poll->call.client->arena;

	call_take_reply(&poll->call, reply);
	*poll->reply = *reply;
	poll->reply->error = poll->call.error;
	poll->reply->version = keep_text(arena, reply->version);
	poll->reply->alarms = keep_text(arena, reply->alarms);
}

size_t client_status(struct client *client, unsigned patience_ms,
		     const struct client_endpoint **endpoints)
{
	size_t count = client_count_endpoints(client);
	struct etcd_access access = client->config->access;
	struct client_endpoint *all = arena_alloc(client->arena, count * sizeof(*all));
	struct poll *polls = arena_alloc(client->arena, count * sizeof(*polls));

	access.discover = false;
	for (size_t i = 0; i < count; i++) {
		const struct etcd_grpc_options one = { &all[i].address, 1, patience_ms, &access };
		struct etcd_transport *transport;

		all[i].address = keep_text(client->arena, client_address(client, i));
		transport = etcd_lean_open(&client->loop, &one);
		polls[i] = (struct poll){ { .client = client, .transport = transport },
					  &all[i].reply };
		transport->status(transport, poll_take_reply, &polls[i]);
	}
	for (size_t i = 0; i < count; i++) {
		client_await_any(client, &polls[i].call, 1);
		polls[i].call.transport->close(polls[i].call.transport);
	}
	*endpoints = all;
	return count;
}

static int client_await(struct client *client, const struct call *call)
{
	client_await_any(client, call, 1);
	if (call->status)
		client->error = call->error;
	return call->status;
}

int client_revoke(struct client *client, int64_t lease)
{
	struct call call = { .client = client };

	client->transport->lease_revoke(client->transport, lease, call_take_reply, &call);
	return client_await(client, &call);
}

int client_txn(struct client *client, const struct etcd_txn *txn, client_result_fn *take, void *arg)
{
	struct call call = { .client = client, .take = take, .arg = arg };

	client->transport->txn(client->transport, txn, call_take_reply, &call);
	return client_await(client, &call);
}

int client_insist(struct client *client, const struct etcd_txn *txn, client_result_fn *take,
		  void *arg)
{
	for (size_t retries = client_count_endpoints(client) + 1;; retries--) {
		int error = client_txn(client, txn, take, arg);

		client->in_doubt |= error == -ETIMEDOUT;
		if (!error || error == -EINVAL || !retries)
			return error;
		uv_sleep(RETRY_MS);
	}
}

struct walk {
	client_key_fn *visit;
	void *arg;
	char *last; /* the key to go on after */
	size_t last_size;
	bool more;
	bool stalled; /* a whole page of keys was alike up to a NUL */
};

static bool walk_has_passed(const struct walk *walk, const struct etcd_kv *kv)
{
	int order;

	if (!walk->last)
		return false;
	order = memcmp(kv->key, walk->last, MIN(kv->key_size, walk->last_size));
	return order ? order < 0 : kv->key_size <= walk->last_size;
}

/*
 * A span is a C string and cannot name the key that follows another. So a page starts at the
 * last key, cut at its first NUL if a stranger put one there, and pages overlap.
 */
static void walk_take_page(void *arg, const struct etcd_result *result)
{
	struct walk *walk = arg;
	const struct etcd_result *page = &result->results[0];
	const struct etcd_kv *last = NULL;

	for (size_t i = 0; i < page->count; i++) {
		if (!walk_has_passed(walk, &page->kvs[i])) {
			last = &page->kvs[i];
			walk->visit(walk->arg, last);
		}
	}
	walk->more = page->more;
	walk->stalled = !last;
	if (last) {
		walk->last = must_resize(walk->last, last->key_size + 1, 1);
		memcpy(walk->last, last->key, last->key_size + 1);
		walk->last_size = last->key_size;
	}
}

int client_walk(struct client *client, const char *prefix, client_key_fn *visit, void *arg)
{
	struct walk walk = { .visit = visit, .arg = arg, .more = true };
	int error = 0;

	while (walk.more && !error) {
		struct arena *arena = arena_new();
		struct etcd_txn *txn = etcd_txn_new(arena);
		struct etcd_span rest = etcd_prefix(arena, prefix);

		if (walk.last && walk.stalled)
			rest = etcd_span_after(arena, rest, walk.last);
		else if (walk.last)
			rest.key = walk.last;
		etcd_get(&txn->then, rest)->limit = CLIENT_PAGE_KEYS;
		error = client_txn(client, txn, walk_take_page, &walk);
		arena_free(arena);
	}
	free(walk.last);
	return error;
}
