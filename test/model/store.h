/* SPDX-License-Identifier: Apache-2.0 */
/* The state of the in-memory etcd: its keys, their history and its leases. */
#ifndef ETLM_TEST_MODEL_STORE_H
#define ETLM_TEST_MODEL_STORE_H

#include "etcd/txn.h"

#define STORE_NO_LEASE "requested lease not found"

struct store_lease {
	int64_t id, ttl_s;
	uint64_t expires_ms;
};

struct store {
	struct arena *strings; /* every key and value ever written */
	int64_t revision;
	struct etcd_kv *kvs; /* in key order */
	size_t kv_count;
	struct etcd_kv *events; /* every change, oldest first */
	size_t event_count;
	struct store_lease *leases; /* oldest first */
	size_t lease_count;
	int64_t last_lease;
	uint64_t now_ms;
};

void store_init(struct store *store);
void store_fini(struct store *store);

bool store_span_has(struct etcd_span span, const char *key);
/* The list lives until the next write. */
size_t store_range(const struct store *store, struct etcd_span span, const struct etcd_kv **kvs);

/* Writes show at once, and all those up to the next store_commit() share one revision. */
void store_put(struct store *store, const char *key, const char *value, int64_t lease);
void store_delete(struct store *store, struct etcd_span span);
void store_commit(struct store *store);

/* Returns how many events that was. */
size_t store_forget_before(struct store *store, int64_t revision);
/* Of keys and values, present and past. */
uint64_t store_used_bytes(const struct store *store);

/* A lease pointer lives until the next grant or revocation. NULL means no such lease. */
const struct store_lease *store_lease_grant(struct store *store, int64_t ttl_s);
const struct store_lease *store_lease_find(const struct store *store, int64_t id);
const struct store_lease *store_lease_renew(struct store *store, int64_t id);
/* Returns 0 or -ENOENT. */
int store_lease_revoke(struct store *store, int64_t id);
void store_set_time(struct store *store, uint64_t now_ms);

#endif
