// SPDX-License-Identifier: Apache-2.0
#include "model/txn_apply.h"

#include <errno.h>
#include <string.h>

#include "model/txn_rules.h"

static bool key_passes(const struct etcd_compare *compare, const struct etcd_kv *kv)
{
	if (compare->test == ETCD_UNCHANGED_SINCE)
		return kv->revision <= compare->revision;
	if (compare->test == ETCD_WRITTEN_AT)
		return kv->revision == compare->revision;
	if (compare->test == ETCD_EXISTS)
		return kv->revision > 0;
	return kv->value && strcmp(kv->value, compare->value) == 0;
}

static bool compares_pass(struct keyspace *keyspace, const struct etcd_txn *txn)
{
	static const struct etcd_kv absent;

	for (const struct etcd_compare *compare = txn->compares; compare; compare = compare->next) {
		const struct etcd_kv *kvs;
		size_t count = keyspace_range(keyspace, compare->span, 0, &kvs);

		if (!count && !key_passes(compare, &absent))
			return false;
		for (size_t i = 0; i < count; i++) {
			if (!key_passes(compare, &kvs[i]))
				return false;
		}
	}
	return true;
}

static const struct etcd_branch *chosen(const struct etcd_txn *txn,
					const struct etcd_result *result)
{
	return result->succeeded ? &txn->then : &txn->otherwise;
}

/*
 * Picks the branches at every depth before anything is written, and lays out their results.
 * Returns false if one of them puts a key on a lease that does not exist.
 */
static bool choose(struct keyspace *keyspace, const struct etcd_txn *txn, struct arena *arena,
		   struct etcd_result *result)
{
	struct etcd_result *results;

	result->succeeded = compares_pass(keyspace, txn);
	result->count = chosen(txn, result)->count;
	result->results = results = arena_alloc(arena, result->count * sizeof(*results));
	for (const struct etcd_op *op = chosen(txn, result)->first; op; op = op->next, results++) {
		if (op->kind == ETCD_PUT && op->lease && !keyspace_lease_find(keyspace, op->lease))
			return false;
		if (op->kind == ETCD_NESTED && !choose(keyspace, op->nested, arena, results))
			return false;
	}
	return true;
}

static void get(struct keyspace *keyspace, const struct etcd_op *op, struct arena *arena,
		struct etcd_result *result)
{
	const struct etcd_kv *kvs;
	size_t count = keyspace_range(keyspace, op->span, op->limit > 0 ? op->limit : 0, &kvs);

	result->total = count;
	result->more = op->limit > 0 && count > (size_t)op->limit;
	result->count = result->more ? (size_t)op->limit : count;
	result->kvs = etcd_copy_kvs(arena, kvs, result->count);
}

static void run(struct keyspace *keyspace, const struct etcd_txn *txn, struct arena *arena,
		const struct etcd_result *result)
{
	struct etcd_result *results = (struct etcd_result *)result->results;

	for (const struct etcd_op *op = chosen(txn, result)->first; op; op = op->next, results++) {
		switch (op->kind) {
		case ETCD_GET:
			get(keyspace, op, arena, results);
			break;
		case ETCD_PUT:
			keyspace_put(keyspace, op->span.key, op->value, op->lease);
			break;
		case ETCD_DELETE:
			keyspace_delete(keyspace, op->span);
			break;
		case ETCD_NESTED:
			run(keyspace, op->nested, arena, results);
			break;
		}
	}
}

struct etcd_reply txn_apply(struct keyspace *keyspace, const struct etcd_txn *txn,
			    struct arena *arena)
{
	const char *refusal = txn_rules_refusal(txn);
	struct etcd_reply reply = { 0 };

	if (refusal)
		return (struct etcd_reply){ .status = -EINVAL, .error = refusal };
	if (!choose(keyspace, txn, arena, &reply.result))
		return (struct etcd_reply){ .status = -ENOENT, .error = KEYSPACE_NO_LEASE };
	run(keyspace, txn, arena, &reply.result);
	keyspace_commit(keyspace);
	reply.revision = keyspace->revision;
	return reply;
}
