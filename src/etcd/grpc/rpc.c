// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/rpc.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/must.h"
#include "etcd/grpc/failure.h"
#include "etcd/grpc/wire.h"

static void client_free_if_done(struct rpc_client *client)
{
	if (!client->closing || client->rpcs)
		return;
	endpoints_fini(&client->endpoints);
	client->carrier->close(client->carrier);
	free(client);
}

static void rpc_free(uv_handle_t *deadline)
{
	struct rpc *rpc = deadline->data;
	struct rpc_client *client = rpc->client;

	client->carrier->call_free(rpc->call);
	endpoints_put_channel(rpc->channel);
	DL_DELETE(client->rpcs, rpc);
	free(rpc);
	client_free_if_done(client);
}

/* Makes the call end soon, with @why as its error. */
static void cancel(struct rpc *rpc, const char *why)
{
	rpc->cancelled = true;
	rpc->client->carrier->call_cancel(rpc->call, why);
}

void rpc_abandon(struct rpc *rpc)
{
	rpc->silent = true;
	cancel(rpc, "abandoned");
}

/* Other calls are left to finish, since cutting them short would make their outcome unknown. */
static void leave_endpoint(struct rpc_client *client)
{
	struct rpc *rpc;

	DL_FOREACH(client->rpcs, rpc) {
		if (rpc->method->streams)
			cancel(rpc, "moved to another endpoint");
	}
	endpoints_rotate(&client->endpoints);
}

static void report_failure(struct rpc *rpc, const char *message, size_t size)
{
	struct arena *arena = arena_new();
	const char *text = size ? arena_copy(arena, message, size) : "ended without a reply";
	struct failure failure = failure_classify(text);

	/* Calls that fail together move the client only once. */
	if (failure.blames_member && rpc->channel == rpc->client->endpoints.channel)
		leave_endpoint(rpc->client);
	rpc->silent = true;
	rpc->method->failed(rpc, failure.status,
			    arena_printf(arena, "%s: %s", rpc->channel->address, text));
	arena_free(arena);
}

void rpc_take_end(struct rpc *rpc, const char *why, size_t size)
{
	if (!rpc->silent)
		report_failure(rpc, why, size);
	uv_close((uv_handle_t *)&rpc->deadline, rpc_free);
}

void rpc_take_message(struct rpc *rpc, const void *bytes, size_t size)
{
	static const char garbled[] = "the reply is not etcd's";
	struct arena *arena;
	const void *reply;

	if (rpc->silent)
		return;
	arena = arena_new();
	reply = wire_unpack(arena, rpc->method->reply_type, bytes, size);
	/* Any other call has yet to end. */
	if (rpc->method->streams)
		uv_timer_stop(&rpc->deadline);
	if (reply) {
		rpc->silent = !rpc->method->streams;
		rpc->method->replied(rpc, reply, arena);
	} else {
		cancel(rpc, garbled);
		report_failure(rpc, garbled, sizeof(garbled) - 1);
	}
	arena_free(arena);
}

static void deadline_passed(uv_timer_t *deadline)
{
	cancel(deadline->data, "no reply in time");
}

void rpc_exchange(struct rpc *rpc, const ProtobufCMessage *request)
{
	if (request) {
		uv_update_time(rpc->client->loop);
		uv_timer_start(&rpc->deadline, deadline_passed, rpc->client->deadline_ms, 0);
	}
	rpc->client->carrier->call_exchange(rpc->call, request);
}

void *rpc_new(struct rpc_client *client, const struct rpc_method *method, size_t size)
{
	struct rpc *rpc = must_calloc(1, size);

	rpc->method = method;
	rpc->client = client;
	rpc->channel = endpoints_get_channel(&client->endpoints);
	rpc->call = client->carrier->call_new(rpc->channel->link, rpc);
	uv_timer_init(client->loop, &rpc->deadline);
	rpc->deadline.data = rpc;
	DL_APPEND(client->rpcs, rpc);
	return rpc;
}

struct rpc_client *rpc_client_open(uv_loop_t *loop, struct carrier *carrier,
				   const struct etcd_grpc_options *options)
{
	struct rpc_client *client = must_calloc(1, sizeof(*client));

	client->loop = loop;
	client->deadline_ms = options->deadline_ms;
	client->carrier = carrier;
	endpoints_init(&client->endpoints, client->carrier, options->endpoints,
		       options->endpoint_count);
	return client;
}

void rpc_client_close(struct rpc_client *client)
{
	struct rpc *rpc;

	DL_FOREACH(client->rpcs, rpc)
		rpc_abandon(rpc);
	client->closing = true;
	client_free_if_done(client);
}
