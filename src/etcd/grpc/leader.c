// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/leader.h"

#include "etcd/grpc/rpc.h"
#include "etcd/grpc/wire.h"

#define SEARCH_MS 30000

static void leader_ask(struct rpc_client *client, const char *address);

/* It moves only to a member that has just answered, so a dead one costs no call a deadline. */
static void leader_replied(struct rpc *rpc, const void *message, struct arena *arena)
{
	struct endpoints *endpoints = &rpc->client->endpoints;
	const Pb__StatusReply *status = message;
	const bool is_in_use = rpc->channel == endpoints->channel;
	const bool leads = status->header && status->header->member == status->leader;

	(void)arena;
	if (leads && !is_in_use && endpoints_move_to(endpoints, rpc->channel))
		rpc_client_end_streams(rpc->client);
	for (size_t i = 0; !leads && is_in_use && i < endpoints->count; i++)
		if (i != endpoints->current)
			leader_ask(rpc->client, endpoints->ring[i].address);
}

static void leader_failed(struct rpc *rpc, int status, const char *why)
{
	(void)rpc, (void)status, (void)why;
}

/* With a NULL @address, the member in use. */
static void leader_ask(struct rpc_client *client, const char *address)
{
	static const struct rpc_method method = {
		.path = "/etcdserverpb.Maintenance/Status",
		.reply_type = &pb__status_reply__descriptor,
		.in_background = true,
		.token = TOKEN_IF_AT_HAND,
		.replied = leader_replied,
		.failed = leader_failed,
	};
	struct rpc *rpc = rpc_new(client, &method, sizeof(*rpc));
	Pb__Status request = PB__STATUS__INIT;

	if (address) {
		endpoints_put_channel(rpc->channel);
		rpc->channel = endpoints_open_channel(&client->endpoints, address);
	}
	rpc_exchange(rpc, &request.base);
}

void leader_poll(struct rpc_client *client)
{
	struct leader_search *search = &client->leader_search;

	if (!search->wanted || client->endpoints.count == 1 ||
	    uv_now(client->loop) < search->due_ms)
		return;
	search->due_ms = uv_now(client->loop) + SEARCH_MS;
	leader_ask(client, NULL);
}
