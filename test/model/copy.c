// SPDX-License-Identifier: Apache-2.0
#include "model/copy.h"

struct etcd_span copy_span(struct arena *arena, struct etcd_span span)
{
	/* On the wire an empty end is no end. */
	return (struct etcd_span){
		.key = arena_copy_text(arena, span.key),
		.end = span.end && *span.end ? arena_copy_text(arena, span.end) : NULL,
	};
}

static void copy_branch(struct etcd_branch *to, const struct etcd_branch *from)
{
	struct arena *arena = to->arena;

	for (const struct etcd_op *op = from->first; op; op = op->next) {
		struct etcd_span span = copy_span(arena, op->span);

		switch (op->kind) {
		case ETCD_GET:
			etcd_get(to, span)->limit = op->limit;
			break;
		case ETCD_PUT:
			etcd_put(to, span.key, arena_copy_text(arena, op->value))->lease =
				op->lease;
			break;
		case ETCD_DELETE:
			etcd_delete(to, span);
			break;
		case ETCD_NESTED:
			etcd_nest(to, copy_txn(arena, op->nested));
			break;
		}
	}
}

struct etcd_txn *copy_txn(struct arena *arena, const struct etcd_txn *txn)
{
	struct etcd_txn *copy = etcd_txn_new(arena);

	for (const struct etcd_compare *from = txn->compares; from; from = from->next) {
		struct etcd_compare *to = arena_alloc(arena, sizeof(*to));

		*to = *from;
		to->span = copy_span(arena, from->span);
		to->value = arena_copy_text(arena, from->value);
		to->next = copy->compares;
		copy->compares = to;
		copy->compare_count++;
	}
	copy_branch(&copy->then, &txn->then);
	copy_branch(&copy->otherwise, &txn->otherwise);
	return copy;
}
