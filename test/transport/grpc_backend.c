// SPDX-License-Identifier: Apache-2.0
#include <check.h>
#include <stdlib.h>

#include "base/must.h"
#include "etcd/grpc_transport.h"
#include "support/etcd_cluster.h"
#include "transport/backend.h"

struct grpc_backend {
	struct backend backend; /* first, so that the two convert */
	uv_loop_t loop;
	struct etcd_grpc_options options;
};

etcd_open_fn *grpc_backend_open = etcd_grpc_open;

static struct grpc_backend *grpc_of(struct backend *self)
{
	return (struct grpc_backend *)self;
}

/* Check's timeout ends a wait for what never comes. */
static void step(struct backend *self)
{
	uv_run(&grpc_of(self)->loop, UV_RUN_ONCE);
}

static void pass_time(struct backend *self, unsigned ms)
{
	(void)self;
	uv_sleep(ms);
}

static void reconnect(struct backend *self)
{
	self->transport = grpc_backend_open(&grpc_of(self)->loop, &grpc_of(self)->options);
}

static void free_backend(struct backend *self)
{
	if (self->transport)
		self->transport->close(self->transport);
	uv_run(&grpc_of(self)->loop, UV_RUN_DEFAULT);
	ck_assert_int_eq(uv_loop_close(&grpc_of(self)->loop), 0);
	if (self->cluster)
		etcd_cluster_free(self->cluster);
	free(self);
}

struct backend *grpc_backend_new_bare(void)
{
	struct backend *self = must_calloc(1, sizeof(struct grpc_backend));

	*self = (struct backend){
		.loop = &grpc_of(self)->loop,
		.step = step,
		.pass_time = pass_time,
		.reconnect = reconnect,
		.free = free_backend,
	};
	ck_assert_int_eq(uv_loop_init(self->loop), 0);
	return self;
}

void grpc_backend_aim(struct backend *self, const struct etcd_grpc_options *options)
{
	if (self->transport)
		self->transport->close(self->transport);
	grpc_of(self)->options = *options;
	reconnect(self);
}

struct backend *grpc_backend_new(size_t member_count, unsigned deadline_ms)
{
	struct backend *self = grpc_backend_new_bare();

	self->cluster = etcd_cluster_new(member_count);
	grpc_backend_aim(self, &(struct etcd_grpc_options){ etcd_cluster_endpoints(self->cluster),
							    member_count, deadline_ms, NULL });
	return self;
}
