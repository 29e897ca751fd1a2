// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/endpoints.h"

#include <stdlib.h>
#include <string.h>

#include "base/must.h"

static struct channel *channel_new(struct carrier *carrier, const char *address)
{
	struct channel *channel = must_calloc(1, sizeof(*channel));

	*channel = (struct channel){ carrier, carrier->link_new(carrier, address), address, 1 };
	return channel;
}

struct channel *endpoints_get_channel(struct endpoints *endpoints)
{
	if (!endpoints->channel)
		endpoints->channel =
			channel_new(endpoints->carrier, endpoints->addresses[endpoints->current]);
	endpoints->channel->references++;
	return endpoints->channel;
}

void endpoints_put_channel(struct channel *channel)
{
	if (--channel->references)
		return;
	channel->carrier->link_free(channel->link);
	free(channel);
}

static void leave_channel(struct endpoints *endpoints)
{
	if (endpoints->channel)
		endpoints_put_channel(endpoints->channel);
	endpoints->channel = NULL;
}

void endpoints_rotate(struct endpoints *endpoints)
{
	leave_channel(endpoints);
	endpoints->current = (endpoints->current + 1) % endpoints->count;
}

void endpoints_init(struct endpoints *endpoints, struct carrier *carrier,
		    const char *const *addresses, size_t count)
{
	struct arena *arena = arena_new();

	ASSERT(count > 0);
	*endpoints = (struct endpoints){
		.carrier = carrier,
		.arena = arena,
		.addresses = arena_alloc(arena, count * sizeof(*addresses)),
		.count = count,
	};
	for (size_t i = 0; i < count; i++)
		endpoints->addresses[i] = arena_copy(arena, addresses[i], strlen(addresses[i]));
}

void endpoints_fini(struct endpoints *endpoints)
{
	leave_channel(endpoints);
	arena_free(endpoints->arena);
}
