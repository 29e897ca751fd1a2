// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/rpc.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/must.h"
#include "etcd/failure.h"
#include "etcd/grpc/wire.h"

/* Twice, since a login that was under way already may bring a token that is stale too. */
#define MAX_RESENDS 2

static void rpc_free(uv_handle_t *deadline)
{
	struct rpc *rpc = deadline->data;
	struct rpc_client *client = rpc->client;

	if (rpc->call)
		client->carrier->call_free(rpc->call);
	endpoints_put_channel(rpc->channel);
	DL_DELETE(client->rpcs, rpc);
	free(rpc->request);
	free(rpc->why);
	free(rpc);
	rpc_client_free_if_done(client);
}

static void overrule(struct rpc *rpc, const char *why)
{
	free(rpc->why);
	rpc->why = must_copy_text(why);
}

static void end_unsent(uv_timer_t *deadline)
{
	rpc_take_end(deadline->data, "", 0);
}

/* Makes the call end soon, with @why as its error. It must be static if the call has been sent. */
static void cancel(struct rpc *rpc, const char *why)
{
	rpc->cancelled = true;
	if (rpc->call) {
		rpc->client->carrier->call_cancel(rpc->call, why);
	} else if (rpc->wait) {
		rpc->wait = WAITING_FOR_NOTHING;
		overrule(rpc, why);
		uv_timer_start(&rpc->deadline, end_unsent, 0, 0);
	}
}

void rpc_abandon(struct rpc *rpc)
{
	rpc->silent = true;
	cancel(rpc, "abandoned");
}

void rpc_client_fail_waiting(struct rpc_client *client, enum rpc_wait wait, const char *address,
			     const char *why)
{
	struct rpc *rpc;

	DL_FOREACH(client->rpcs, rpc) {
		if (rpc->wait == wait && (!address || !strcasecmp(rpc->channel->address, address)))
			cancel(rpc, why);
	}
}

static void *tls_read_files(const struct etcd_access *access)
{
	return tls_files_load(access);
}

static void tls_take_files(struct rpc_client *client, void *result)
{
	struct tls_files *files = result;
	struct rpc *rpc;

	client->loading_tls = false;
	DL_FOREACH(client->rpcs, rpc) {
		struct channel *channel = rpc->channel;

		if (rpc->wait != WAITING_FOR_TLS_FILES || channel->link)
			continue;
		if (files->problem)
			cancel(rpc,
			       arena_printf(files->arena, FAILURE_UNSENT ": %s", files->problem));
		else
			channel->link = client->carrier->link_new(
				client->carrier, channel->authority, &channel->route, files);
	}
	tls_files_put(files);
	rpc_client_resume(client);
}

static enum rpc_wait what_it_lacks(const struct rpc *rpc)
{
	const struct rpc_client *client = rpc->client;

	if (!rpc->channel->route.count)
		return WAITING_FOR_ROUTE;
	if (client->access.ca && !rpc->channel->link)
		return WAITING_FOR_TLS_FILES;
	if (client->access.user && !client->login.done &&
	    (rpc->method->token == TOKEN_AWAITED || rpc->resends))
		return WAITING_FOR_TOKEN;
	return WAITING_FOR_NOTHING;
}

/* Starts the carrier's call, or leaves it waiting. */
static void dispatch(struct rpc *rpc)
{
	struct rpc_client *client = rpc->client;
	struct carrier *carrier = client->carrier;
	const char *token = rpc->method->token == TOKEN_NEVER ? NULL : client->login.token;

	if (!rpc->channel->route.count)
		names_give_route(client, rpc->channel);
	rpc->wait = what_it_lacks(rpc);
	if (rpc->wait == WAITING_FOR_TLS_FILES && !client->loading_tls) {
		client->loading_tls = true;
		rpc_client_read_files(client, tls_read_files, tls_take_files);
	}
	if (rpc->wait == WAITING_FOR_TOKEN)
		login_poll(client);
	if (rpc->wait || rpc->cancelled)
		return;
	if (!rpc->channel->link)
		rpc->channel->link = carrier->link_new(carrier, rpc->channel->authority,
						       &rpc->channel->route, NULL);
	rpc->has_token = token;
	rpc->login_serial = client->login.serial;
	rpc->call = carrier->call_new(rpc->channel->link, rpc, token);
	carrier->call_exchange(rpc->call, rpc->request, rpc->request_size);
}

void rpc_client_resume(struct rpc_client *client)
{
	struct rpc *rpc;

	DL_FOREACH(client->rpcs, rpc) {
		if (rpc->wait)
			dispatch(rpc);
	}
}

/* True if etcd, before it applied anything, turned the call away for want of a good token. */
static bool lacked_token(const struct rpc *rpc, struct failure failure)
{
	if (rpc->method->token == TOKEN_NEVER)
		return false;
	/* Without a token, etcd goes by the name in our certificate, if there is one. */
	return failure.access == ACCESS_STALE ||
	       (rpc->client->access.user && !rpc->has_token &&
		(failure.access == ACCESS_ANONYMOUS || failure.access == ACCESS_DENIED));
}

static void resend(struct rpc *rpc)
{
	rpc->client->carrier->call_free(rpc->call);
	rpc->call = NULL;
	free(rpc->why);
	rpc->why = NULL;
	rpc->resends++;
	dispatch(rpc);
}

void rpc_client_end_streams(struct rpc_client *client)
{
	struct rpc *rpc;

	DL_FOREACH(client->rpcs, rpc) {
		if (rpc->method->streams)
			cancel(rpc, "moved to another endpoint");
	}
}

/* Returns false if the call goes on after all. */
static bool settle_failure(struct rpc *rpc, const char *why)
{
	struct failure failure = failure_classify(why);

	rpc->channel->heard |= rpc->call && strstr(why, FAILURE_FROM_ETCD) == why;
	if (rpc->call && lacked_token(rpc, failure)) {
		login_discard(&rpc->client->login, rpc->login_serial);
		if (rpc->request && !rpc->cancelled && rpc->resends < MAX_RESENDS) {
			resend(rpc);
			return false;
		}
	}
	if (!rpc->call && failure.status == -ETIMEDOUT)
		failure.status = -EAGAIN;
	/* Calls that fail together move the client only once. */
	if (failure.blames_member && !rpc->method->in_background &&
	    rpc->channel == rpc->client->endpoints.channel) {
		rpc_client_end_streams(rpc->client);
		names_blame(rpc->client, rpc->channel);
		endpoints_rotate(&rpc->client->endpoints);
	}
	rpc->silent = true;
	rpc->method->failed(rpc, failure.status, why);
	return true;
}

void rpc_take_end(struct rpc *rpc, const char *why, size_t size)
{
	char text[FAILURE_TEXT_BYTES];

	if (!rpc->silent) {
		if (rpc->why || !size) {
			why = rpc->why ? rpc->why : "ended without a reply";
			size = strlen(why);
		}
		*(char *)mempcpy(text, why, MIN(size, sizeof(text) - 1)) = '\0';
		if (!settle_failure(rpc, text))
			return;
	}
	uv_close((uv_handle_t *)&rpc->deadline, rpc_free);
}

static const char *refusal_in(const struct rpc *rpc, const void *reply)
{
	if (!reply)
		return FAILURE_FOREIGN;
	return rpc->method->refusal ? rpc->method->refusal(rpc, reply) : NULL;
}

void rpc_take_message(struct rpc *rpc, const void *bytes, size_t size)
{
	struct arena *arena;
	const char *refusal;
	const void *reply;

	rpc->channel->heard = true;
	if (rpc->silent || rpc->why)
		return;
	arena = arena_new();
	reply = wire_unpack(arena, rpc->method->reply_type, bytes, size);
	refusal = refusal_in(rpc, reply);
	if (refusal) {
		overrule(rpc, refusal);
		rpc->client->carrier->call_cancel(rpc->call, "refused");
	} else {
		/* Any other call has yet to end. */
		if (rpc->method->streams)
			uv_timer_stop(&rpc->deadline);
		free(rpc->request);
		rpc->request = NULL;
		rpc->resends = 0;
		rpc->silent = !rpc->method->streams;
		rpc->method->replied(rpc, reply, arena);
	}
	arena_free(arena);
}

static void deadline_passed(uv_timer_t *deadline)
{
	struct rpc *rpc = deadline->data;

	if (rpc->wait == WAITING_FOR_ROUTE)
		cancel(rpc, FAILURE_UNSENT ": the name was not looked up in time");
	else if (rpc->wait == WAITING_FOR_TLS_FILES)
		cancel(rpc, FAILURE_UNSENT ": the certificates were not read in time");
	else if (rpc->wait == WAITING_FOR_TOKEN && rpc->client->login.reading)
		cancel(rpc, FAILURE_NO_LOGIN ": the password was not read in time");
	else
		cancel(rpc, rpc->wait ? "no reply in time to the login" : "no reply in time");
}

void rpc_exchange(struct rpc *rpc, const ProtobufCMessage *request)
{
	struct rpc_client *client = rpc->client;

	if (!request) {
		client->carrier->call_exchange(rpc->call, NULL, 0);
		return;
	}
	rpc->request = must_resize(rpc->request, protobuf_c_message_get_packed_size(request), 1);
	rpc->request_size = protobuf_c_message_pack(request, rpc->request);
	uv_update_time(client->loop);
	uv_timer_start(&rpc->deadline, deadline_passed,
		       MAX(client->deadline_ms, rpc->method->least_deadline_ms), 0);
	if (rpc->call)
		client->carrier->call_exchange(rpc->call, rpc->request, rpc->request_size);
	else
		dispatch(rpc);

	if (rpc->method->token == TOKEN_NEVER)
		return;
	if (client->access.user)
		login_poll(client);
	if (client->access.discover)
		discovery_poll(client);
	leader_poll(client);
}

void *rpc_new(struct rpc_client *client, const struct rpc_method *method, size_t size)
{
	struct rpc *rpc = must_calloc(1, size);

	/* Its link would use the certificates of its day, or sit out a failed login's backoff. */
	if (client->access.ca || client->access.user)
		endpoints_drop_dead_channel(&client->endpoints);
	rpc->method = method;
	rpc->client = client;
	rpc->channel = endpoints_get_channel(&client->endpoints);
	uv_timer_init(client->loop, &rpc->deadline);
	rpc->deadline.data = rpc;
	DL_APPEND(client->rpcs, rpc);
	return rpc;
}
