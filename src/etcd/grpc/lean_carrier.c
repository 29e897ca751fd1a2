// SPDX-License-Identifier: Apache-2.0
/* Calls as HTTP/2 streams of nghttp2: one write for each request, all on the loop's thread. */
#include <arpa/inet.h>
#include <nghttp2/nghttp2.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <utlist.h>
#include <utstring.h>

#include "base/must.h"
#include "etcd/failure.h"
#include "etcd/grpc/rpc.h"
#include "etcd/grpc/stream.h"

/* Before each message: a byte that says whether it is compressed, and its size. */
#define PREFIX_BYTES 5
#define WINDOW_BYTES (1 << 30)
/* etcd pings after most requests. The answer waits this long for a request to travel with. */
#define IDLE_WRITE_MS 200

#define HEADER(name, value)                                                                        \
	{                                                                                          \
		(uint8_t *)(name), (uint8_t *)(value), strlen(name), strlen(value),                \
			NGHTTP2_NV_FLAG_NONE                                                       \
	}

struct lean_carrier {
	struct carrier carrier; /* first, so that the two convert */
	uv_loop_t *loop;
};

struct lean_link {
	const char *address;
	const struct route *route;
	struct tls_files *files;
	uv_timer_t chores;
	UT_string frames;
	struct lean_call *calls; /* whose end has not been reported */

	/* NULL between connections. */
	struct stream *stream;
	nghttp2_session *session;
	bool connected, receiving, write_due;
};

struct lean_call {
	struct rpc *rpc;
	struct lean_link *link;
	int32_t id; /* of its stream; 0 before the first request, and once it is over */
	bool over;
	const char *token; /* until its first request */
	UT_string to_send, received;
	size_t sent;
	char why[FAILURE_TEXT_BYTES];
	struct lean_call *prev, *next;
};

static struct lean_call *lean_find(const struct lean_link *link, int32_t id)
{
	struct lean_call *call;

	DL_SEARCH_SCALAR(link->calls, call, id, id);
	return call;
}

static void lean_end(struct lean_call *call, const char *why)
{
	if (!call->over && why)
		snprintf(call->why, sizeof(call->why), "%s", why);
	call->over = true;
	call->id = 0;
}

static void lean_report_ends(struct lean_link *link)
{
	struct lean_call *call;

	for (;;) {
		DL_SEARCH_SCALAR(link->calls, call, over, true);
		if (!call)
			return;
		DL_DELETE(link->calls, call);
		rpc_take_end(call->rpc, call->why, strlen(call->why));
	}
}

static void lean_do_chores(uv_timer_t *chores);

static void lean_disconnect(struct lean_link *link, const char *why)
{
	struct lean_call *call;

	DL_FOREACH(link->calls, call)
		lean_end(call, why);
	if (link->stream)
		stream_close(link->stream);
	nghttp2_session_del(link->session);
	link->stream = NULL;
	link->session = NULL;
	link->connected = false;
	uv_timer_start(&link->chores, lean_do_chores, 0, 0);
}

static void lean_write(struct lean_link *link)
{
	const uint8_t *data;
	ssize_t size;

	link->write_due = link->receiving;
	if (!link->connected || link->receiving)
		return;
	while ((size = nghttp2_session_mem_send(link->session, &data)) > 0)
		utstring_bincpy(&link->frames, data, size);
	if (link->frames.i)
		stream_write(link->stream, link->frames.d, link->frames.i);
	link->frames.i = 0;
	if (size < 0 || !nghttp2_session_want_read(link->session))
		lean_disconnect(link, "the connection has ended");
}

static void lean_do_chores(uv_timer_t *chores)
{
	lean_write(chores->data);
	lean_report_ends(chores->data);
}

static void lean_call_cancel(void *arg, const char *why)
{
	struct lean_call *call = arg;

	if (call->id)
		nghttp2_submit_rst_stream(call->link->session, 0, call->id, NGHTTP2_CANCEL);
	lean_end(call, why);
	uv_timer_start(&call->link->chores, lean_do_chores, 0, 0);
}

static ssize_t lean_give_data(nghttp2_session *session, int32_t id, uint8_t *buffer, size_t size,
			      uint32_t *flags, nghttp2_data_source *source, void *link)
{
	struct lean_call *call = lean_find(link, id);

	(void)session, (void)source;
	if (!call)
		return NGHTTP2_ERR_TEMPORAL_CALLBACK_FAILURE;
	size = MIN(size, call->to_send.i - call->sent);
	if (!size)
		return NGHTTP2_ERR_DEFERRED;
	memcpy(buffer, call->to_send.d + call->sent, size);
	call->sent += size;
	if (call->sent == call->to_send.i) {
		call->sent = call->to_send.i = 0;
		if (!call->rpc->method->streams)
			*flags |= NGHTTP2_DATA_FLAG_EOF;
	}
	return (ssize_t)size;
}

static int lean_take_data(nghttp2_session *session, uint8_t flags, int32_t id, const uint8_t *data,
			  size_t size, void *link)
{
	struct lean_call *call = lean_find(link, id);
	size_t taken = 0;

	(void)session, (void)flags;
	if (!call || !size)
		return 0;
	utstring_bincpy(&call->received, data, size);
	while (!call->over && call->received.i - taken >= PREFIX_BYTES) {
		const char *prefix = call->received.d + taken;
		uint32_t length;

		memcpy(&length, prefix + 1, sizeof(length));
		length = ntohl(length);
		if (call->received.i - taken - PREFIX_BYTES < length)
			break;
		taken += PREFIX_BYTES + (size_t)length;
		if (prefix[0])
			lean_call_cancel(call, "the reply is compressed, which we did not offer");
		else
			rpc_take_message(call->rpc, prefix + PREFIX_BYTES, length);
	}
	call->received.i -= taken;
	if (taken)
		memmove(call->received.d, call->received.d + taken, call->received.i);
	return 0;
}

static int lean_take_header(nghttp2_session *session, const nghttp2_frame *frame,
			    const uint8_t *name, size_t name_size, const uint8_t *value,
			    size_t value_size, uint8_t flags, void *link)
{
	struct lean_call *call = lean_find(link, frame->hd.stream_id);

	(void)session, (void)name_size, (void)value_size, (void)flags;
	if (call && !strcmp((const char *)name, "grpc-message"))
		snprintf(call->why, sizeof(call->why), "%s", value);
	if (call && !strcmp((const char *)name, ":status") &&
	    strcmp((const char *)value, "200") != 0)
		snprintf(call->why, sizeof(call->why), FAILURE_FOREIGN ": HTTP status %s", value);
	return 0;
}

/* A server may end its side of a stream and leave ours open. */
static int lean_take_frame(nghttp2_session *session, const nghttp2_frame *frame, void *arg)
{
	struct lean_link *link = arg;
	struct lean_call *call;

	if ((frame->hd.type == NGHTTP2_HEADERS || frame->hd.type == NGHTTP2_DATA) &&
	    frame->hd.flags & NGHTTP2_FLAG_END_STREAM &&
	    (call = lean_find(link, frame->hd.stream_id))) {
		if (!nghttp2_session_get_stream_local_close(session, call->id))
			nghttp2_submit_rst_stream(session, 0, call->id, NGHTTP2_NO_ERROR);
		lean_end(call, NULL);
	}
	return 0;
}

static int lean_take_close(nghttp2_session *session, int32_t id, uint32_t error, void *arg)
{
	struct lean_link *link = arg;
	struct lean_call *call = lean_find(link, id);

	(void)session;
	if (call) {
		lean_end(call, nghttp2_http2_strerror(error));
		uv_timer_start(&link->chores, lean_do_chores, 0, 0);
	}
	return 0;
}

static void lean_connected(void *arg)
{
	struct lean_link *link = arg;

	link->connected = true;
	lean_write(link);
}

static void lean_received(void *arg, const void *bytes, size_t size)
{
	struct lean_link *link = arg;
	const struct lean_call *call;
	ssize_t taken;

	link->receiving = true;
	taken = nghttp2_session_mem_recv(link->session, bytes, size);
	link->receiving = false;
	if (taken < 0)
		lean_disconnect(link, nghttp2_strerror((int)taken));
	/* A request may have been waiting for room in etcd's window. */
	DL_FOREACH(link->calls, call)
		link->write_due |= call->to_send.i;
	if (link->write_due)
		lean_write(link);
	else if (!uv_is_active((uv_handle_t *)&link->chores))
		uv_timer_start(&link->chores, lean_do_chores, IDLE_WRITE_MS, 0);
	lean_report_ends(link);
}

static void lean_broken(void *link, const char *why)
{
	lean_disconnect(link, why);
}

static void lean_connect(struct lean_link *link)
{
	static const struct stream_events events = { lean_connected, lean_received, lean_broken };
	static const nghttp2_settings_entry settings[] = {
		{ NGHTTP2_SETTINGS_ENABLE_PUSH, 0 },
		{ NGHTTP2_SETTINGS_INITIAL_WINDOW_SIZE, WINDOW_BYTES },
	};
	nghttp2_session_callbacks *callbacks;

	ASSERT(nghttp2_session_callbacks_new(&callbacks) == 0);
	nghttp2_session_callbacks_set_on_header_callback(callbacks, lean_take_header);
	nghttp2_session_callbacks_set_on_data_chunk_recv_callback(callbacks, lean_take_data);
	nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, lean_take_frame);
	nghttp2_session_callbacks_set_on_stream_close_callback(callbacks, lean_take_close);
	ASSERT(nghttp2_session_client_new(&link->session, callbacks, link) == 0);
	nghttp2_session_callbacks_del(callbacks);
	ASSERT(nghttp2_submit_settings(link->session, 0, settings, ARRAY_SIZE(settings)) == 0);
	ASSERT(nghttp2_session_set_local_window_size(link->session, 0, 0, WINDOW_BYTES) == 0);
	link->stream = stream_open(link->chores.loop, link->address, link->route, link->files,
				   &events, link);
}

static void lean_start(struct lean_call *call)
{
	const nghttp2_data_provider body = { .read_callback = lean_give_data };
	struct lean_link *link = call->link;
	const nghttp2_nv headers[] = {
		HEADER(":method", "POST"),
		HEADER(":scheme", link->files ? "https" : "http"),
		HEADER(":path", call->rpc->method->path),
		HEADER(":authority", link->address),
		HEADER("content-type", "application/grpc"),
		HEADER("te", "trailers"),
		HEADER(LEADER_HEADER, LEADER_HEADER_VALUE),
		HEADER(TOKEN_HEADER, call->token ? call->token : ""),
	};
	size_t count = ARRAY_SIZE(headers) - !call->token;

	if (!link->session)
		lean_connect(link);
	/* Not once etcd has said goodbye, or the ids have run out. The client then moves on. */
	if (nghttp2_session_check_request_allowed(link->session)) {
		call->id = nghttp2_submit_request(link->session, NULL, headers, count, &body, NULL);
		ASSERT(call->id > 0);
		return;
	}
	lean_end(call, FAILURE_UNSENT ": the connection takes no more calls");
	uv_timer_start(&link->chores, lean_do_chores, 0, 0);
}

static void lean_call_exchange(void *arg, const void *request, size_t size)
{
	struct lean_call *call = arg;
	uint8_t prefix[PREFIX_BYTES] = { 0 };
	uint32_t length = htonl(size);

	if (!request || call->over)
		return;
	memcpy(prefix + 1, &length, sizeof(length));
	utstring_reserve(&call->to_send, PREFIX_BYTES + size + 1);
	utstring_bincpy(&call->to_send, prefix, sizeof(prefix));
	utstring_bincpy(&call->to_send, request, size);
	if (call->id)
		nghttp2_session_resume_data(call->link->session, call->id);
	else
		lean_start(call);
	lean_write(call->link);
}

static void *lean_call_new(void *link, struct rpc *rpc, const char *token)
{
	struct lean_call *call = must_calloc(1, sizeof(*call));

	call->rpc = rpc;
	call->link = link;
	call->token = token;
	DL_APPEND(call->link->calls, call);
	return call;
}

static void lean_call_free(void *arg)
{
	struct lean_call *call = arg;

	utstring_done(&call->to_send);
	utstring_done(&call->received);
	free(call);
}

static void *lean_link_new(struct carrier *self, const char *address, const struct route *route,
			   struct tls_files *files)
{
	struct lean_link *link = must_calloc(1, sizeof(*link));

	link->address = address;
	link->route = route;
	link->files = tls_files_get(files);
	uv_timer_init(((struct lean_carrier *)self)->loop, &link->chores);
	link->chores.data = link;
	return link;
}

static bool lean_link_is_down(void *link)
{
	return !((struct lean_link *)link)->session;
}

static void lean_link_closed(uv_handle_t *chores)
{
	free(chores->data);
}

static void lean_link_free(void *arg)
{
	struct lean_link *link = arg;

	lean_disconnect(link, NULL);
	tls_files_put(link->files);
	utstring_done(&link->frames);
	uv_close((uv_handle_t *)&link->chores, lean_link_closed);
}

static void lean_close(struct carrier *self)
{
	free(self);
}

struct carrier *lean_carrier_open(uv_loop_t *loop)
{
	struct lean_carrier *lean = must_calloc(1, sizeof(*lean));

	lean->carrier = (struct carrier){ lean_link_new,  lean_link_is_down,  lean_link_free,
					  lean_call_new,  lean_call_exchange, lean_call_cancel,
					  lean_call_free, lean_close };
	lean->loop = loop;
	return &lean->carrier;
}
