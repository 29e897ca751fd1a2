// SPDX-License-Identifier: Apache-2.0
#include "transport/client.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define RETRY_PAUSE_MS 50

struct backend *backend;
struct arena *arena;

void client_setup(struct backend *chosen)
{
	backend = chosen;
	arena = arena_new();
}

void client_teardown(void)
{
	backend->free(backend);
	arena_free(arena);
}

struct text {
	FILE *out;
	char *data;
	size_t size;
};

static void text_open(struct text *text)
{
	text->out = open_memstream(&text->data, &text->size);
	ck_assert_ptr_nonnull(text->out);
}

static const char *text_close(struct text *text)
{
	const char *copy;

	fclose(text->out);
	copy = arena_copy(arena, text->data, text->size);
	free(text->data);
	return copy;
}

static void print_bytes(FILE *out, const char *bytes, size_t size)
{
	for (const char *end = bytes + size; bytes <= end; bytes += strlen(bytes) + 1)
		fprintf(out, "%s%s", bytes, bytes + strlen(bytes) < end ? "\\0" : "");
}

static void print_kvs(FILE *out, const struct etcd_kv *kvs, size_t count)
{
	for (const struct etcd_kv *kv = kvs; kv < kvs + count; kv++) {
		fprintf(out, "%s%s", kv > kvs ? " " : "", kv->deleted ? "-" : "");
		print_bytes(out, kv->key, kv->key_size);
		fputs(kv->deleted ? "" : "=", out);
		print_bytes(out, kv->value, kv->value_size);
		fprintf(out, "@%" PRId64 "%s", kv->revision, kv->lease ? "~" : "");
	}
}

static void print_result(FILE *out, const struct etcd_txn *txn, const struct etcd_result *result)
{
	const struct etcd_branch *branch = result->succeeded ? &txn->then : &txn->otherwise;
	const struct etcd_result *each = result->results;

	ck_assert_uint_eq(result->count, branch->count);
	fputs(result->succeeded ? "then(" : "else(", out);
	for (const struct etcd_op *op = branch->first; op; op = op->next, each++) {
		if (op->kind == ETCD_NESTED) {
			print_result(out, op->nested, each);
		} else if (op->kind == ETCD_GET) {
			fputs("[", out);
			print_kvs(out, each->kvs, each->count);
			if (each->more)
				fprintf(out, " +%zu", each->total - each->count);
			else
				ck_assert_uint_eq(each->total, each->count);
			fputs("]", out);
		} else {
			fputs(".", out);
		}
		fputs(op->next ? " " : "", out);
	}
	fputs(")", out);
}

void answer_note(void *arg, const struct etcd_reply *reply)
{
	struct answer *answer = arg;
	struct text text;

	ck_assert_msg(!answer->done, "answered twice");
	answer->done = true;
	answer->status = reply->status;
	answer->revision = reply->revision;
	answer->lease = reply->lease;
	answer->ttl_s = reply->ttl_s;
	answer->size_bytes = reply->size_bytes;
	answer->used_bytes = reply->used_bytes;
	answer->version = reply->version ? arena_printf(arena, "%s", reply->version) : NULL;
	answer->alarms = reply->alarms ? arena_printf(arena, "%s", reply->alarms) : NULL;
	answer->is_leader = reply->is_leader;
	answer->is_learner = reply->is_learner;
	text_open(&text);
	if (reply->status) {
		ck_assert_ptr_nonnull(reply->error);
		answer->error = arena_printf(arena, "%s", reply->error);
		fputs(strerrorname_np(-reply->status), text.out);
	} else if (answer->txn) {
		print_result(text.out, answer->txn, &reply->result);
	}
	answer->text = text_close(&text);
}

struct answer answer_await(struct answer *answer)
{
	while (!answer->done)
		backend->step(backend);
	return *answer;
}

struct answer *txn_start(const struct etcd_txn *txn)
{
	struct answer *answer = arena_alloc(arena, sizeof(*answer));

	answer->txn = txn;
	backend->transport->txn(backend->transport, txn, answer_note, answer);
	ck_assert_msg(!answer->done, "answered inside the call");
	return answer;
}

struct answer txn_run(const struct etcd_txn *txn)
{
	return answer_await(txn_start(txn));
}

struct answer txn_persist(const struct etcd_txn *txn)
{
	struct answer answer;

	while ((answer = txn_run(txn)).status == -EAGAIN || answer.status == -ETIMEDOUT)
		backend->pass_time(backend, RETRY_PAUSE_MS);
	return answer;
}

static struct answer
number_call(void (*call)(struct etcd_transport *, int64_t, etcd_reply_fn *, void *), int64_t number)
{
	struct answer answer = { 0 };

	call(backend->transport, number, answer_note, &answer);
	ck_assert_msg(!answer.done, "answered inside the call");
	return answer_await(&answer);
}

struct answer lease_grant(int64_t ttl_s)
{
	return number_call(backend->transport->lease_grant, ttl_s);
}

struct answer lease_renew(int64_t lease)
{
	return number_call(backend->transport->lease_renew, lease);
}

struct answer lease_revoke(int64_t lease)
{
	return number_call(backend->transport->lease_revoke, lease);
}

struct answer store_status(void)
{
	struct answer answer = { 0 };

	backend->transport->status(backend->transport, answer_note, &answer);
	return answer_await(&answer);
}

struct answer store_compact(int64_t revision)
{
	return number_call(backend->transport->compact, revision);
}

struct etcd_txn *txn_put(const char *key, const char *value)
{
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_put(&txn->then, key, value);
	return txn;
}

struct etcd_txn *txn_delete(struct etcd_span span)
{
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_delete(&txn->then, span);
	return txn;
}

struct etcd_txn *txn_get(struct etcd_span span)
{
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_get(&txn->then, span);
	return txn;
}

const char *filler(size_t size)
{
	return memset(arena_alloc(arena, size + 1), 'x', size);
}

void watcher_note(void *arg, int status, const struct etcd_kv *events, size_t count)
{
	struct watcher *watcher = arg;
	struct text text;

	ck_assert_msg(!watcher->status, "called after its end");
	watcher->status = status;
	if (status)
		return;
	ck_assert_uint_gt(count, 0);
	ck_assert_msg(events[0].revision > watcher->revision, "a revision came in parts");
	text_open(&text);
	fprintf(text.out, "%s%s", watcher->log, watcher->count ? " " : "");
	print_kvs(text.out, events, count);
	watcher->log = text_close(&text);
	watcher->count += count;
	watcher->revision = events[count - 1].revision;
}

struct watcher *watcher_start(struct etcd_span span, int64_t from_revision)
{
	struct watcher *watcher = arena_alloc(arena, sizeof(*watcher));

	watcher->log = "";
	watcher->watch = backend->transport->watch(backend->transport, span, from_revision,
						   watcher_note, watcher);
	ck_assert_msg(!watcher->count && !watcher->status, "called inside the call");
	return watcher;
}

const char *watcher_await(struct watcher *watcher, size_t count)
{
	while (watcher->count < count && !watcher->status)
		backend->step(backend);
	return watcher->log;
}

void watcher_await_end(struct watcher *watcher)
{
	watcher_await(watcher, SIZE_MAX);
}
