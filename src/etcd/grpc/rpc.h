/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The life of a gRPC call to etcd: its wait for a route, certificates and a token, its replies, its
 * deadline and its end. Loop thread only.
 */
#ifndef ETLM_ETCD_GRPC_RPC_H
#define ETLM_ETCD_GRPC_RPC_H

#include <protobuf-c/protobuf-c.h>
#include <stdbool.h>

#include "etcd/grpc/discovery.h"
#include "etcd/grpc/endpoints.h"
#include "etcd/grpc/leader.h"
#include "etcd/grpc/login.h"
#include "etcd/grpc/names.h"
#include "etcd/grpc_transport.h"

struct rpc_client {
	struct etcd_transport transport; /* first, so that the two convert */
	uv_loop_t *loop;
	struct arena *arena;
	struct etcd_access access; /* never changes, so any thread may read it */
	unsigned deadline_ms;
	struct carrier *carrier;
	struct endpoints endpoints;
	struct names names;
	struct login login;
	struct discovery discovery;
	struct leader_search leader_search;
	struct rpc *rpcs;
	unsigned readings; /* of files, under way */
	bool loading_tls, upkeep_denied, closing;
};

struct rpc_method {
	const char *path;
	const ProtobufCMessageDescriptor *reply_type;
	bool streams;
	/* Nobody asked for it, so its failure must not cost others their streams. */
	bool in_background;
	/* IF_AT_HAND waits for a login only once etcd has insisted, as its later releases do. */
	enum { TOKEN_AWAITED, TOKEN_IF_AT_HAND, TOKEN_NEVER } token;
	unsigned least_deadline_ms;
	/* Optional. Returns why @reply is really a failure, or NULL. */
	const char *(*refusal)(const struct rpc *rpc, const void *reply);
	/* @reply lives in @arena, until the return. A call that does not stream is then over. */
	void (*replied)(struct rpc *rpc, const void *reply, struct arena *arena);
	/* The call is over. If the member was to blame, the client has moved on already. */
	void (*failed)(struct rpc *rpc, int status, const char *why);
};

enum rpc_wait { WAITING_FOR_NOTHING, WAITING_FOR_ROUTE, WAITING_FOR_TLS_FILES, WAITING_FOR_TOKEN };

struct rpc {
	const struct rpc_method *method;
	struct rpc_client *client;
	struct channel *channel;
	bool cancelled;	       /* it is about to fail */
	bool silent;	       /* no further callback comes */
	unsigned login_serial; /* when it was sent */

	/* The rest is private to rpc.c. */
	void *call; /* the carrier's; NULL while it is not sent */
	enum rpc_wait wait;
	void *request; /* packed; kept until it is answered */
	size_t request_size;
	unsigned resends;
	bool has_token;
	char *why; /* overrules the carrier's, if set */
	uv_timer_t deadline;
	struct rpc *prev, *next;
};

/* Takes over @carrier. */
struct rpc_client *rpc_client_open(uv_loop_t *loop, struct carrier *carrier,
				   const struct etcd_grpc_options *options);
/* Abandons every call, and frees the client once gRPC has let go of them. */
void rpc_client_close(struct rpc_client *client);
void rpc_client_free_if_done(struct rpc_client *client);

static inline struct rpc_client *rpc_client_of(struct etcd_transport *transport)
{
	return (struct rpc_client *)transport;
}

/* Runs @read on another thread, then @take on the loop, even if the client is closing by then. */
void rpc_client_read_files(struct rpc_client *client, void *(*read)(const struct etcd_access *),
			   void (*take)(struct rpc_client *, void *result));
/* For a move. Other calls may finish, since cutting them short would make their outcome unknown. */
void rpc_client_end_streams(struct rpc_client *client);
/* Sends the calls that need wait no longer. */
void rpc_client_resume(struct rpc_client *client);
/* Makes the calls that wait for this fail soon; with an @address, only those to it. */
void rpc_client_fail_waiting(struct rpc_client *client, enum rpc_wait wait, const char *address,
			     const char *why);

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
