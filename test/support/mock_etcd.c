// SPDX-License-Identifier: Apache-2.0
#include "support/mock_etcd.h"

#include <check.h>
#include <nghttp2/nghttp2.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

#include "base/must.h"

#define PREFIX_BYTES 5
#define MAX_MEMBERS 64
#define HEADER(name, value)                                                                        \
	{                                                                                          \
		(uint8_t *)(name), (uint8_t *)(value), strlen(name), strlen(value), 0              \
	}

struct mock_connection {
	uv_tcp_t socket; /* first, so that the two convert */
	uv_timer_t greeting;
	nghttp2_session *session;
	char buffer[4096];
	struct mock_connection *next;
};

struct call {
	enum mock_method method;
	const char *token;
	bool begun;
	const ProtobufCMessage *reply; /* to be sent next */
	const char *end;	       /* the error to end with after that; empty for success */
};

static const char *const paths[MOCK_METHODS] = {
	[MOCK_LOGIN] = "/etcdserverpb.Auth/Authenticate",
	[MOCK_TXN] = "/etcdserverpb.KV/Txn",
	[MOCK_RENEW] = "/etcdserverpb.Lease/LeaseKeepAlive",
	[MOCK_STATUS] = "/etcdserverpb.Maintenance/Status",
	[MOCK_COMPACT] = "/etcdserverpb.KV/Compact",
	[MOCK_MEMBERS] = "/etcdserverpb.Cluster/MemberList",
};

static int take_header(nghttp2_session *session, const nghttp2_frame *frame, const uint8_t *name,
		       size_t name_size, const uint8_t *value, size_t value_size, uint8_t flags,
		       void *arg)
{
	struct call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
	struct mock_etcd *mock = arg;

	(void)name_size, (void)flags;
	if (!call) {
		call = arena_alloc(mock->arena, sizeof(*call));
		nghttp2_session_set_stream_user_data(session, frame->hd.stream_id, call);
	}
	if (!strcmp((const char *)name, "token"))
		call->token = arena_copy(mock->arena, value, value_size);
	while (!strcmp((const char *)name, ":path") &&
	       strcmp((const char *)value, paths[call->method]) != 0)
		ck_assert_msg(++call->method < MOCK_METHODS, "the mock has no %s", value);
	return 0;
}

static ssize_t give_data(nghttp2_session *session, int32_t id, uint8_t *buffer, size_t room,
			 uint32_t *flags, nghttp2_data_source *source, void *mock)
{
	struct call *call = source->ptr;
	size_t size = 0;

	(void)mock;
	if (call->reply) {
		uint32_t length = htonl(protobuf_c_message_get_packed_size(call->reply));

		size = PREFIX_BYTES + ntohl(length);
		ck_assert_uint_le(size, room);
		buffer[0] = 0;
		memcpy(buffer + 1, &length, sizeof(length));
		protobuf_c_message_pack(call->reply, buffer + PREFIX_BYTES);
		call->reply = NULL;
	}
	if (call->end) {
		const nghttp2_nv trailers[] = { HEADER("grpc-status", *call->end ? "2" : "0"),
						HEADER("grpc-message", call->end) };

		*flags |= NGHTTP2_DATA_FLAG_EOF | NGHTTP2_DATA_FLAG_NO_END_STREAM;
		nghttp2_submit_trailer(session, id, trailers, ARRAY_SIZE(trailers) - !*call->end);
	}
	return size || call->end ? (ssize_t)size : NGHTTP2_ERR_DEFERRED;
}

static const char *judge(const struct mock_etcd *mock, const struct call *call)
{
	if (mock->methods[call->method].checks_token && !call->token)
		return "etcdserver: user name is empty";
	if (mock->methods[call->method].checks_token && strcmp(call->token, mock->token) != 0)
		return "etcdserver: invalid auth token";
	return mock->methods[call->method].error;
}

static const ProtobufCMessage *reply_to(struct mock_etcd *mock, enum mock_method method)
{
	static const Pb__Status empty = PB__STATUS__INIT;
	static Pb__LoginReply login = PB__LOGIN_REPLY__INIT;
	static Pb__LeaseReply lease = PB__LEASE_REPLY__INIT;

	login.token = (char *)mock->token;
	lease.ttl_s = 1;
	if (method == MOCK_LOGIN)
		return &login.base;
	if (method == MOCK_RENEW)
		return &lease.base;
	return method == MOCK_MEMBERS ? &mock->members.base : &empty.base;
}

/* Requests are small, so each comes in a frame of its own. */
static int take_frame(nghttp2_session *session, const nghttp2_frame *frame, void *arg)
{
	struct mock_etcd *mock = arg;
	struct call *call = nghttp2_session_get_stream_user_data(session, frame->hd.stream_id);
	const nghttp2_nv headers[] = { HEADER(":status", mock->http_status),
				       HEADER("content-type", "application/grpc") };
	const nghttp2_data_provider body = { .source.ptr = call, .read_callback = give_data };

	if (frame->hd.type != NGHTTP2_DATA || !frame->hd.length || !call)
		return 0;
	mock->methods[call->method].calls++;
	if (mock->methods[call->method].hangs)
		return 0;
	call->end = judge(mock, call);
	if (!call->end) {
		call->reply = reply_to(mock, call->method);
		call->end = call->method == MOCK_RENEW ? NULL : "";
	}
	if (call->begun)
		nghttp2_session_resume_data(session, frame->hd.stream_id);
	else
		nghttp2_submit_response(session, frame->hd.stream_id, headers, ARRAY_SIZE(headers),
					&body);
	call->begun = true;
	return 0;
}

static void lend_buffer(uv_handle_t *socket, size_t suggested, uv_buf_t *buffer)
{
	struct mock_connection *connection = (struct mock_connection *)socket;

	(void)suggested;
	*buffer = uv_buf_init(connection->buffer, sizeof(connection->buffer));
}

static void take_bytes(uv_stream_t *socket, ssize_t size, const uv_buf_t *buffer)
{
	nghttp2_session *session = ((struct mock_connection *)socket)->session;
	const uint8_t *frames;
	uv_os_fd_t fd;

	if (size < 0 || nghttp2_session_mem_recv(session, (uint8_t *)buffer->base, size) < 0) {
		uv_read_stop(socket);
		return;
	}
	ck_assert_int_eq(uv_fileno((uv_handle_t *)socket, &fd), 0);
	while ((size = nghttp2_session_mem_send(session, &frames)) > 0)
		send(fd, frames, size, MSG_NOSIGNAL);
}

static void greet(uv_timer_t *greeting)
{
	struct mock_connection *connection =
		(void *)((char *)greeting - offsetof(struct mock_connection, greeting));

	uv_read_start((uv_stream_t *)&connection->socket, lend_buffer, take_bytes);
}

static void take_connection(uv_stream_t *listener, int error)
{
	struct mock_etcd *mock = listener->data;
	struct mock_connection *connection = arena_alloc(mock->arena, sizeof(*connection));
	nghttp2_session_callbacks *callbacks;

	ck_assert_int_eq(error, 0);
	ck_assert_int_eq(nghttp2_session_callbacks_new(&callbacks), 0);
	nghttp2_session_callbacks_set_on_header_callback(callbacks, take_header);
	nghttp2_session_callbacks_set_on_frame_recv_callback(callbacks, take_frame);
	ck_assert_int_eq(nghttp2_session_server_new(&connection->session, callbacks, mock), 0);
	nghttp2_session_callbacks_del(callbacks);
	nghttp2_submit_settings(connection->session, 0, NULL, 0);

	uv_tcp_init(listener->loop, &connection->socket);
	uv_tcp_nodelay(&connection->socket, true);
	uv_timer_init(listener->loop, &connection->greeting);
	connection->socket.data = connection->greeting.data = mock;
	mock->handles += 2;
	mock->connection_count++;
	LL_PREPEND(mock->connections, connection);
	ck_assert_int_eq(uv_accept(listener, (uv_stream_t *)&connection->socket), 0);
	uv_timer_start(&connection->greeting, greet, mock->greeting_ms, 0);
}

struct mock_etcd *mock_etcd_start(uv_loop_t *loop)
{
	struct arena *arena = arena_new();
	struct mock_etcd *mock = arena_alloc(arena, sizeof(*mock));
	struct sockaddr_in address;
	int size = sizeof(address);

	*mock = (struct mock_etcd){ .token = "first",
				    .http_status = "200",
				    .members = PB__MEMBERS_REPLY__INIT,
				    .arena = arena,
				    .handles = 1 };
	mock->members.header = arena_alloc(arena, sizeof(Pb__Header));
	pb__header__init(mock->members.header);
	mock->members.header->member = 1;
	mock->members.members = arena_alloc(arena, MAX_MEMBERS * sizeof(Pb__Member *));

	uv_ip4_addr("127.0.0.1", 0, &address);
	uv_tcp_init(loop, &mock->listener);
	mock->listener.data = mock;
	ck_assert_int_eq(uv_tcp_bind(&mock->listener, (struct sockaddr *)&address, 0), 0);
	ck_assert_int_eq(uv_listen((uv_stream_t *)&mock->listener, SOMAXCONN, take_connection), 0);
	ck_assert_int_eq(uv_tcp_getsockname(&mock->listener, (struct sockaddr *)&address, &size),
			 0);
	mock->address = arena_printf(arena, "127.0.0.1:%u", ntohs(address.sin_port));
	return mock;
}

Pb__Member *mock_etcd_add_member(struct mock_etcd *mock, const char *url, bool is_learner)
{
	Pb__Member *member = arena_alloc(mock->arena, sizeof(*member));

	ck_assert_uint_lt(mock->members.n_members, MAX_MEMBERS);
	mock->members.members[mock->members.n_members++] = member;
	pb__member__init(member);
	member->id = 1 + mock->members.n_members;
	member->is_learner = is_learner;
	member->client_urls = arena_alloc(mock->arena, sizeof(char *));
	member->client_urls[member->n_client_urls++] = arena_printf(mock->arena, "%s", url);
	return member;
}

static void handle_closed(uv_handle_t *handle)
{
	struct mock_etcd *mock = handle->data;

	if (!--mock->handles)
		arena_free(mock->arena);
}

void mock_etcd_stop(struct mock_etcd *mock)
{
	struct mock_connection *connection;

	LL_FOREACH(mock->connections, connection) {
		nghttp2_session_del(connection->session);
		uv_close((uv_handle_t *)&connection->socket, handle_closed);
		uv_close((uv_handle_t *)&connection->greeting, handle_closed);
	}
	uv_close((uv_handle_t *)&mock->listener, handle_closed);
}
