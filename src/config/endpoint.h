/* SPDX-License-Identifier: Apache-2.0 */
/* One network address, as an operator may write it. */
#ifndef ETLM_CONFIG_ENDPOINT_H
#define ETLM_CONFIG_ENDPOINT_H

#include <netinet/in.h>
#include <stdbool.h>

#include "base/arena.h"

struct endpoint {
	const char *address; /* "host:port" */
	bool loopback;
	enum { SCHEME_UNSAID, SCHEME_HTTP, SCHEME_HTTPS } scheme;
};

/* Returns NULL, or what is wrong with @text as the rest of a sentence that begins with it. */
const char *endpoint_parse(struct arena *arena, const char *text, struct endpoint *endpoint);
/* Whether such an .address needs no lookup. */
bool endpoint_is_numeric(const char *address);

struct listen_address {
	const char *text; /* "host:port"; NULL for none */
	union {
		struct sockaddr any;
		struct sockaddr_in v4;
		struct sockaddr_in6 v6;
	};
};

/* As endpoint_parse(), for an address of this machine. */
const char *endpoint_parse_listen(struct arena *arena, const char *text, unsigned default_port,
				  struct listen_address *address);

#endif
