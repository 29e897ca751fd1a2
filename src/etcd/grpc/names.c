// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/names.h"

#include <netdb.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/must.h"
#include "config/endpoint.h"
#include "etcd/failure.h"
#include "etcd/grpc/rpc.h"

/* A short command is over by then, and needs only the names that it uses. */
#define FIRST_REFRESH_MS 1000
#define REFRESH_MS 5000

struct name {
	struct rpc_client *client;
	const char *address;
	struct route route;
	struct lookup *lookup; /* while one is under way */
	struct name *next;
};

static bool route_has(const struct route *route, const union target *target)
{
	for (size_t i = 0; i < route->count; i++)
		if (!memcmp(&route->targets[i].v6, &target->v6, sizeof(target->v6)))
			return true;
	return false;
}

/* In any order, since a name server's own rotation could undo that of names_blame(). */
static bool routes_agree(const struct route *a, const struct route *b)
{
	for (size_t i = 0; i < a->count; i++)
		if (!route_has(b, &a->targets[i]))
			return false;
	return a->count == b->count;
}

static void name_take_route(void *arg, const struct route *route)
{
	struct name *name = arg;
	struct arena *arena;

	name->lookup = NULL;
	if (route->count && !routes_agree(route, &name->route))
		name->route = *route;
	if (route->count) {
		rpc_client_resume(name->client);
		return;
	}
	arena = arena_new();
	rpc_client_fail_waiting(
		name->client, WAITING_FOR_ROUTE, name->address,
		arena_printf(arena, FAILURE_UNSENT ": %s", gai_strerror(route->error)));
	arena_free(arena);
}

static struct name *name_find(const struct rpc_client *client, const char *address)
{
	struct name *name;

	LL_FOREACH(client->names.list, name)
		if (!strcasecmp(name->address, address))
			break;
	return name;
}

static struct name *name_refresh(struct rpc_client *client, const char *address)
{
	struct name *name = name_find(client, address);

	if (!name) {
		name = arena_alloc(client->arena, sizeof(*name));
		name->client = client;
		name->address = arena_copy_text(client->arena, address);
		LL_PREPEND(client->names.list, name);
	}
	if (!name->lookup)
		name->lookup = lookup_start(client->loop, address, name_take_route, name);
	return name;
}

static void names_refresh(uv_timer_t *refresh)
{
	struct rpc_client *client = refresh->data;

	for (size_t i = 0; i < client->endpoints.count; i++) {
		const char *address = client->endpoints.ring[i].address;

		if (!endpoint_is_numeric(address))
			name_refresh(client, address);
	}
}

void names_init(struct rpc_client *client)
{
	uv_timer_t *refresh = client->names.refresh = must_calloc(1, sizeof(*refresh));

	uv_timer_init(client->loop, refresh);
	refresh->data = client;
	uv_timer_start(refresh, names_refresh, FIRST_REFRESH_MS, REFRESH_MS);
	uv_unref((uv_handle_t *)refresh);
}

void names_give_route(struct rpc_client *client, struct channel *channel)
{
	channel->route = endpoint_is_numeric(channel->address)
				 ? route_find(channel->address)
				 : name_refresh(client, channel->address)->route;
}

void names_blame(struct rpc_client *client, const struct channel *channel)
{
	struct name *name = name_find(client, channel->address);
	union target *targets, first;

	if (!name || !name->route.count || !channel->route.count)
		return;
	/* An address that answers stays first, unless the name stands for all of etcd's members. */
	if (channel->heard && client->endpoints.count > 1)
		return;
	targets = name->route.targets;
	first = targets[0];
	memmove(targets, targets + 1, (name->route.count - 1) * sizeof(first));
	targets[name->route.count - 1] = first;
}

static void timer_free(uv_handle_t *timer)
{
	free(timer);
}

void names_fini(struct rpc_client *client)
{
	const struct name *name;

	LL_FOREACH(client->names.list, name)
		if (name->lookup)
			lookup_abandon(name->lookup);
	uv_close((uv_handle_t *)client->names.refresh, timer_free);
}
