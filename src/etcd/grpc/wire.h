/* SPDX-License-Identifier: Apache-2.0 */
/* Between etlm's plain data and protobuf messages. */
#ifndef ETLM_ETCD_GRPC_WIRE_H
#define ETLM_ETCD_GRPC_WIRE_H

#include <etcd.pb-c.h>

#include "etcd/txn.h"

/* Returns NULL if the bytes are no such message. */
void *wire_unpack(struct arena *arena, const ProtobufCMessageDescriptor *type, const void *bytes,
		  size_t size);

/*
 * These share strings with their argument. A reply must come from wire_unpack(). Every key on the
 * wire starts with @prefix, which may be NULL, and no key of ours does.
 */
void wire_encode_span(struct arena *arena, const char *prefix, struct etcd_span span, char **key,
		      char **end);
Pb__Txn *wire_encode_txn(struct arena *arena, const char *prefix, const struct etcd_txn *txn);
struct etcd_result wire_decode_result(struct arena *arena, const char *prefix,
				      const Pb__TxnReply *reply);
struct etcd_kv *wire_decode_events(struct arena *arena, const char *prefix,
				   const Pb__WatchReply *reply);

#endif
