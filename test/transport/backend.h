/* SPDX-License-Identifier: Apache-2.0 */
/* An empty etcd, real or in memory, and a transport to it that a test drives the same way. */
#ifndef ETLM_TEST_TRANSPORT_BACKEND_H
#define ETLM_TEST_TRANSPORT_BACKEND_H

#include "etcd/grpc_transport.h"

struct backend {
	struct etcd_transport *transport;
	struct memory_etcd *memory;   /* the in-memory backend's */
	struct etcd_cluster *cluster; /* the gRPC backend's; freed with it, unless NULL */
	uv_loop_t *loop;	      /* the gRPC backend's */

	/* Lets something happen. The test fails if nothing will. */
	void (*step)(struct backend *self);
	void (*pass_time)(struct backend *self, unsigned ms);
	/* Replaces the transport, which the test has closed. */
	void (*reconnect)(struct backend *self);
	void (*free)(struct backend *self);
};

/* Long enough that no healthy call misses it, however busy the machine. */
#define PATIENT_DEADLINE_MS 30000

/* How the gRPC backend opens its transport. A fixture may change it. */
extern etcd_open_fn *grpc_backend_open;

struct backend *memory_backend_new(void);
struct backend *grpc_backend_new(size_t member_count, unsigned deadline_ms);
/* With neither a cluster nor a transport yet. */
struct backend *grpc_backend_new_bare(void);
/* Closes its transport, if it has one, and opens another. */
void grpc_backend_aim(struct backend *self, const struct etcd_grpc_options *options);

#endif
