// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/lookup.h"

#include <netdb.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/must.h"

/* It counts against the daemon's limit on locked memory. */
#define STACK_BYTES ((size_t)512 * 1024)

struct lookup {
	uv_poll_t poll;
	int socket;
	lookup_fn *done;
	void *arg;
};

/* The thread owns it, and shares nothing else with the loop. */
struct errand {
	int socket;
	char address[];
};

char *address_copy_host(const char *address)
{
	const char *port = strrchr(address, ':');
	const size_t brackets = address[0] == '[';

	ASSERT(port);
	return must_have(strndup(address + brackets, port - address - 2 * brackets));
}

struct route route_find(const char *address)
{
	const struct addrinfo hints = { .ai_socktype = SOCK_STREAM, .ai_flags = AI_NUMERICSERV };
	char *host = address_copy_host(address);
	struct addrinfo *found;
	struct route route;

	memset(&route, 0, sizeof(route));
	route.error = getaddrinfo(host, strrchr(address, ':') + 1, &hints, &found);
	free(host);
	if (route.error)
		return route;
	for (const struct addrinfo *at = found; at && route.count < ROUTE_MAX_TARGETS;
	     at = at->ai_next)
		memcpy(&route.targets[route.count++], at->ai_addr, at->ai_addrlen);
	freeaddrinfo(found);
	return route;
}

static void *errand_run(void *arg)
{
	struct errand *errand = arg;
	const struct route route = route_find(errand->address);

	send(errand->socket, &route, sizeof(route), MSG_NOSIGNAL);
	close(errand->socket);
	free(errand);
	return NULL;
}

static bool errand_start(const char *address, int socket)
{
	struct errand *errand = must_calloc(1, sizeof(*errand) + strlen(address) + 1);
	pthread_attr_t options;
	pthread_t thread;
	int error;

	errand->socket = socket;
	memcpy(errand->address, address, strlen(address) + 1);
	ASSERT(!pthread_attr_init(&options) && !pthread_attr_setstacksize(&options, STACK_BYTES) &&
	       !pthread_attr_setdetachstate(&options, PTHREAD_CREATE_DETACHED));
	error = pthread_create(&thread, &options, errand_run, errand);
	pthread_attr_destroy(&options);
	if (error)
		free(errand);
	return !error;
}

static void lookup_free(uv_handle_t *poll)
{
	struct lookup *lookup = poll->data;

	close(lookup->socket);
	free(lookup);
}

void lookup_abandon(struct lookup *lookup)
{
	uv_close((uv_handle_t *)&lookup->poll, lookup_free);
}

static void lookup_take_route(uv_poll_t *poll, int status, int events)
{
	struct lookup *lookup = poll->data;
	struct route route;

	(void)status, (void)events;
	if (recv(lookup->socket, &route, sizeof(route), 0) != sizeof(route))
		route = (struct route){ .error = EAI_MEMORY };
	lookup_abandon(lookup);
	lookup->done(lookup->arg, &route);
}

struct lookup *lookup_start(uv_loop_t *loop, const char *address, lookup_fn *done, void *arg)
{
	struct lookup *lookup;
	int sockets[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets))
		return NULL;
	if (!errand_start(address, sockets[1])) {
		close(sockets[0]);
		close(sockets[1]);
		return NULL;
	}
	lookup = must_calloc(1, sizeof(*lookup));
	*lookup = (struct lookup){ .socket = sockets[0], .done = done, .arg = arg };
	ASSERT(uv_poll_init(loop, &lookup->poll, lookup->socket) == 0);
	lookup->poll.data = lookup;
	uv_poll_start(&lookup->poll, UV_READABLE, lookup_take_route);
	return lookup;
}
