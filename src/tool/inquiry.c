// SPDX-License-Identifier: Apache-2.0
#include "tool/inquiry.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "base/clock.h"
#include "daemon/control.h"

static struct inquiry inquiry_connect(const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	struct inquiry inquiry = { .socket = fd };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	if (fd < 0 || connect(fd, (struct sockaddr *)&address, sizeof(address)))
		inquiry.error = errno;
	return inquiry;
}

static void inquiry_send(struct inquiry *inquiry, const char *path, const char *request,
			 unsigned patience_ms)
{
	*inquiry = inquiry_connect(path);
	inquiry->deadline_ms = clock_now_ms() + patience_ms;
	if (!inquiry->error && send(inquiry->socket, request, strlen(request), MSG_NOSIGNAL) < 0)
		inquiry->error = errno;
}

void inquiry_start(struct inquiry *inquiry, const char *path, unsigned patience_ms)
{
	inquiry_send(inquiry, path, CONTROL_STATUS_REQUEST, patience_ms);
}

static size_t inquiry_receive(void *buffer, size_t size, void *arg)
{
	struct inquiry *inquiry = arg;
	struct pollfd readable = { .fd = inquiry->socket, .events = POLLIN };
	ssize_t received;

	poll(&readable, 1, (int)clock_left_ms(inquiry->deadline_ms));
	received = recv(inquiry->socket, buffer, size, 0);
	if (received < 0)
		inquiry->error = errno;
	return received;
}

static const char *explain(int error)
{
	switch (error) {
	case 0:
		return "its reply is unreadable";
	case ENOENT:
	case ECONNREFUSED:
		return "it is not running";
	case EAGAIN:
		return "no reply in time";
	case EACCES:
		return "only root may ask it";
	default:
		return strerror(error);
	}
}

static json_t *inquiry_hear(struct inquiry *inquiry, const char **why_not)
{
	json_t *reply = NULL;

	if (!inquiry->error)
		reply = json_load_callback(inquiry_receive, inquiry, JSON_DISABLE_EOF_CHECK, NULL);
	if (inquiry->socket >= 0)
		close(inquiry->socket);
	if (!reply)
		*why_not = explain(inquiry->error);
	return reply;
}

json_t *inquiry_finish(struct inquiry *inquiry, const char **why_not)
{
	json_t *reply = inquiry_hear(inquiry, why_not);

	if (!reply || json_is_boolean(json_object_get(reply, "registered")))
		return reply;
	json_decref(reply);
	*why_not = explain(0);
	return NULL;
}

json_t *inquiry_status(const char *path, unsigned patience_ms, const char **why_not)
{
	struct inquiry inquiry;

	inquiry_start(&inquiry, path, patience_ms);
	return inquiry_finish(&inquiry, why_not);
}

json_t *inquiry_ask(const char *path, const char *request, unsigned patience_ms,
		    const char **why_not)
{
	struct inquiry inquiry;

	inquiry_send(&inquiry, path, request, patience_ms);
	return inquiry_hear(&inquiry, why_not);
}

pid_t inquiry_find_process(const char *path, const char **why_not)
{
	struct inquiry inquiry = inquiry_connect(path);
	struct ucred listener = { 0 };
	socklen_t size = sizeof(listener);

	if (!inquiry.error && getsockopt(inquiry.socket, SOL_SOCKET, SO_PEERCRED, &listener, &size))
		inquiry.error = errno;
	if (inquiry.socket >= 0)
		close(inquiry.socket);
	if (!listener.pid)
		*why_not =
			inquiry.error ? explain(inquiry.error) : "it is in another PID namespace";
	return listener.pid;
}
