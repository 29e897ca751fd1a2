/* SPDX-License-Identifier: Apache-2.0 */
/*
 * etcd in memory, with any number of transports to it. Nothing happens by itself: each call
 * waits until the test applies it and then until the test delivers its reply, and each watch
 * waits until the test lets it catch up. The same steps always give the same result.
 */
#ifndef ETLM_TEST_MEMORY_ETCD_H
#define ETLM_TEST_MEMORY_ETCD_H

#include "etcd/transport.h"

struct memory_etcd;

struct memory_etcd *memory_etcd_new(void);
void memory_etcd_free(struct memory_etcd *etcd);

/* A call that is on its way when its transport closes may still be applied. */
struct etcd_transport *memory_etcd_connect(struct memory_etcd *etcd);

/* An unreachable transport's new calls fail with -EAGAIN and its watches end. */
void memory_etcd_set_reachable(struct etcd_transport *transport, bool reachable);

enum memory_fate {
	MEMORY_NORMAL,	/* apply the call, deliver the reply, or deliver all waiting events */
	MEMORY_TRICKLE, /* as NORMAL, but a watch gets one revision only */
	MEMORY_DROP,	/* lose the call or reply (-ETIMEDOUT), or end the watch */
	MEMORY_LATE,	/* as DROP, but a call that is not yet applied stays on its way */
};

/* How many things could happen next. Their numbering changes with each advance. */
size_t memory_etcd_pending(const struct memory_etcd *etcd);
void memory_etcd_advance(struct memory_etcd *etcd, size_t index, enum memory_fate fate);

struct memory_item {
	enum { MEMORY_CALL, MEMORY_REPLY, MEMORY_NEWS } kind;
	struct etcd_transport *transport; /* NULL for a call that nobody waits for */
};

struct memory_item memory_etcd_item(const struct memory_etcd *etcd, size_t index);

/* Moves the clock that leases expire by. */
void memory_etcd_set_time(struct memory_etcd *etcd, uint64_t now_ms);
/* Forgets all history; a watch that has fallen behind then ends. */
void memory_etcd_compact(struct memory_etcd *etcd);

/* The back door. The list is in key order and lives until the store next changes. */
size_t memory_etcd_peek(struct memory_etcd *etcd, struct etcd_span span,
			const struct etcd_kv **kvs);
/* Writes the key, or deletes it if @value is NULL. */
void memory_etcd_poke(struct memory_etcd *etcd, const char *key, const char *value);
/* The changes since revision @after, as far as they are remembered. */
size_t memory_etcd_history(const struct memory_etcd *etcd, int64_t after,
			   const struct etcd_kv **events);
uint64_t memory_etcd_used_bytes(const struct memory_etcd *etcd);
int64_t memory_etcd_revision(const struct memory_etcd *etcd);
/* The first that a watch can still start from. */
int64_t memory_etcd_oldest_revision(const struct memory_etcd *etcd);

#endif
