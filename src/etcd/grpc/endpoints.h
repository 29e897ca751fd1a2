/* SPDX-License-Identifier: Apache-2.0 */
/* The ring of etcd endpoints, and the channel to the one in use. Loop thread only. */
#ifndef ETLM_ETCD_GRPC_ENDPOINTS_H
#define ETLM_ETCD_GRPC_ENDPOINTS_H

#include "etcd/grpc/carrier.h"

/* One stay at one endpoint. It lasts until we have moved on and its calls have ended. */
struct channel {
	struct carrier *carrier;
	struct route route; /* empty until it is known */
	void *link;	    /* NULL until its first call is sent */
	unsigned references;
	bool heard;	 /* from etcd */
	char *authority; /* the address as TLS and HTTP have it, without a final dot in its name */
	bool asked_for_token, asked_for_members;
	char address[];
};

struct ring_entry {
	char *address;
	uint64_t member; /* etcd's id of whoever was last found there, or 0 */
};

struct endpoints {
	struct carrier *carrier;
	struct ring_entry *ring; /* those that were given, then those that were discovered */
	size_t given_count, count, current;
	struct channel *channel; /* to the current address; NULL until a call needs it */
};

void endpoints_init(struct endpoints *endpoints, struct carrier *carrier,
		    const char *const *addresses, size_t count);
void endpoints_fini(struct endpoints *endpoints);

/* Returns NULL if @address is not in the ring. */
struct ring_entry *endpoints_find(const struct endpoints *endpoints, const char *address);
/* Replaces those that were discovered before. The one in use stays in any case. */
void endpoints_set_discovered(struct endpoints *endpoints, const char *const *addresses,
			      size_t count);

/*
 * Moves to the next endpoint, even if that is the same one. Its channel is a new one, so it
 * dials at once, with no backoff to sit out and no dead connection to wait on.
 */
void endpoints_rotate(struct endpoints *endpoints);
/* Later calls use @channel. False if its address has left the ring. */
bool endpoints_move_to(struct endpoints *endpoints, struct channel *channel);
/* Lets go of the channel if it has neither calls nor a connection. */
void endpoints_drop_dead_channel(struct endpoints *endpoints);

struct channel *endpoints_get_channel(struct endpoints *endpoints);
/* One beside the channel in use. */
struct channel *endpoints_open_channel(const struct endpoints *endpoints, const char *address);
void endpoints_put_channel(struct channel *channel);

#endif
