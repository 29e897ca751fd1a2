/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What moves the bytes of a gRPC call. Loop thread only.
 *
 * A carrier reports through rpc_take_message() and rpc_take_end(), never from inside one of these
 * functions. Each call gets exactly one end, and no message after it.
 */
#ifndef ETLM_ETCD_GRPC_CARRIER_H
#define ETLM_ETCD_GRPC_CARRIER_H

#include <protobuf-c/protobuf-c.h>
#include <uv.h>

/* Without this header, a member that has lost its leader goes quiet instead of saying so. */
#define LEADER_HEADER "hasleader"
#define LEADER_HEADER_VALUE "true"

struct rpc;

struct carrier {
	/* A way to one address, which outlives it. It is freed only once its calls are. */
	void *(*link_new)(struct carrier *self, const char *address);
	void (*link_free)(void *link);

	void *(*call_new)(void *link, struct rpc *rpc);
	/* Sends @request, unless it is NULL, and wants one more message. */
	void (*call_exchange)(void *call, const ProtobufCMessage *request);
	/* Makes the call end soon. @why is static. */
	void (*call_cancel)(void *call, const char *why);
	/* After its end. */
	void (*call_free)(void *call);

	/* After the last link. */
	void (*close)(struct carrier *self);
};

/* On gRPC's C core, with a thread that polls it. */
struct carrier *core_carrier_open(uv_loop_t *loop);
/* On nghttp2. Only the lookup of a name leaves the loop's thread. */
struct carrier *lean_carrier_open(uv_loop_t *loop);

#endif
