/* SPDX-License-Identifier: Apache-2.0 */
/* The transport to a real etcd: gRPC, driven by a libuv loop. */
#ifndef ETLM_ETCD_GRPC_TRANSPORT_H
#define ETLM_ETCD_GRPC_TRANSPORT_H

#include <uv.h>

#include "etcd/access.h"
#include "etcd/transport.h"

struct etcd_grpc_options {
	const char *const *endpoints; /* "host:port" each; copied */
	size_t endpoint_count;
	unsigned deadline_ms;		  /* for each call */
	const struct etcd_access *access; /* may be NULL; copied */
};

/* The loop's thread owns the transport. After close(), the loop must run until it drains. */
typedef struct etcd_transport *etcd_open_fn(uv_loop_t *loop,
					    const struct etcd_grpc_options *options);

/* On gRPC's C core, or on bare HTTP/2, which takes less CPU. */
etcd_open_fn etcd_grpc_open, etcd_lean_open;

/* The endpoint that the next call will use. Like the next one's, it lives until the loop runs. */
const char *etcd_grpc_endpoint(const struct etcd_transport *transport);
/* The endpoints that it was given, then those that it has discovered, then NULL. */
const char *etcd_grpc_known_endpoint(const struct etcd_transport *transport, size_t index);
/* The addresses of the voters as last discovered, each after a space; NULL before that. */
const char *etcd_grpc_voters(const struct etcd_transport *transport);
/* Discovery begins with the first call, and takes no longer than that may. */
bool etcd_grpc_is_discovering(const struct etcd_transport *transport);

/* From now on it moves to the leader, which saves each call a round trip within etcd. */
void etcd_grpc_seek_leader(struct etcd_transport *transport);
/* For later calls. */
void etcd_grpc_set_deadline(struct etcd_transport *transport, unsigned deadline_ms);

#endif
