/* SPDX-License-Identifier: Apache-2.0 */
/* The life of a gRPC call to etcd: its replies, its deadline and its end. Loop thread only. */
#ifndef ETLM_ETCD_GRPC_RPC_H
#define ETLM_ETCD_GRPC_RPC_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "etcd/grpc/endpoints.h"
#include "etcd/grpc_transport.h"

struct rpc;

struct rpc_client {
	struct etcd_transport transport; /* first, so that the two convert */
	uv_loop_t *loop;
	unsigned deadline_ms;
	struct carrier *carrier;
	struct endpoints endpoints;
	struct rpc *rpcs;
	struct rpc *renewals; /* the stream for lease renewals, or NULL */
	bool closing;
};

struct rpc_method {
	const char *path;
	const ProtobufCMessageDescriptor *reply_type;
	bool streams;
	/* @reply lives in @arena, until the return. A call that does not stream is then over. */
	void (*replied)(struct rpc *rpc, const void *reply, struct arena *arena);
	/* The call is over. If the member was to blame, the client has moved on already. */
	void (*failed)(struct rpc *rpc, int status, const char *error);
};

struct rpc {
	const struct rpc_method *method;
	struct rpc_client *client;
	struct channel *channel;
	bool cancelled; /* it is about to fail */

	/* The rest is private to rpc.c. */
	void *call; /* the carrier's */
	uv_timer_t deadline;
	bool silent;
	struct rpc *prev, *next;
};

/* Takes over @carrier. */
struct rpc_client *rpc_client_open(uv_loop_t *loop, struct carrier *carrier,
				   const struct etcd_grpc_options *options);
/* Abandons every call, and frees the client once gRPC has let go of them. */
void rpc_client_close(struct rpc_client *client);

static inline struct rpc_client *rpc_client_of(struct etcd_transport *transport)
{
	return (struct rpc_client *)transport;
}

/* Returns @size zeroed bytes that begin with a struct rpc. They are freed when the call is over. */
void *rpc_new(struct rpc_client *client, const struct rpc_method *method, size_t size);

/*
 * Sends @request and waits, until the deadline, for one reply. With NULL it sends nothing and
 * waits for as long as it takes. It must follow rpc_new(); a stream may do it again after a reply.
 */
void rpc_exchange(struct rpc *rpc, const ProtobufCMessage *request);

/* Ends the call with no further callback. */
void rpc_abandon(struct rpc *rpc);

/* For the carrier. @why is etcd's error or the carrier's own, without a NUL; it may be empty. */
void rpc_take_message(struct rpc *rpc, const void *bytes, size_t size);
void rpc_take_end(struct rpc *rpc, const char *why, size_t size);

#endif
