// SPDX-License-Identifier: Apache-2.0
#include "model/txn_rules.h"

#include <stdlib.h>
#include <string.h>

#include "base/must.h"
#include "model/keyspace.h"

/* A request that goes through Raft has the first limit; any other only gRPC's, the second. */
#define MAX_WRITE_BYTES ((size_t)1536 * 1024)
#define MAX_READ_BYTES ((size_t)2048 * 1024)
/* At least the tags, lengths and numbers of one item, so the model refuses a little early. */
#define ITEM_BYTES 32

static const char empty_key[] = "key is not provided";

static size_t item_bytes(struct etcd_span span, const char *value)
{
	return ITEM_BYTES + (span.key ? strlen(span.key) : 0) + (span.end ? strlen(span.end) : 0) +
	       (value ? strlen(value) : 0);
}

static size_t larger(size_t a, size_t b)
{
	return a > b ? a : b;
}

/* Checks the lengths of the lists and that keys are given, and adds up the size. */
static const char *check_shape(const struct etcd_txn *txn, size_t allowed, size_t *bytes)
{
	const struct etcd_op *branches[] = { txn->then.first, txn->otherwise.first };
	size_t used = larger(txn->compare_count, larger(txn->then.count, txn->otherwise.count));
	const char *refusal = NULL;

	if (used > allowed)
		return "too many operations in txn request";
	for (const struct etcd_compare *compare = txn->compares; compare; compare = compare->next) {
		if (!*compare->span.key)
			return empty_key;
		*bytes += item_bytes(compare->span, compare->value);
	}
	for (size_t i = 0; i < ARRAY_SIZE(branches); i++) {
		for (const struct etcd_op *op = branches[i]; op && !refusal; op = op->next) {
			*bytes += item_bytes(op->span, op->value);
			if (op->kind == ETCD_NESTED)
				refusal = check_shape(op->nested, allowed - used, bytes);
			else if (!*op->span.key)
				refusal = empty_key;
		}
	}
	return refusal;
}

/* The puts and deletes met so far. */
struct writes {
	const struct etcd_op **ops;
	size_t count;
};

/* Whether a put from @split on hits a write from @start up to @split. */
static bool later_put_collides(const struct writes *writes, size_t start, size_t split)
{
	for (size_t later = split; later < writes->count; later++) {
		if (writes->ops[later]->kind != ETCD_PUT)
			continue;
		for (size_t i = start; i < split; i++) {
			if (keyspace_span_has(writes->ops[i]->span, writes->ops[later]->span.key))
				return true;
		}
	}
	return false;
}

/*
 * etcd takes a branch's deletes first, then its nested transactions in order, then its puts,
 * and refuses a put that hits anything taken earlier. So the two branches of one transaction
 * never collide, and a nested put may be followed, but not preceded, by a nested delete.
 */
static bool has_duplicate(const struct etcd_branch *branch, struct writes *writes)
{
	static const enum etcd_op_kind order[] = { ETCD_DELETE, ETCD_NESTED, ETCD_PUT };
	size_t start = writes->count;

	for (size_t pass = 0; pass < ARRAY_SIZE(order); pass++) {
		for (const struct etcd_op *op = branch->first; op; op = op->next) {
			size_t split = writes->count;

			if (op->kind != order[pass])
				continue;
			if (op->kind != ETCD_NESTED)
				*APPEND(writes->ops, writes->count) = op;
			else if (has_duplicate(&op->nested->then, writes) ||
				 has_duplicate(&op->nested->otherwise, writes))
				return true;
			if (later_put_collides(writes, start, split))
				return true;
		}
	}
	return false;
}

/* To etcd, a nested transaction counts as a write whatever it holds. */
static bool only_gets(const struct etcd_branch *branch)
{
	for (const struct etcd_op *op = branch->first; op; op = op->next) {
		if (op->kind != ETCD_GET)
			return false;
	}
	return true;
}

const char *txn_rules_refusal(const struct etcd_txn *txn)
{
	bool reads = only_gets(&txn->then) && only_gets(&txn->otherwise);
	struct writes writes = { 0 };
	size_t bytes = 0;
	const char *refusal = check_shape(txn, ETCD_MAX_OPS, &bytes);

	if (refusal)
		return refusal;
	if (bytes > (reads ? MAX_READ_BYTES : MAX_WRITE_BYTES))
		return "request is too large";
	if (has_duplicate(&txn->then, &writes) || has_duplicate(&txn->otherwise, &writes))
		refusal = "duplicate key given in txn request";
	free(writes.ops);
	return refusal;
}
