// SPDX-License-Identifier: Apache-2.0
#include <check.h>
#include <stdlib.h>

#include "base/must.h"
#include "model/memory_etcd.h"
#include "transport/backend.h"

struct memory_backend {
	struct backend backend; /* first, so that the two convert */
	uint64_t now_ms;
};

static void step(struct backend *self)
{
	ck_assert_msg(memory_etcd_pending(self->memory), "waiting for what will never happen");
	memory_etcd_advance(self->memory, 0, MEMORY_NORMAL);
}

static void pass_time(struct backend *self, unsigned ms)
{
	struct memory_backend *backend = (struct memory_backend *)self;

	backend->now_ms += ms;
	memory_etcd_set_time(self->memory, backend->now_ms);
}

static void reconnect(struct backend *self)
{
	self->transport = memory_etcd_connect(self->memory);
}

static void free_backend(struct backend *self)
{
	memory_etcd_free(self->memory);
	free(self);
}

struct backend *memory_backend_new(void)
{
	struct backend *self = must_calloc(1, sizeof(struct memory_backend));

	*self = (struct backend){
		.memory = memory_etcd_new(),
		.step = step,
		.pass_time = pass_time,
		.reconnect = reconnect,
		.free = free_backend,
	};
	reconnect(self);
	return self;
}
