// SPDX-License-Identifier: Apache-2.0
#include "etcd/txn.h"

#include <limits.h>
#include <string.h>

#include "base/must.h"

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
