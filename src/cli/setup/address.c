// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/address.h"

#include <ifaddrs.h>
#include <net/if.h>
#include <string.h>
#include <unistd.h>
#include <uv.h>

union address {
	struct sockaddr any;
	struct sockaddr_in v4;
	struct sockaddr_in6 v6;
};

static bool address_parse(const char *text, int port, union address *address)
{
	return uv_ip4_addr(text, port, &address->v4) == 0 ||
	       uv_ip6_addr(text, port, &address->v6) == 0;
}

static const char *address_text(struct arena *arena, const struct sockaddr *address)
{
	char *text = arena_alloc(arena, INET6_ADDRSTRLEN);

	uv_ip_name(address, text, INET6_ADDRSTRLEN);
	return text;
}

/* Whether a URL can lead another machine to it. */
static bool address_is_specific(const union address *address)
{
	const struct in6_addr *v6 = &address->v6.sin6_addr;

	if (address->any.sa_family == AF_INET) {
		uint32_t v4 = ntohl(address->v4.sin_addr.s_addr);

		return v4 != INADDR_ANY && v4 != INADDR_BROADCAST && !IN_MULTICAST(v4);
	}
	return !IN6_IS_ADDR_UNSPECIFIED(v6) && !IN6_IS_ADDR_MULTICAST(v6) &&
	       !IN6_IS_ADDR_LINKLOCAL(v6) && !IN6_IS_ADDR_V4MAPPED(v6);
}

/* The local address of a datagram socket after bind() or connect(); or NULL, with errno set. */
static const char *address_after(struct arena *arena, union address *address, bool connects)
{
	int fd = socket(address->any.sa_family, SOCK_DGRAM | SOCK_CLOEXEC, 0), error;
	socklen_t size = sizeof(*address);

	if (fd < 0)
		return NULL;
	error = (connects ? connect(fd, &address->any, size) : bind(fd, &address->any, size)) ||
		getsockname(fd, &address->any, &size);
	close(fd);
	return error ? NULL : address_text(arena, &address->any);
}

const char *address_check(struct setup *setup, const char *text)
{
	union address address = { 0 };
	const char *usual;

	if (!address_parse(text, 0, &address) || !address_is_specific(&address))
		invocation_refuse("--address takes one of this machine's IP addresses, not", text);
	usual = address_after(setup->arena, &address, false);
	if (!usual)
		setup_refuse(setup, "%s is not an address of this machine: %m", text);
	return usual;
}

bool address_is_own(struct arena *arena, const char *text)
{
	union address address = { 0 };

	return address_parse(text, 0, &address) && address_after(arena, &address, false);
}

/* Separated by spaces. */
static const char *list_addresses(struct arena *arena, const struct ifaddrs *interfaces, int family)
{
	const char *list = NULL;

	for (const struct ifaddrs *each = interfaces; each; each = each->ifa_next) {
		const char *text;

		if (!each->ifa_addr || each->ifa_addr->sa_family != family ||
		    (each->ifa_flags & (IFF_UP | IFF_LOOPBACK)) != IFF_UP ||
		    !address_is_specific((const union address *)each->ifa_addr))
			continue;
		text = address_text(arena, each->ifa_addr);
		list = list ? arena_printf(arena, "%s %s", list, text) : text;
	}
	return list;
}

const char *address_find_only(struct setup *setup)
{
	struct ifaddrs *interfaces;
	const char *list;

	if (getifaddrs(&interfaces)) {
		setup_refuse(setup, "cannot list this machine's addresses: %m; give --address");
		return NULL;
	}
	list = list_addresses(setup->arena, interfaces, AF_INET);
	if (!list)
		list = list_addresses(setup->arena, interfaces, AF_INET6);
	freeifaddrs(interfaces);
	if (list && !strchr(list, ' '))
		return list;
	setup_refuse(setup, "give --address, where the other nodes reach this one; it has %s",
		     list ? list : "none but loopback");
	return NULL;
}

const char *address_find_towards(struct setup *setup, const char *endpoint)
{
	const char *start = endpoint + (*endpoint == '[');
	const char *host =
		arena_copy(setup->arena, start, strcspn(start, start == endpoint ? ":" : "]"));
	union address address = { 0 };
	const char *own = address_parse(host, 1, &address)
				  ? address_after(setup->arena, &address, true)
				  : NULL;

	if (!own)
		setup_refuse(setup, "this machine has no route to %s; give --address", endpoint);
	return own;
}

const char *address_with_port(struct arena *arena, const char *address, unsigned port)
{
	return arena_printf(arena, strchr(address, ':') ? "[%s]:%u" : "%s:%u", address, port);
}
