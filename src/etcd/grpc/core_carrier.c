// SPDX-License-Identifier: Apache-2.0
/* Calls as batches of gRPC's C core. */
#include <arpa/inet.h>
#include <grpc/byte_buffer_reader.h>
#include <grpc/grpc_security.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"
#include "etcd/failure.h"
#include "etcd/grpc/completions.h"
#include "etcd/grpc/rpc.h"
#include "etcd/grpc/tls_probe.h"

/* One of each kind that a client can send or receive. */
#define MAX_BATCH_OPS 6

struct core_carrier {
	struct carrier carrier; /* first, so that the two convert */
	struct completions *completions;
};

struct core_link {
	grpc_channel *channel;
	grpc_completion_queue *queue;
	const char *address;
	const struct route *route;
	struct tls_files *files;
};

struct core_call {
	struct rpc *rpc;
	const struct core_link *link;
	grpc_call *grpc;
	grpc_slice token;
	struct completion exchanged, ended;
	unsigned batches; /* outstanding */
	bool started, cancelled;
	grpc_byte_buffer *sent, *received;
	grpc_metadata_array headers, trailers;
	grpc_status_code code;
	grpc_slice details;
	struct tls_probe *probe; /* between gRPC's end of the call and ours */
};

static const struct {
	const char *name;
	int value;
} settings[] = {
	/* Each filter and each probe costs CPU on every call. */
	{ GRPC_ARG_MINIMAL_STACK, 1 },
	{ GRPC_ARG_ENABLE_CHANNELZ, 0 },
	{ GRPC_ARG_HTTP2_BDP_PROBE, 0 },
	/* Without probes a stream's window never grows, so it asks for a wide one. */
	{ GRPC_ARG_HTTP2_STREAM_LOOKAHEAD_BYTES, 4 << 20 },
	{ GRPC_ARG_MAX_RECEIVE_MESSAGE_LENGTH, -1 },
	/* Only our caller can tell whether a write may be repeated. */
	{ GRPC_ARG_ENABLE_RETRIES, 0 },
	/* The environment may not redirect us. */
	{ GRPC_ARG_ENABLE_HTTP_PROXY, 0 },
	/* The shared pool would hand a new channel the old one's connection and backoff. */
	{ GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1 },
};

static grpc_channel_credentials *core_credentials(const struct tls_files *files)
{
	grpc_ssl_pem_key_cert_pair identity;

	if (!files)
		return grpc_insecure_credentials_create();
	identity = (grpc_ssl_pem_key_cert_pair){ files->key, files->cert };
	return grpc_ssl_credentials_create_ex(files->ca, files->cert ? &identity : NULL, NULL,
					      NULL);
}

/* A list has one family. gRPC dials a mapped address over IPv4, also where there is no IPv6. */
static const char *core_target(struct arena *arena, const struct route *route)
{
	const char *list = "ipv6:";

	for (size_t i = 0; i < route->count; i++) {
		const union target *target = &route->targets[i];
		const bool is_v4 = target->any.sa_family == AF_INET;
		char host[INET6_ADDRSTRLEN];

		uv_ip_name(&target->any, host, sizeof(host));
		list = arena_printf(arena, "%s%s[%s%s]:%u", list, i ? "," : "",
				    is_v4 ? "::ffff:" : "", host,
				    ntohs(is_v4 ? target->v4.sin_port : target->v6.sin6_port));
	}
	return list;
}

static void *core_link_new(struct carrier *self, const char *address, const struct route *route,
			   struct tls_files *files)
{
	grpc_channel_credentials *credentials = core_credentials(files);
	struct core_link *link = must_calloc(1, sizeof(*link));
	struct arena *arena = arena_new();
	grpc_arg args[ARRAY_SIZE(settings) + 1];

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		args[i] = (grpc_arg){
			.type = GRPC_ARG_INTEGER,
			.key = (char *)settings[i].name,
			.value.integer = settings[i].value,
		};
	}
	/* The certificate must list this. */
	args[ARRAY_SIZE(settings)] = (grpc_arg){ .type = GRPC_ARG_STRING,
						 .key = GRPC_ARG_DEFAULT_AUTHORITY,
						 .value.string = (char *)address };
	link->channel = grpc_channel_create(core_target(arena, route), credentials,
					    &(grpc_channel_args){ ARRAY_SIZE(args), args });
	link->queue = completions_queue(((struct core_carrier *)self)->completions);
	link->address = address;
	link->route = route;
	link->files = tls_files_get(files);
	arena_free(arena);
	grpc_channel_credentials_release(credentials);
	return link;
}

static bool core_link_is_down(void *arg)
{
	const struct core_link *link = arg;

	return grpc_channel_check_connectivity_state(link->channel, false) != GRPC_CHANNEL_READY;
}

static void core_link_free(void *arg)
{
	struct core_link *link = arg;

	grpc_channel_destroy(link->channel);
	tls_files_put(link->files);
	free(link);
}

/* @why is NULL to give gRPC's own words. */
static void core_report_end(void *arg, const char *why)
{
	struct core_call *call = arg;

	call->probe = NULL;
	if (why)
		rpc_take_end(call->rpc, why, strlen(why));
	else
		rpc_take_end(call->rpc, (const char *)GRPC_SLICE_START_PTR(call->details),
			     GRPC_SLICE_LENGTH(call->details));
}

static void core_batch_done(void *arg)
{
	struct core_call *call = arg;
	const struct core_link *link = call->link;

	if (--call->batches)
		return;
	/* gRPC does not tell a wrong CA from an expired certificate, or a refusal from a crash. */
	if (link->files && !call->cancelled &&
	    grpc_slice_buf_start_eq(call->details, FAILURE_CORE_UNSENT,
				    strlen(FAILURE_CORE_UNSENT)))
		call->probe = tls_probe_start(call->rpc->client->loop, link->address, link->route,
					      link->files, core_report_end, call);
	else
		core_report_end(call, NULL);
}

static void core_report_message(struct core_call *call, grpc_byte_buffer *buffer)
{
	grpc_byte_buffer_reader reader;
	grpc_slice slice;

	ASSERT(grpc_byte_buffer_reader_init(&reader, buffer));
	slice = grpc_byte_buffer_reader_readall(&reader);
	grpc_byte_buffer_reader_destroy(&reader);
	rpc_take_message(call->rpc, GRPC_SLICE_START_PTR(slice), GRPC_SLICE_LENGTH(slice));
	grpc_slice_unref(slice);
}

static void core_exchange_done(void *arg)
{
	struct core_call *call = arg;
	grpc_byte_buffer *received = call->received;

	grpc_byte_buffer_destroy(call->sent);
	call->sent = call->received = NULL;
	/* Without a message, the status tells why. With one, etcd has done what was asked. */
	if (received)
		core_report_message(call, received);
	grpc_byte_buffer_destroy(received);
	core_batch_done(call);
}

static void core_start_batch(struct core_call *call, const grpc_op *ops, size_t count,
			     struct completion *tag)
{
	call->batches++;
	ASSERT(grpc_call_start_batch(call->grpc, ops, count, tag, NULL) == GRPC_CALL_OK);
}

static grpc_op core_receive_status(struct core_call *call)
{
	return (grpc_op){
		.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
		.data.recv_status_on_client = { &call->trailers, &call->code, &call->details,
						NULL },
	};
}

static void *core_call_new(void *arg, struct rpc *rpc, const char *token)
{
	struct core_call *call = must_calloc(1, sizeof(*call));
	const struct core_link *link = arg;

	call->rpc = rpc;
	call->link = link;
	if (token)
		call->token = grpc_slice_from_copied_string(token);
	/* The deadline is a loop timer: gRPC's own would wake another thread for each call. */
	call->grpc =
		grpc_channel_create_call(link->channel, NULL, GRPC_PROPAGATE_DEFAULTS, link->queue,
					 grpc_slice_from_static_string(rpc->method->path), NULL,
					 gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
	call->exchanged = (struct completion){ core_exchange_done, call };
	call->ended = (struct completion){ core_batch_done, call };
	if (rpc->method->streams) {
		grpc_op op = core_receive_status(call);

		core_start_batch(call, &op, 1, &call->ended);
	}
	return call;
}

static grpc_byte_buffer *core_copy(const void *bytes, size_t size)
{
	grpc_slice slice = grpc_slice_from_copied_buffer(bytes, size);
	grpc_byte_buffer *buffer = grpc_raw_byte_buffer_create(&slice, 1);

	grpc_slice_unref(slice);
	return buffer;
}

static void core_call_exchange(void *arg, const void *request, size_t size)
{
	struct core_call *call = arg;
	grpc_metadata headers[] = {
		{ .key = grpc_slice_from_static_string(LEADER_HEADER),
		  .value = grpc_slice_from_static_string(LEADER_HEADER_VALUE) },
		{ .key = grpc_slice_from_static_string(TOKEN_HEADER), .value = call->token },
	};
	size_t header_count = ARRAY_SIZE(headers) - GRPC_SLICE_IS_EMPTY(call->token);
	grpc_op ops[MAX_BATCH_OPS];
	size_t count = 0;

	if (!call->started) {
		ops[count++] = (grpc_op){
			.op = GRPC_OP_SEND_INITIAL_METADATA,
			.data.send_initial_metadata = { .count = header_count,
							.metadata = headers },
		};
		ops[count++] = (grpc_op){
			.op = GRPC_OP_RECV_INITIAL_METADATA,
			.data.recv_initial_metadata = { &call->headers },
		};
		call->started = true;
	}
	if (request) {
		call->sent = core_copy(request, size);
		ops[count++] = (grpc_op){ .op = GRPC_OP_SEND_MESSAGE,
					  .data.send_message = { call->sent } };
	}
	ops[count++] =
		(grpc_op){ .op = GRPC_OP_RECV_MESSAGE, .data.recv_message = { &call->received } };
	if (!call->rpc->method->streams) {
		ops[count++] = (grpc_op){ .op = GRPC_OP_SEND_CLOSE_FROM_CLIENT };
		ops[count++] = core_receive_status(call);
	}
	core_start_batch(call, ops, count, &call->exchanged);
}

static void core_call_cancel(void *arg, const char *why)
{
	struct core_call *call = arg;

	call->cancelled = true;
	if (call->probe)
		tls_probe_cancel(call->probe);
	grpc_call_cancel_with_status(call->grpc, GRPC_STATUS_CANCELLED, why, NULL);
}

static void core_call_free(void *arg)
{
	struct core_call *call = arg;

	grpc_metadata_array_destroy(&call->headers);
	grpc_metadata_array_destroy(&call->trailers);
	grpc_slice_unref(call->details);
	grpc_slice_unref(call->token);
	grpc_call_unref(call->grpc);
	free(call);
}

static void core_close(struct carrier *self)
{
	completions_close(((struct core_carrier *)self)->completions);
	free(self);
}

struct carrier *core_carrier_open(uv_loop_t *loop)
{
	struct core_carrier *core = must_calloc(1, sizeof(*core));

	core->carrier = (struct carrier){ core_link_new,  core_link_is_down,  core_link_free,
					  core_call_new,  core_call_exchange, core_call_cancel,
					  core_call_free, core_close };
	core->completions = completions_open(loop);
	return &core->carrier;
}
