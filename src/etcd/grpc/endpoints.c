// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/endpoints.h"

#include <grpc/grpc_security.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"

static const struct {
	const char *name;
	int value;
} settings[] = {
	/* Each filter and each probe costs CPU on every call. */
	{ GRPC_ARG_MINIMAL_STACK, 1 },
	{ GRPC_ARG_ENABLE_CHANNELZ, 0 },
	{ GRPC_ARG_HTTP2_BDP_PROBE, 0 },
	/* Without probes the window never grows, so it starts wide. */
	{ GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20 },
	{ GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, -1 },
	/* Only our caller can tell whether a write may be repeated. */
	{ GRPC_ARG_ENABLE_RETRIES, 0 },
	/* Neither the environment nor DNS may redirect or reconfigure us. */
	{ GRPC_ARG_ENABLE_HTTP_PROXY, 0 },
	{ GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1 },
	/* The shared pool would hand a new channel the old one's connection and backoff. */
	{ GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1 },
};

static struct channel *channel_new(const char *address)
{
	grpc_channel_credentials *plaintext = grpc_insecure_credentials_create();
	struct channel *channel = must_calloc(1, sizeof(*channel));
	struct arena *arena = arena_new();
	grpc_arg args[ARRAY_SIZE(settings)];

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		args[i] = (grpc_arg){
			.type = GRPC_ARG_INTEGER,
			.key = (char *)settings[i].name,
			.value.integer = settings[i].value,
		};
	}
	/* Without a scheme, a host that is named like one ("unix") would be taken for it. */
	channel->grpc = grpc_channel_create(arena_printf(arena, "dns:///%s", address), plaintext,
					    &(grpc_channel_args){ ARRAY_SIZE(args), args });
	channel->address = address;
	channel->references = 1;
	arena_free(arena);
	grpc_channel_credentials_release(plaintext);
	return channel;
}

struct channel *endpoints_get_channel(struct endpoints *endpoints)
{
	if (!endpoints->channel)
		endpoints->channel = channel_new(endpoints->addresses[endpoints->current]);
	endpoints->channel->references++;
	return endpoints->channel;
}

void endpoints_put_channel(struct channel *channel)
{
	if (--channel->references)
		return;
	grpc_channel_destroy(channel->grpc);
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

void endpoints_init(struct endpoints *endpoints, const char *const *addresses, size_t count)
{
	struct arena *arena = arena_new();

	ASSERT(count > 0);
	*endpoints = (struct endpoints){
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
