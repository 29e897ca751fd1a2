// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/endpoints.h"

#include <stdlib.h>
#include <string.h>

#include "base/must.h"

struct channel *endpoints_open_channel(const struct endpoints *endpoints, const char *address)
{
	size_t size = strlen(address) + 1;
	struct channel *channel = must_calloc(1, sizeof(*channel) + size);
	const char *port = strrchr(address, ':');

	ASSERT(port && port > address);
	channel->authority = must_copy_text(address);
	if (port[-1] == '.')
		memcpy(channel->authority + (port - address) - 1, port, strlen(port) + 1);
	channel->carrier = endpoints->carrier;
	channel->references = 1;
	memcpy(channel->address, address, size);
	return channel;
}

struct channel *endpoints_get_channel(struct endpoints *endpoints)
{
	if (!endpoints->channel)
		endpoints->channel = endpoints_open_channel(
			endpoints, endpoints->ring[endpoints->current].address);
	endpoints->channel->references++;
	return endpoints->channel;
}

void endpoints_put_channel(struct channel *channel)
{
	if (--channel->references)
		return;
	if (channel->link)
		channel->carrier->link_free(channel->link);
	free(channel->authority);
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

bool endpoints_move_to(struct endpoints *endpoints, struct channel *channel)
{
	const struct ring_entry *entry = endpoints_find(endpoints, channel->address);

	if (!entry)
		return false;
	channel->references++;
	leave_channel(endpoints);
	endpoints->channel = channel;
	endpoints->current = entry - endpoints->ring;
	return true;
}

void endpoints_drop_dead_channel(struct endpoints *endpoints)
{
	const struct channel *channel = endpoints->channel;

	if (channel && channel->references == 1 && channel->link &&
	    endpoints->carrier->link_is_down(channel->link))
		leave_channel(endpoints);
}

struct ring_entry *endpoints_find(const struct endpoints *endpoints, const char *address)
{
	for (size_t i = 0; i < endpoints->count; i++) {
		if (!strcasecmp(endpoints->ring[i].address, address))
			return &endpoints->ring[i];
	}
	return NULL;
}

static struct ring_entry *ring_append(struct endpoints *endpoints, const char *address)
{
	struct ring_entry *entry = APPEND(endpoints->ring, endpoints->count);

	entry->address = must_copy_text(address);
	return entry;
}

static void ring_cut(struct endpoints *endpoints, size_t count)
{
	while (endpoints->count > count)
		free(endpoints->ring[--endpoints->count].address);
}

static size_t ring_include(struct endpoints *endpoints, const char *address)
{
	const struct ring_entry *entry = endpoints_find(endpoints, address);

	if (!entry)
		entry = ring_append(endpoints, address);
	return entry - endpoints->ring;
}

void endpoints_set_discovered(struct endpoints *endpoints, const char *const *addresses,
			      size_t count)
{
	const char *in_use = strdupa(endpoints->ring[endpoints->current].address);

	ring_cut(endpoints, endpoints->given_count);
	for (size_t i = 0; i < count; i++)
		ring_include(endpoints, addresses[i]);
	endpoints->current = ring_include(endpoints, in_use);
}

void endpoints_init(struct endpoints *endpoints, struct carrier *carrier,
		    const char *const *addresses, size_t count)
{
	ASSERT(count > 0);
	*endpoints = (struct endpoints){ .carrier = carrier, .given_count = count };
	for (size_t i = 0; i < count; i++)
		ring_append(endpoints, addresses[i]);
}

void endpoints_fini(struct endpoints *endpoints)
{
	leave_channel(endpoints);
	ring_cut(endpoints, 0);
	free(endpoints->ring);
}
