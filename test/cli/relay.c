// SPDX-License-Identifier: Apache-2.0
#include "cli/relay.h"

#include <netinet/in.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/real_etcd.h"
#include "cli/workspace.h"

#define CHUNK_BYTES 16384

struct link {
	int client, server;
	bool doomed; /* a write has passed, and the line goes dead as etcd answers it */
};

static struct {
	int listener;
	uint16_t target_port;
	struct link *links;
	size_t link_count;
	const char *marker;
	unsigned losses, lost;
	void (*before_write)(void), (*on_loss)(void);
} relay;

static struct sockaddr_in loopback(uint16_t port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static void relay_accept(void)
{
	struct sockaddr_in target = loopback(relay.target_port);
	int client = accept(relay.listener, NULL, NULL), server;

	if (client < 0)
		return;
	server = socket(AF_INET, SOCK_STREAM, 0);
	ck_assert_int_eq(connect(server, (struct sockaddr *)&target, sizeof(target)), 0);
	*APPEND(relay.links, relay.link_count) = (struct link){ client, server, false };
}

static void run_once(void (**action)(void))
{
	if (*action)
		(*action)();
	*action = NULL;
}

static void link_turn(struct link *link)
{
	char chunk[CHUNK_BYTES];
	ssize_t size = recv(link->client, chunk, sizeof(chunk), MSG_DONTWAIT);

	if (size > 0 && memmem(chunk, size, relay.marker, strlen(relay.marker))) {
		run_once(&relay.before_write);
		link->doomed |= relay.lost < relay.losses;
	}
	if (size > 0)
		send(link->server, chunk, size, 0);
	size = recv(link->server, chunk, sizeof(chunk), MSG_DONTWAIT);
	if (size > 0 && link->doomed) {
		run_once(&relay.on_loss);
		shutdown(link->client, SHUT_RDWR);
		link->doomed = false;
		relay.lost++;
	} else if (size > 0) {
		send(link->client, chunk, size, 0);
	}
}

static void relay_turn(void)
{
	relay_accept();
	for (size_t i = 0; i < relay.link_count; i++)
		link_turn(&relay.links[i]);
}

void relay_start(const char *endpoint, const char *marker, unsigned losses)
{
	struct sockaddr_in address = loopback(0);
	socklen_t size = sizeof(address);

	relay.target_port = strtoul(strchr(endpoint, ':') + 1, NULL, 10);
	relay.marker = marker;
	relay.losses = losses;
	relay.listener = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0);
	ck_assert_int_eq(bind(relay.listener, (struct sockaddr *)&address, size), 0);
	ck_assert_int_eq(getsockname(relay.listener, (struct sockaddr *)&address, &size), 0);
	ck_assert_int_eq(listen(relay.listener, SOMAXCONN), 0);
	workspace_configure(arena_printf(workspace.arena, "127.0.0.1:%u", ntohs(address.sin_port)),
			    REAL_ETCD_TIMEOUT_MS);
	workspace.meanwhile = relay_turn;
}

void relay_before_write(void (*action)(void))
{
	relay.before_write = action;
}

void relay_on_loss(void (*action)(void))
{
	relay.on_loss = action;
}

unsigned relay_stop(void)
{
	for (size_t i = 0; i < relay.link_count; i++) {
		close(relay.links[i].client);
		close(relay.links[i].server);
	}
	close(relay.listener);
	free(relay.links);
	return relay.lost;
}
