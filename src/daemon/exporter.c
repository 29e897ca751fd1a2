// SPDX-License-Identifier: Apache-2.0
#include "daemon/exporter.h"

#include <errno.h>
#include <microhttpd.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/log.h"
#include "base/must.h"

#define REFRESH_MS 1000
#define MAX_CLIENTS 64
#define REQUEST_BYTES ((size_t)16 * 1024)
#define SILENCE_S 5

struct exporter {
	const struct listen_address *address;
	const struct node *node;
	const struct node_options *options;
	void (*extend)(void *arg, struct metrics *metrics);
	void *extend_arg;
	time_t started;
	uv_timer_t timer;
	struct MHD_Daemon *server; /* NULL until it listens */
	bool has_warned;

	_Atomic(struct metrics *) offered; /* whoever exchanges it owns it */
	struct metrics *served;		   /* the server's thread's */
};

static unsigned exporter_write_page(struct exporter *exporter, const char *method, const char *path,
				    FILE *page)
{
	struct metrics *fresh;

	if (strcmp(path, "/metrics") != 0) {
		fputs("The metrics are at /metrics.\n", page);
		return MHD_HTTP_NOT_FOUND;
	}
	if (strcmp(method, MHD_HTTP_METHOD_GET) != 0 && strcmp(method, MHD_HTTP_METHOD_HEAD) != 0)
		return MHD_HTTP_METHOD_NOT_ALLOWED;
	fresh = atomic_exchange(&exporter->offered, NULL);
	if (fresh) {
		metrics_free(exporter->served);
		exporter->served = fresh;
	}
	metrics_write(exporter->served, page);
	return MHD_HTTP_OK;
}

/* A reply at the first call ends the connection, and no upload is read. */
static enum MHD_Result exporter_answer(void *exporter, struct MHD_Connection *connection,
				       const char *path, const char *method, const char *version,
				       const char *upload,
				       size_t *upload_size, // NOLINT: the library's signature
				       void **state)
{
	struct MHD_Response *response;
	enum MHD_Result result;
	unsigned status;
	size_t size;
	char *text;
	FILE *page = open_memstream(&text, &size);

	(void)version, (void)upload, (void)upload_size, (void)state;
	ASSERT(page);
	status = exporter_write_page(exporter, method, path, page);
	ASSERT(fclose(page) == 0);
	response = MHD_create_response_from_buffer(size, text, MHD_RESPMEM_MUST_FREE);
	ASSERT(response);
	MHD_add_response_header(response, MHD_HTTP_HEADER_CONTENT_TYPE,
				"text/plain; version=0.0.4; charset=utf-8");
	MHD_add_response_header(response, MHD_HTTP_HEADER_ALLOW, "GET, HEAD");
	result = MHD_queue_response(connection, status, response);
	MHD_destroy_response(response);
	return result;
}

/* The server's thread inherits the daemon's priority, at which a flood would crowd out locks. */
static enum MHD_Result lower_own_priority(void *arg, const struct sockaddr *client, socklen_t size)
{
	(void)arg, (void)client, (void)size;
	setpriority(PRIO_PROCESS, gettid(), 0);
	return MHD_YES;
}

/* Returns a socket or a negative errno, which the library would keep to itself. */
static int listen_on(const struct listen_address *address)
{
	int family = address->any.sa_family, error;
	int fd = socket(family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);

	if (fd < 0)
		return -errno;
	if (!setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)) &&
	    !bind(fd, &address->any,
		  family == AF_INET ? sizeof(address->v4) : sizeof(address->v6)) &&
	    !listen(fd, MAX_CLIENTS))
		return fd;
	error = errno;
	close(fd);
	return -error;
}

static int exporter_start_server(struct exporter *exporter)
{
	int fd = listen_on(exporter->address);

	if (fd < 0)
		return fd;
	/* The socket is the library's from here on. */
	exporter->server = MHD_start_daemon(
		MHD_USE_EPOLL_INTERNAL_THREAD | MHD_USE_ITC, 0, lower_own_priority, NULL,
		exporter_answer, exporter, MHD_OPTION_LISTEN_SOCKET, fd,
		MHD_OPTION_CONNECTION_LIMIT, MAX_CLIENTS, MHD_OPTION_PER_IP_CONNECTION_LIMIT,
		EXPORTER_MAX_CLIENTS_PER_ADDRESS, MHD_OPTION_CONNECTION_MEMORY_LIMIT, REQUEST_BYTES,
		MHD_OPTION_CONNECTION_TIMEOUT, SILENCE_S, MHD_OPTION_END);
	return exporter->server ? 0 : -EAGAIN;
}

static void exporter_refresh(uv_timer_t *timer)
{
	struct exporter *exporter = timer->data;
	struct metrics *fresh = metrics_new(exporter->node, exporter->options, exporter->started);
	int error;

	if (exporter->extend)
		exporter->extend(exporter->extend_arg, fresh);
	metrics_free(atomic_exchange(&exporter->offered, fresh));
	if (exporter->server)
		return;
	error = exporter_start_server(exporter);
	if (!error)
		log_line(LOG_INFO, "serving metrics address=%s", exporter->address->text);
	else if (!exporter->has_warned)
		log_line(LOG_WARNING,
			 "cannot serve metrics yet; see [metrics] listen address=%s error=\"%s\"",
			 exporter->address->text, strerror(-error));
	exporter->has_warned = true;
}

struct exporter *exporter_open(uv_loop_t *loop, const struct listen_address *address,
			       const struct node *node, const struct node_options *options)
{
	struct exporter *exporter = must_calloc(1, sizeof(*exporter));

	*exporter = (struct exporter){
		.address = address, .node = node, .options = options, .started = time(NULL)
	};
	uv_timer_init(loop, &exporter->timer);
	exporter->timer.data = exporter;
	if (address->text)
		uv_timer_start(&exporter->timer, exporter_refresh, 0, REFRESH_MS);
	return exporter;
}

void exporter_extend(struct exporter *exporter, void (*extend)(void *arg, struct metrics *metrics),
		     void *arg)
{
	exporter->extend = extend;
	exporter->extend_arg = arg;
}

static void exporter_free(uv_handle_t *timer)
{
	free(timer->data);
}

void exporter_close(struct exporter *exporter)
{
	if (exporter->server)
		MHD_stop_daemon(exporter->server);
	metrics_free(exporter->offered);
	metrics_free(exporter->served);
	uv_close((uv_handle_t *)&exporter->timer, exporter_free);
}
