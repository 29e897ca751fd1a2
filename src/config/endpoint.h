/* SPDX-License-Identifier: Apache-2.0 */
/* One etcd endpoint, as an operator may write it. */
#ifndef ETLM_CONFIG_ENDPOINT_H
#define ETLM_CONFIG_ENDPOINT_H

#include <stdbool.h>

#include "base/arena.h"

struct endpoint {
	const char *address; /* "host:port" */
	bool loopback;
	enum { SCHEME_UNSAID, SCHEME_HTTP, SCHEME_HTTPS } scheme;
};

/* Returns NULL, or what is wrong with @text as the rest of a sentence that begins with it. */
const char *endpoint_parse(struct arena *arena, const char *text, struct endpoint *endpoint);

#endif
