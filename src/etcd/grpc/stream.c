// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/stream.h"

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/must.h"
#include "etcd/failure.h"
#include "etcd/grpc/tls.h"

#define READ_BYTES 65536
/* Room for the largest TLS record. */
#define SEALED_BYTES (17 * 1024)

/* It is freed once it is closed, and has no socket. */
struct stream {
	const struct stream_events *events; /* NULL once it is broken or closed */
	void *arg;
	uv_loop_t *loop;
	struct route route;
	size_t tried;
	uv_tcp_t socket;
	uv_connect_t connecting;
	struct tls *tls; /* NULL for plain text */
	int error;	 /* of the last attempt */
	bool has_socket, dialled, connected, closed;
	char buffer[READ_BYTES];
};

static void stream_dial(struct stream *stream);

static void stream_free_if_done(struct stream *stream)
{
	if (!stream->closed || stream->has_socket)
		return;
	tls_free(stream->tls);
	free(stream);
}

static const char *stream_problem(const struct stream *stream)
{
	if (stream->tls && tls_problem(stream->tls))
		return tls_problem(stream->tls);
	if (stream->dialled && !stream->connected)
		return "closed during the TLS handshake; does etcd serve https there?";
	return uv_strerror(stream->error);
}

/* May free the stream. */
static void stream_break(struct stream *stream)
{
	const struct stream_events *events = stream->events;
	bool unsent = !stream->connected || (stream->tls && tls_was_refused(stream->tls));
	char why[FAILURE_TEXT_BYTES];

	snprintf(why, sizeof(why), "%s: %s", unsent ? FAILURE_UNSENT : "connection lost",
		 stream_problem(stream));
	stream->events = NULL;
	if (events)
		events->broken(stream->arg, why);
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
	if (!stream->has_socket || uv_is_closing((uv_handle_t *)&stream->socket))
		return;
	stream->error = error;
	uv_close((uv_handle_t *)&stream->socket, stream_socket_closed);
}

static void stream_written(uv_write_t *write, int error)
{
	if (error)
		stream_drop_socket(write->handle->data, error);
	free(write);
}

static void stream_queue(struct stream *stream, const char *bytes, size_t size)
{
	uv_write_t *write = must_calloc(1, sizeof(*write) + size);
	uv_buf_t buffer = { .base = memcpy(write + 1, bytes, size), .len = size };
	int error = uv_write(write, (uv_stream_t *)&stream->socket, &buffer, 1, stream_written);

	write->handle = (uv_stream_t *)&stream->socket;
	if (error)
		stream_written(write, error);
}

/* Past libuv where it can, since libuv's write raises SIGPIPE, which a command does not ignore. */
static void stream_send(struct stream *stream, const char *bytes, size_t size)
{
	ssize_t sent = 0;
	uv_os_fd_t fd;

	if (uv_fileno((uv_handle_t *)&stream->socket, &fd))
		return;
	if (!uv_stream_get_write_queue_size((uv_stream_t *)&stream->socket))
		sent = send(fd, bytes, size, MSG_NOSIGNAL);
	/* The reader finds that out too, but only after the server's last words. */
	if (sent < 0 && (errno == EPIPE || errno == ECONNRESET))
		return;
	if (sent < 0 && errno != EAGAIN && errno != EINTR)
		stream_drop_socket(stream, -errno);
	else if (sent < (ssize_t)size)
		stream_queue(stream, bytes + MAX(sent, 0), size - MAX(sent, 0));
}

static void stream_send_sealed(struct stream *stream)
{
	char sealed[SEALED_BYTES];
	size_t size;

	while ((size = tls_give(stream->tls, sealed, sizeof(sealed))))
		stream_send(stream, sealed, size);
}

void stream_write(struct stream *stream, const void *bytes, size_t size)
{
	if (!stream->tls)
		stream_send(stream, bytes, size);
	else if (tls_write(stream->tls, bytes, size))
		stream_send_sealed(stream);
	else
		stream_drop_socket(stream, UV_EPROTO);
}

static void stream_announce(struct stream *stream)
{
	stream->connected = true;
	stream->events->connected(stream->arg);
}

static void stream_unseal(struct stream *stream, size_t sealed_size)
{
	ssize_t size;

	tls_take(stream->tls, stream->buffer, sealed_size);
	do {
		size = tls_read(stream->tls, stream->buffer, READ_BYTES);
		stream_send_sealed(stream);
		if (size < 0)
			stream_drop_socket(stream, UV_EPROTO);
		else if (!stream->connected && tls_is_established(stream->tls))
			stream_announce(stream);
		if (size > 0 && stream->events)
			stream->events->received(stream->arg, stream->buffer, size);
	} while (size > 0 && stream->events);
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
	else if (size && stream->tls)
		stream_unseal(stream, size);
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
	stream->tried = stream->route.count;
	stream->dialled = true;
	if (stream->tls)
		stream_send_sealed(stream);
	else
		stream_announce(stream);
}

static void stream_dial(struct stream *stream)
{
	int error;

	if (stream->tried == stream->route.count) {
		stream_break(stream);
		return;
	}
	ASSERT(uv_tcp_init(stream->loop, &stream->socket) == 0);
	stream->socket.data = stream;
	stream->has_socket = true;
	uv_tcp_nodelay(&stream->socket, true);
	error = uv_tcp_connect(&stream->connecting, &stream->socket,
			       &stream->route.targets[stream->tried++].any, stream_connected);
	if (error)
		stream_drop_socket(stream, error);
}

struct stream *stream_open(uv_loop_t *loop, const char *address, const struct route *route,
			   struct tls_files *files, const struct stream_events *events, void *arg)
{
	struct stream *stream = must_calloc(1, sizeof(*stream));
	char *host = address_copy_host(address);

	stream->route = *route;
	stream->events = events;
	stream->arg = arg;
	stream->loop = loop;
	stream->tls = files ? tls_new(files, host) : NULL;
	free(host);
	stream_dial(stream);
	return stream;
}

void stream_close(struct stream *stream)
{
	stream->events = NULL;
	stream->closed = true;
	stream_drop_socket(stream, 0);
	stream_free_if_done(stream);
}
