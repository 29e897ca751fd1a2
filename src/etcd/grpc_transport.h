/* SPDX-License-Identifier: Apache-2.0 */
/* The transport to a real etcd: gRPC's C core, driven by a libuv loop. */
#ifndef ETLM_ETCD_GRPC_TRANSPORT_H
#define ETLM_ETCD_GRPC_TRANSPORT_H

#include <uv.h>

#include "etcd/transport.h"

struct etcd_grpc_options {
	const char *const *endpoints; /* "host:port" each; copied */
	size_t endpoint_count;
	unsigned deadline_ms; /* for each call */
};

/* The loop's thread owns the transport. After close(), the loop must run until it drains. */
struct etcd_transport *etcd_grpc_open(uv_loop_t *loop, const struct etcd_grpc_options *options);

/* The endpoint that the next call will use. */
const char *etcd_grpc_endpoint(const struct etcd_transport *transport);

#endif
