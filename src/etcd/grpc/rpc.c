// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/rpc.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/must.h"
#include "etcd/grpc/failure.h"
#include "etcd/grpc/wire.h"

/* One of each kind that a client can send or receive. */
#define MAX_BATCH_OPS 6

static void client_free_if_done(struct rpc_client *client)
{
	if (!client->closing || client->rpcs)
		return;
	endpoints_fini(&client->endpoints);
	completions_close(client->completions);
	free(client);
}

static void rpc_free(uv_handle_t *deadline)
{
	struct rpc *rpc = deadline->data;
	struct rpc_client *client = rpc->client;

	grpc_metadata_array_destroy(&rpc->headers);
	grpc_metadata_array_destroy(&rpc->trailers);
	grpc_slice_unref(rpc->details);
	grpc_call_unref(rpc->call);
	endpoints_put_channel(rpc->channel);
	DL_DELETE(client->rpcs, rpc);
	free(rpc);
	client_free_if_done(client);
}

/* Makes the outstanding batches complete soon, with @why as the call's status. */
static void cancel(struct rpc *rpc, const char *why)
{
	rpc->cancelled = true;
	grpc_call_cancel_with_status(rpc->call, GRPC_STATUS_CANCELLED, why, NULL);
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

static void batch_done(void *arg)
{
	struct rpc *rpc = arg;

	if (--rpc->batches)
		return;
	if (!rpc->silent)
		report_failure(rpc, (const char *)GRPC_SLICE_START_PTR(rpc->details),
			       GRPC_SLICE_LENGTH(rpc->details));
	uv_close((uv_handle_t *)&rpc->deadline, rpc_free);
}

static void report_reply(struct rpc *rpc, grpc_byte_buffer *buffer)
{
	static const char garbled[] = "the reply is not etcd's";
	struct arena *arena = arena_new();
	const void *reply = wire_unpack(arena, rpc->method->reply_type, buffer);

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

static void exchange_done(void *arg)
{
	struct rpc *rpc = arg;
	grpc_byte_buffer *received = rpc->received;

	grpc_byte_buffer_destroy(rpc->sent);
	rpc->sent = rpc->received = NULL;
	/* Without a message, the status tells why. With one, etcd has done what was asked. */
	if (received && !rpc->silent)
		report_reply(rpc, received);
	grpc_byte_buffer_destroy(received);
	batch_done(rpc);
}

static void deadline_passed(uv_timer_t *deadline)
{
	cancel(deadline->data, "no reply in time");
}

static void start_batch(struct rpc *rpc, const grpc_op *ops, size_t count, struct completion *tag)
{
	rpc->batches++;
	ASSERT(grpc_call_start_batch(rpc->call, ops, count, tag, NULL) == GRPC_CALL_OK);
}

static grpc_op receive_status(struct rpc *rpc)
{
	return (grpc_op){
		.op = GRPC_OP_RECV_STATUS_ON_CLIENT,
		.data.recv_status_on_client = { &rpc->trailers, &rpc->code, &rpc->details, NULL },
	};
}

void rpc_exchange(struct rpc *rpc, const ProtobufCMessage *request)
{
	/* Without this, a member that has lost its leader goes quiet instead of saying so. */
	grpc_metadata has_leader = {
		.key = grpc_slice_from_static_string("hasleader"),
		.value = grpc_slice_from_static_string("true"),
	};
	grpc_op ops[MAX_BATCH_OPS];
	size_t count = 0;

	if (!rpc->started) {
		ops[count++] = (grpc_op){
			.op = GRPC_OP_SEND_INITIAL_METADATA,
			.data.send_initial_metadata = { .count = 1, .metadata = &has_leader },
		};
		ops[count++] = (grpc_op){
			.op = GRPC_OP_RECV_INITIAL_METADATA,
			.data.recv_initial_metadata = { &rpc->headers },
		};
		rpc->started = true;
	}
	if (request) {
		rpc->sent = wire_pack(request);
		ops[count++] =
			(grpc_op){ .op = GRPC_OP_SEND_MESSAGE, .data.send_message = { rpc->sent } };
		uv_update_time(rpc->client->loop);
		uv_timer_start(&rpc->deadline, deadline_passed, rpc->client->deadline_ms, 0);
	}
	ops[count++] =
		(grpc_op){ .op = GRPC_OP_RECV_MESSAGE, .data.recv_message = { &rpc->received } };
	if (!rpc->method->streams) {
		ops[count++] = (grpc_op){ .op = GRPC_OP_SEND_CLOSE_FROM_CLIENT };
		ops[count++] = receive_status(rpc);
	}
	start_batch(rpc, ops, count, &rpc->exchanged);
}

void *rpc_new(struct rpc_client *client, const struct rpc_method *method, size_t size)
{
	struct rpc *rpc = must_calloc(1, size);

	rpc->method = method;
	rpc->client = client;
	rpc->channel = endpoints_get_channel(&client->endpoints);
	/* The deadline is a loop timer: gRPC's own would wake another thread for each call. */
	rpc->call = grpc_channel_create_call(rpc->channel->grpc, NULL, GRPC_PROPAGATE_DEFAULTS,
					     completions_queue(client->completions),
					     grpc_slice_from_static_string(method->path), NULL,
					     gpr_inf_future(GPR_CLOCK_MONOTONIC), NULL);
	rpc->exchanged = (struct completion){ exchange_done, rpc };
	rpc->ended = (struct completion){ batch_done, rpc };
	uv_timer_init(client->loop, &rpc->deadline);
	rpc->deadline.data = rpc;
	DL_APPEND(client->rpcs, rpc);
	if (method->streams) {
		grpc_op op = receive_status(rpc);

		start_batch(rpc, &op, 1, &rpc->ended);
	}
	return rpc;
}

struct rpc_client *rpc_client_open(uv_loop_t *loop, const struct etcd_grpc_options *options)
{
	struct rpc_client *client = must_calloc(1, sizeof(*client));

	client->loop = loop;
	client->deadline_ms = options->deadline_ms;
	client->completions = completions_open(loop);
	endpoints_init(&client->endpoints, options->endpoints, options->endpoint_count);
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
