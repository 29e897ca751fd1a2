/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What moves the bytes of a gRPC call. Loop thread only.
 *
 * A carrier reports through rpc_take_message() and rpc_take_end(), never from inside one of these
 * functions. Each call gets exactly one end, and no message after it.
 */
#ifndef ETLM_ETCD_GRPC_CARRIER_H
#define ETLM_ETCD_GRPC_CARRIER_H

#include <uv.h>

#include "etcd/grpc/lookup.h"
#include "etcd/grpc/tls_files.h"

/* Without this header, a member that has lost its leader goes quiet instead of saying so. */
#define LEADER_HEADER "hasleader"
#define LEADER_HEADER_VALUE "true"
#define TOKEN_HEADER "token"

struct rpc;

struct carrier {
	/*
	 * A way to one address by its route, which both outlive it. It is freed only once its calls
	 * are.
	 * @files is NULL for plain text.
	 */
	void *(*link_new)(struct carrier *self, const char *address, const struct route *route,
			  struct tls_files *files);
	/* Of a link that has had calls, and has none now: another would need a new connection. */
	bool (*link_is_down)(void *link);
	void (*link_free)(void *link);

	/* The first exchange must follow at once. @token may be NULL. */
	void *(*call_new)(void *link, struct rpc *rpc, const char *token);
	/* Sends a copy of @request, unless it is NULL, and wants one more message. */
	void (*call_exchange)(void *call, const void *request, size_t size);
	/* Makes the call end soon. @why is static. */
	void (*call_cancel)(void *call, const char *why);
	/* Once its end has been reported, or while it is. */
	void (*call_free)(void *call);

	/* After the last link. */
	void (*close)(struct carrier *self);
};

/* On gRPC's C core, with a thread that polls it. */
struct carrier *core_carrier_open(uv_loop_t *loop);
/* On nghttp2. Only the lookup of a name leaves the loop's thread. */
struct carrier *lean_carrier_open(uv_loop_t *loop);

#endif
