// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/wire.h"

#include <string.h>

#include "base/must.h"

/* The spare zero byte ends each unpacked key and value, which then need no copy. */
static void *unpack_alloc(void *arena, size_t size)
{
	return arena_alloc(arena, size + 1);
}

static void unpack_free(void *arena, void *memory)
{
	/* It goes with the arena. */
	(void)arena;
	(void)memory;
}

void *wire_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *bytes,
		  size_t size)
{
	ProtobufCAllocator allocator = { unpack_alloc, unpack_free, arena };

	return protobuf_c_message_unpack(type, &allocator, size, bytes);
}

static void *message_new(struct arena *arena, const ProtobufCMessageDescriptor *type)
{
	void *message = arena_alloc(arena, type->sizeof_message);

	protobuf_c_message_init(type, message);
	return message;
}

static char *encode_key(struct arena *arena, const char *prefix, const char *key)
{
	char *joined;

	if (!prefix)
		return (char *)key;
	joined = arena_alloc(arena, strlen(prefix) + strlen(key) + 1);
	stpcpy(stpcpy(joined, prefix), key);
	return joined;
}

void wire_encode_span(struct arena *arena, const char *prefix, struct etcd_span span, char **key,
		      char **end)
{
	*key = encode_key(arena, prefix, span.key);
	*end = span.end && *span.end ? encode_key(arena, prefix, span.end) : NULL;
}

static Pb__Compare *encode_compare(struct arena *arena, const char *prefix,
				   const struct etcd_compare *compare)
{
	Pb__Compare *message = message_new(arena, &pb__compare__descriptor);

	wire_encode_span(arena, prefix, compare->span, &message->key, &message->end);
	switch (compare->test) {
	case ETCD_UNCHANGED_SINCE:
		/* etcd has no "at most". */
		message->relation = PB__COMPARE__RELATION__LESS;
		message->subject = PB__COMPARE__SUBJECT__WRITTEN_AT;
		message->written_at = compare->revision + (compare->revision < INT64_MAX);
		break;
	case ETCD_WRITTEN_AT:
		message->subject = PB__COMPARE__SUBJECT__WRITTEN_AT;
		message->written_at = compare->revision;
		break;
	case ETCD_EXISTS:
		message->relation = PB__COMPARE__RELATION__GREATER;
		message->subject = PB__COMPARE__SUBJECT__WRITTEN_AT;
		break;
	case ETCD_VALUE_IS:
		message->subject = PB__COMPARE__SUBJECT__VALUE;
		message->value = (char *)compare->value;
		break;
	}
	return message;
}

static Pb__Op *encode_op(struct arena *arena, const char *prefix, const struct etcd_op *op)
{
	Pb__Op *message = message_new(arena, &pb__op__descriptor);

	switch (op->kind) {
	case ETCD_GET:
		message->get = message_new(arena, &pb__get__descriptor);
		wire_encode_span(arena, prefix, op->span, &message->get->key, &message->get->end);
		message->get->limit = op->limit;
		break;
	case ETCD_PUT:
		message->put = message_new(arena, &pb__put__descriptor);
		message->put->key = encode_key(arena, prefix, op->span.key);
		message->put->value = (char *)op->value;
		message->put->lease = op->lease;
		break;
	case ETCD_DELETE:
		message->del = message_new(arena, &pb__delete__descriptor);
		wire_encode_span(arena, prefix, op->span, &message->del->key, &message->del->end);
		break;
	case ETCD_NESTED:
		message->nested = wire_encode_txn(arena, prefix, op->nested);
		break;
	}
	return message;
}

static Pb__Op **encode_branch(struct arena *arena, const char *prefix,
			      const struct etcd_branch *branch, size_t *count)
{
	Pb__Op **ops = arena_alloc(arena, branch->count * sizeof(Pb__Op *));

	for (const struct etcd_op *op = branch->first; op; op = op->next)
		ops[(*count)++] = encode_op(arena, prefix, op);
	return ops;
}

Pb__Txn *wire_encode_txn(struct arena *arena, const char *prefix, const struct etcd_txn *txn)
{
	Pb__Txn *message = message_new(arena, &pb__txn__descriptor);

	message->compares = arena_alloc(arena, txn->compare_count * sizeof(Pb__Compare *));
	for (const struct etcd_compare *compare = txn->compares; compare; compare = compare->next)
		message->compares[message->n_compares++] = encode_compare(arena, prefix, compare);
	message->then = encode_branch(arena, prefix, &txn->then, &message->n_then);
	message->otherwise = encode_branch(arena, prefix, &txn->otherwise, &message->n_otherwise);
	return message;
}

static const char *decode_text(ProtobufCBinaryData bytes)
{
	return bytes.len ? (const char *)bytes.data : "";
}

static struct etcd_kv decode_pair(const char *prefix, const Pb__Pair *pair)
{
	/* Whatever sorts between two keys with the prefix has it too. */
	size_t skipped = prefix ? strnlen(prefix, pair->key.len) : 0;

	return (struct etcd_kv){
		.key = decode_text(pair->key) + skipped,
		.key_size = pair->key.len - skipped,
		.value = decode_text(pair->value),
		.value_size = pair->value.len,
		.revision = pair->written_at,
		.lease = pair->lease,
	};
}

static struct etcd_result decode_get(struct arena *arena, const char *prefix,
				     const Pb__GetReply *reply)
{
	struct etcd_kv *kvs = arena_alloc(arena, reply->n_pairs * sizeof(*kvs));

	for (size_t i = 0; i < reply->n_pairs; i++)
		kvs[i] = decode_pair(prefix, reply->pairs[i]);
	return (struct etcd_result){
		.more = reply->more, .count = reply->n_pairs, .total = reply->total, .kvs = kvs
	};
}

struct etcd_result wire_decode_result(struct arena *arena, const char *prefix,
				      const Pb__TxnReply *reply)
{
	struct etcd_result *results = arena_alloc(arena, reply->n_replies * sizeof(*results));

	for (size_t i = 0; i < reply->n_replies; i++) {
		if (reply->replies[i]->get)
			results[i] = decode_get(arena, prefix, reply->replies[i]->get);
		else if (reply->replies[i]->nested)
			results[i] = wire_decode_result(arena, prefix, reply->replies[i]->nested);
	}
	return (struct etcd_result){
		.succeeded = reply->succeeded,
		.count = reply->n_replies,
		.results = results,
	};
}

struct etcd_kv *wire_decode_events(struct arena *arena, const char *prefix,
				   const Pb__WatchReply *reply)
{
	static const Pb__Pair missing = PB__PAIR__INIT;
	struct etcd_kv *events = arena_alloc(arena, reply->n_events * sizeof(*events));

	for (size_t i = 0; i < reply->n_events; i++) {
		const Pb__Event *event = reply->events[i];

		events[i] = decode_pair(prefix, event->pair ? event->pair : &missing);
		events[i].deleted = event->deleted;
	}
	return events;
}
