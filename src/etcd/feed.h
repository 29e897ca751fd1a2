/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A span of keys, listed and then watched. A watch can miss events or hang without saying so, so
 * the span is listed again from time to time. It belongs to the transport's thread.
 */
#ifndef ETLM_ETCD_FEED_H
#define ETLM_ETCD_FEED_H

#include "etcd/transport.h"

/* The user zeroes it and sets the first group. */
struct feed {
	struct etcd_transport *transport;
	struct etcd_span span;
	/* Given the read of the span. False if nothing can be built on them. */
	bool (*listed)(struct feed *feed, const struct etcd_result *reads, int64_t revision);
	/* False, or NULL, asks for a new list instead. */
	bool (*changed)(struct feed *feed, const struct etcd_kv *events, size_t count);
	void *arg;
	unsigned *failures; /* counts each call and each watch that fails */
	bool steady; /* the user checks on the watch, so the span is listed only after a gap */
	/* The last list is kept, and etcd sends another only if it differs. Needs feed_fini(). */
	bool thrifty;

	bool current; /* the user has all changes, as far as we know */
	bool listing;
	int64_t floor;	     /* a list older than this was served by a member that lags */
	int64_t asked_floor; /* as it was when the list was asked for */
	int64_t unreached;   /* the last such floor that a list fell short of; the user clears it */
	uint64_t now_ms, list_ms;
	struct etcd_watch *watch;
	struct arena *kept_arena;
	struct etcd_result kept;
	int64_t kept_revision;
	bool checking;	   /* the list that is under way may only confirm .kept */
	char trouble[200]; /* why the last list failed; empty if it did not */
};

/* Lists, at @floor or later, if that is due. Returns when to call again. */
uint64_t feed_poll(struct feed *feed, int64_t floor, uint64_t now_ms);
/* Something has changed, at or before @revision. */
void feed_invalidate(struct feed *feed, int64_t revision);
/* Once .listing is false as well, the feed may be freed. */
void feed_stop(struct feed *feed);
/* It has been stopped, or its transport closed. */
void feed_fini(struct feed *feed);

#endif
