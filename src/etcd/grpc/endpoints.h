/* SPDX-License-Identifier: Apache-2.0 */
/* The ring of etcd endpoints, and the channel to the one in use. Loop thread only. */
#ifndef ETLM_ETCD_GRPC_ENDPOINTS_H
#define ETLM_ETCD_GRPC_ENDPOINTS_H

#include "base/arena.h"
#include "etcd/grpc/carrier.h"

/* One stay at one endpoint. It lasts until we have moved on and its calls have ended. */
struct channel {
	struct carrier *carrier;
	void *link;
	const char *address;
	unsigned references;
};

struct endpoints {
	struct carrier *carrier;
	struct arena *arena;
	const char **addresses;
	size_t count, current;
	struct channel *channel; /* to the current address; NULL until a call needs it */
};

void endpoints_init(struct endpoints *endpoints, struct carrier *carrier,
		    const char *const *addresses, size_t count);
void endpoints_fini(struct endpoints *endpoints);

/*
 * Moves to the next endpoint, even if that is the same one. Its channel is a new one, so it
 * dials at once, with no backoff to sit out and no dead connection to wait on.
 */
void endpoints_rotate(struct endpoints *endpoints);

struct channel *endpoints_get_channel(struct endpoints *endpoints);
void endpoints_put_channel(struct channel *channel);

#endif
