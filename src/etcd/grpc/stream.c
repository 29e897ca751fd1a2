// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/stream.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"

#define READ_BYTES 65536

/* It is freed once it is closed, and has neither a lookup under way nor a socket. */
struct stream {
	const struct stream_events *events; /* NULL once it is broken or closed */
	void *arg;
	uv_loop_t *loop;
	uv_getaddrinfo_t lookup;
	const struct addrinfo *untried;
	uv_tcp_t socket;
	uv_connect_t connecting;
	int error; /* of the last attempt */
	bool looking_up, has_socket, closed;
	char buffer[READ_BYTES];
};

static void stream_dial(struct stream *stream);

static void stream_free_if_done(struct stream *stream)
{
	if (!stream->closed || stream->looking_up || stream->has_socket)
		return;
	uv_freeaddrinfo(stream->lookup.addrinfo);
	free(stream);
}

/* May free the stream. */
static void stream_break(struct stream *stream, int error)
{
	const struct stream_events *events = stream->events;

	stream->events = NULL;
	if (events)
		events->broken(stream->arg, error);
}

static void stream_socket_closed(uv_handle_t *socket)
{
	struct stream *stream = socket->data;

	stream->has_socket = false;
	if (stream->closed)
		stream_free_if_done(stream);
	else
		stream_dial(stream);
}

static void stream_drop_socket(struct stream *stream, int error)
{
	stream->error = error;
	if (stream->has_socket && !uv_is_closing((uv_handle_t *)&stream->socket))
		uv_close((uv_handle_t *)&stream->socket, stream_socket_closed);
}

static void stream_lend_buffer(uv_handle_t *socket, size_t suggested, uv_buf_t *buffer)
{
	(void)suggested;
	*buffer = uv_buf_init(((struct stream *)socket->data)->buffer, READ_BYTES);
}

static void stream_read(uv_stream_t *socket, ssize_t size, const uv_buf_t *buffer)
{
	struct stream *stream = socket->data;

	if (size < 0)
		stream_drop_socket(stream, (int)size);
	else if (size)
		stream->events->received(stream->arg, buffer->base, size);
}

static void stream_connected(uv_connect_t *connecting, int error)
{
	struct stream *stream = connecting->handle->data;

	if (!error)
		error = uv_read_start(connecting->handle, stream_lend_buffer, stream_read);
	if (error) {
		stream_drop_socket(stream, error);
		return;
	}
	stream->untried = NULL;
	stream->events->connected(stream->arg);
}

static void stream_dial(struct stream *stream)
{
	const struct addrinfo *next = stream->untried;
	int error;

	if (!next) {
		stream_break(stream, stream->error);
		return;
	}
	stream->untried = next->ai_next;
	ASSERT(uv_tcp_init(stream->loop, &stream->socket) == 0);
	stream->socket.data = stream;
	stream->has_socket = true;
	uv_tcp_nodelay(&stream->socket, true);
	error = uv_tcp_connect(&stream->connecting, &stream->socket, next->ai_addr,
			       stream_connected);
	if (error)
		stream_drop_socket(stream, error);
}

static void stream_looked_up(uv_getaddrinfo_t *lookup, int error, struct addrinfo *addresses)
{
	struct stream *stream = lookup->data;

	stream->looking_up = false;
	stream->untried = addresses;
	stream->error = error;
	if (stream->closed)
		stream_free_if_done(stream);
	else
		stream_dial(stream);
}

struct stream *stream_open(uv_loop_t *loop, const char *address, const struct stream_events *events,
			   void *arg)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	struct stream *stream = must_calloc(1, sizeof(*stream));
	const char *port = strrchr(address, ':');
	size_t brackets = address[0] == '[';
	char *host;

	ASSERT(port);
	host = strndup(address + brackets, port - address - 2 * brackets);
	ASSERT(host);
	stream->events = events;
	stream->arg = arg;
	stream->loop = loop;
	stream->lookup.data = stream;
	stream->looking_up = true;
	ASSERT(uv_getaddrinfo(loop, &stream->lookup, stream_looked_up, host, port + 1, &hints) ==
	       0);
	free(host);
	return stream;
}

static void stream_written(uv_write_t *write, int error)
{
	if (error)
		stream_drop_socket(write->handle->data, error);
	free(write->data);
	free(write);
}

void stream_write(struct stream *stream, void *bytes, size_t size)
{
	uv_write_t *write = must_calloc(1, sizeof(*write));
	uv_buf_t buffer = { .base = bytes, .len = size };
	int error = uv_write(write, (uv_stream_t *)&stream->socket, &buffer, 1, stream_written);

	write->data = bytes;
	write->handle = (uv_stream_t *)&stream->socket;
	if (error)
		stream_written(write, error);
}

void stream_close(struct stream *stream)
{
	stream->events = NULL;
	stream->closed = true;
	/* libuv has few threads for lookups, and a dead name server would tie them all up. */
	if (stream->looking_up)
		uv_cancel((uv_req_t *)&stream->lookup);
	stream_drop_socket(stream, 0);
	stream_free_if_done(stream);
}
