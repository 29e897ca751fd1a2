// SPDX-License-Identifier: Apache-2.0
#include "config/endpoint.h"

#include <arpa/inet.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "config/values.h"

#define DEFAULT_PORT 2379
#define MAX_HOST_NAME 253

/* Leaves @host in its usual spelling, so that one address is one endpoint, and as gRPC expects. */
static const char *check_ipv6(struct arena *arena, char **host, bool *loopback)
{
	size_t size = strlen(*host);
	char usual[INET6_ADDRSTRLEN];
	struct in6_addr address;

	if ((*host)[size - 1] != ']' ||
	    inet_pton(AF_INET6, arena_copy(arena, *host + 1, size - 2), &address) != 1)
		return "has no valid IPv6 address in its brackets";
	*loopback = IN6_IS_ADDR_LOOPBACK(&address);
	*host = arena_printf(arena, "[%s]", inet_ntop(AF_INET6, &address, usual, sizeof(usual)));
	return NULL;
}

static const char *check_host(const char *host, bool *loopback)
{
	char name[MAX_HOST_NAME + 1];
	struct in_addr address;

	if (!value_read_name(host, ".-_", name, sizeof(name)))
		return "does not start with a host name or an address";
	if (name[strspn(name, "0123456789.")]) {
		*loopback = strcasecmp(name, "localhost") == 0;
		return NULL;
	}
	if (inet_pton(AF_INET, name, &address) != 1)
		return "has no valid IPv4 address";
	*loopback = ntohl(address.s_addr) >> IN_CLASSA_NSHIFT == IN_LOOPBACKNET;
	return NULL;
}

static bool skip_prefix(const char **text, const char *prefix)
{
	if (strncasecmp(*text, prefix, strlen(prefix)) != 0)
		return false;
	*text += strlen(prefix);
	return true;
}

static const char *parse(struct arena *arena, const char *text, unsigned port,
			 struct endpoint *endpoint)
{
	const char *problem, *path;
	char *host, *colon;

	if (skip_prefix(&text, "https://"))
		endpoint->scheme = SCHEME_HTTPS;
	else
		endpoint->scheme = skip_prefix(&text, "http://") ? SCHEME_HTTP : SCHEME_UNSAID;
	path = strchrnul(text, '/');
	if (*path && path[1])
		return "is not host:port or https://host:port";

	host = arena_copy(arena, text, (size_t)(path - text));
	colon = strchr(*host == '[' ? strchrnul(host, ']') : host, ':');
	if (colon) {
		if (strchr(colon + 1, ':'))
			return "has too many colons; separate endpoints with commas, "
			       "and put an IPv6 address in brackets";
		if (!value_read_number(colon + 1, 1, UINT16_MAX, &port))
			return "has no port from 1 to 65535 after its colon";
		*colon = '\0';
	}
	problem = *host == '[' ? check_ipv6(arena, &host, &endpoint->loopback)
			       : check_host(host, &endpoint->loopback);
	endpoint->address = arena_printf(arena, "%s:%u", host, port);
	return problem;
}

const char *endpoint_parse(struct arena *arena, const char *text, struct endpoint *endpoint)
{
	return parse(arena, text, DEFAULT_PORT, endpoint);
}

bool endpoint_is_numeric(const char *address)
{
	return *address == '[' || address[strspn(address, "0123456789.")] == ':';
}

const char *endpoint_parse_listen(struct arena *arena, const char *text, unsigned default_port,
				  struct listen_address *address)
{
	struct endpoint endpoint;
	const char *problem = parse(arena, text, default_port, &endpoint), *colon, *host;
	in_port_t port;

	if (problem)
		return problem;
	if (endpoint.scheme == SCHEME_HTTPS)
		return "asks for TLS, which is not offered here";
	address->text = endpoint.address;
	colon = strrchr(address->text, ':');
	port = htons(strtoul(colon + 1, NULL, 10));
	if (*address->text == '[') {
		host = arena_copy(arena, address->text + 1, colon - address->text - 2);
		address->v6 = (struct sockaddr_in6){ .sin6_family = AF_INET6, .sin6_port = port };
		inet_pton(AF_INET6, host, &address->v6.sin6_addr);
		return NULL;
	}
	host = arena_copy(arena, address->text, colon - address->text);
	address->v4 = (struct sockaddr_in){ .sin_family = AF_INET,
					    .sin_port = port,
					    .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	if (strcasecmp(host, "localhost") != 0 && !inet_pton(AF_INET, host, &address->v4.sin_addr))
		return "is a name; give an IP address, or 0.0.0.0 for all";
	return NULL;
}
