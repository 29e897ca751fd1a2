// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/discovery.h"

#include <stdlib.h>
#include <string.h>

#include "base/log.h"
#include "base/must.h"
#include "config/endpoint.h"
#include "etcd/failure.h"
#include "etcd/grpc/rpc.h"
#include "etcd/grpc/wire.h"

#define REDISCOVER_MS 5000
#define MAX_DISCOVERED 32

/* Returns "host:port", or NULL if @url is no way for this client to reach that member. */
static const char *usable_address(const struct rpc *rpc, struct arena *arena, const char *url)
{
	struct endpoint found, asked;

	if (endpoint_parse(arena, url, &found) ||
	    found.scheme != (rpc->client->access.ca ? SCHEME_HTTPS : SCHEME_HTTP))
		return NULL;
	/* Said by another machine, these would lead to whatever listens on this one. */
	if (strstr(found.address, "0.0.0.0:") == found.address || strstr(found.address, "[::]:"))
		return NULL;
	if (found.loopback &&
	    (endpoint_parse(arena, rpc->channel->address, &asked) || !asked.loopback))
		return NULL;
	return found.address;
}

/* A second address would only make a dead member be tried twice. */
static bool member_was_given_otherwise(const struct endpoints *endpoints, uint64_t member,
				       const char *address)
{
	for (size_t i = 0; i < endpoints->given_count; i++) {
		if (endpoints->ring[i].member == member)
			return strcmp(endpoints->ring[i].address, address) != 0;
	}
	return false;
}

static void discovery_replied(struct rpc *rpc, const void *message, struct arena *arena)
{
	struct endpoints *endpoints = &rpc->client->endpoints;
	struct ring_entry *asked = endpoints_find(endpoints, rpc->channel->address);
	const Pb__MembersReply *reply = message;
	const char *addresses[MAX_DISCOVERED], *voters = "";
	size_t count = 0;

	rpc->client->discovery.calls--;
	if (asked && reply->header)
		asked->member = reply->header->member;
	for (size_t i = 0; i < reply->n_members; i++) {
		const Pb__Member *member = reply->members[i];

		if (member->is_learner)
			continue;
		for (size_t j = 0; j < member->n_client_urls && count < MAX_DISCOVERED; j++) {
			const char *address = usable_address(rpc, arena, member->client_urls[j]);

			if (!address || member_was_given_otherwise(endpoints, member->id, address))
				continue;
			addresses[count++] = address;
			voters = arena_printf(arena, "%s %s", voters, address);
		}
	}
	free(rpc->client->discovery.voters);
	rpc->client->discovery.voters = must_copy_text(voters);
	endpoints_set_discovered(endpoints, addresses, count);
}

static void discovery_failed(struct rpc *rpc, int status, const char *why)
{
	struct discovery *discovery = &rpc->client->discovery;

	(void)status;
	discovery->calls--;
	if (failure_classify(why).access != ACCESS_DENIED || discovery->denied)
		return;
	discovery->denied = true;
	log_line(LOG_WARNING,
		 "etcd does not let this user list its members; name them all in [etcd] endpoints");
}

void discovery_poll(struct rpc_client *client)
{
	static const struct rpc_method method = {
		.path = "/etcdserverpb.Cluster/MemberList",
		.reply_type = &pb__members_reply__descriptor,
		.in_background = true,
		.token = TOKEN_IF_AT_HAND,
		.replied = discovery_replied,
		.failed = discovery_failed,
	};
	struct discovery *discovery = &client->discovery;
	struct channel *channel = client->endpoints.channel;
	Pb__Members request = PB__MEMBERS__INIT;

	if (discovery->denied ||
	    (channel->asked_for_members && uv_now(client->loop) < discovery->due_ms))
		return;
	channel->asked_for_members = true;
	discovery->due_ms = uv_now(client->loop) + REDISCOVER_MS;
	discovery->calls++;
	rpc_exchange(rpc_new(client, &method, sizeof(struct rpc)), &request.base);
}
