// SPDX-License-Identifier: Apache-2.0
#include "etcd/txn.h"

#include <limits.h>
#include <string.h>

#include "base/must.h"

#define OP_OVERHEAD_BYTES 32

struct etcd_txn *etcd_txn_new(struct arena *arena)
{
	struct etcd_txn *txn = arena_alloc(arena, sizeof(*txn));

	txn->arena = txn->then.arena = txn->otherwise.arena = arena;
	return txn;
}

struct etcd_span etcd_key(const char *key)
{
	return (struct etcd_span){ .key = key };
}

struct etcd_span etcd_prefix(struct arena *arena, const char *prefix)
{
	size_t size = strlen(prefix);
	char *end = arena_copy(arena, prefix, size);

	/* Our keys are text, so the last byte never carries. */
	ASSERT(size > 0 && (unsigned char)end[size - 1] < UCHAR_MAX);
	end[size - 1]++;
	return (struct etcd_span){ .key = prefix, .end = end };
}

static struct etcd_compare *add_compare(struct etcd_txn *txn, enum etcd_test test,
					struct etcd_span span)
{
	struct etcd_compare *compare = arena_alloc(txn->arena, sizeof(*compare));

	compare->test = test;
	compare->span = span;
	compare->next = txn->compares;
	txn->compares = compare;
	txn->compare_count++;
	return compare;
}

void etcd_if_unchanged_since(struct etcd_txn *txn, struct etcd_span span, int64_t revision)
{
	add_compare(txn, ETCD_UNCHANGED_SINCE, span)->revision = revision;
}

void etcd_if_written_at(struct etcd_txn *txn, const char *key, int64_t revision)
{
	add_compare(txn, ETCD_WRITTEN_AT, etcd_key(key))->revision = revision;
}

void etcd_if_empty(struct etcd_txn *txn, struct etcd_span span)
{
	add_compare(txn, ETCD_WRITTEN_AT, span);
}

void etcd_if_value_is(struct etcd_txn *txn, const char *key, const char *value)
{
	add_compare(txn, ETCD_VALUE_IS, etcd_key(key))->value = value;
}

void etcd_if_exists(struct etcd_txn *txn, const char *key)
{
	add_compare(txn, ETCD_EXISTS, etcd_key(key));
}

static struct etcd_op *add_op(struct etcd_branch *branch, enum etcd_op_kind kind,
			      struct etcd_span span)
{
	struct etcd_op *op = arena_alloc(branch->arena, sizeof(*op));

	op->kind = kind;
	op->span = span;
	if (branch->last)
		branch->last->next = op;
	else
		branch->first = op;
	branch->last = op;
	branch->count++;
	return op;
}

struct etcd_op *etcd_get(struct etcd_branch *branch, struct etcd_span span)
{
	return add_op(branch, ETCD_GET, span);
}

void etcd_repeat_gets(struct etcd_branch *branch, const struct etcd_branch *from)
{
	for (const struct etcd_op *op = from->first; op; op = op->next)
		etcd_get(branch, op->span)->limit = op->limit;
}

struct etcd_op *etcd_put(struct etcd_branch *branch, const char *key, const char *value)
{
	struct etcd_op *op = add_op(branch, ETCD_PUT, etcd_key(key));

	op->value = value;
	return op;
}

void etcd_delete(struct etcd_branch *branch, struct etcd_span span)
{
	add_op(branch, ETCD_DELETE, span);
}

void etcd_nest(struct etcd_branch *branch, struct etcd_txn *nested)
{
	add_op(branch, ETCD_NESTED, etcd_key(NULL))->nested = nested;
}

static size_t span_bytes(struct etcd_span span)
{
	return OP_OVERHEAD_BYTES + (span.key ? strlen(span.key) : 0) +
	       (span.end ? strlen(span.end) : 0);
}

size_t etcd_txn_bytes(const struct etcd_txn *txn)
{
	const struct etcd_branch *branches[] = { &txn->then, &txn->otherwise };
	size_t bytes = 0;

	for (const struct etcd_compare *compare = txn->compares; compare; compare = compare->next)
		bytes += span_bytes(compare->span);
	for (size_t i = 0; i < ARRAY_SIZE(branches); i++)
		for (const struct etcd_op *op = branches[i]->first; op; op = op->next)
			bytes += span_bytes(op->span) + (op->value ? strlen(op->value) : 0) +
				 (op->nested ? etcd_txn_bytes(op->nested) : 0);
	return bytes;
}

struct etcd_span etcd_span_after(struct arena *arena, struct etcd_span span, const char *key)
{
	/* Our keys are text, so none is @key and a NUL. */
	return (struct etcd_span){ arena_printf(arena, "%s\1", key), span.end };
}

struct etcd_kv etcd_copy_kv(struct arena *arena, const struct etcd_kv *kv)
{
	struct etcd_kv copy = *kv;

	copy.key = arena_copy(arena, kv->key, kv->key_size);
	copy.value = arena_copy(arena, kv->value, kv->value_size);
	return copy;
}

struct etcd_kv *etcd_copy_kvs(struct arena *arena, const struct etcd_kv *kvs, size_t count)
{
	struct etcd_kv *copies = arena_alloc(arena, count * sizeof(*copies));

	for (size_t i = 0; i < count; i++)
		copies[i] = etcd_copy_kv(arena, &kvs[i]);
	return copies;
}

struct etcd_result etcd_copy_result(struct arena *arena, const struct etcd_result *result)
{
	struct etcd_result copy = *result, *results;

	if (result->kvs)
		copy.kvs = etcd_copy_kvs(arena, result->kvs, result->count);
	if (!result->results)
		return copy;
	copy.results = results = arena_alloc(arena, result->count * sizeof(*results));
	for (size_t i = 0; i < result->count; i++)
		results[i] = etcd_copy_result(arena, &result->results[i]);
	return copy;
}
