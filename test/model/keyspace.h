/* SPDX-License-Identifier: Apache-2.0 */
/* The state of the in-memory etcd: its keys, their history and its leases. */
#ifndef ETLM_TEST_MODEL_KEYSPACE_H
#define ETLM_TEST_MODEL_KEYSPACE_H

#include "etcd/txn.h"

#define KEYSPACE_NO_LEASE "requested lease not found"

struct keyspace_lease {
	int64_t id, ttl_s;
	uint64_t expires_ms;
};

struct keyspace {
	struct arena *strings; /* every key and value ever written */
	int64_t revision;
	struct leaf **leaves; /* in key order; only the first may be empty */
	size_t leaf_count;
	struct arena *copies;	/* of ranges that cross leaves */
	uint64_t used_bytes;	/* of keys and values, present and past */
	struct etcd_kv *events; /* every change, oldest first */
	size_t event_count;
	struct keyspace_lease *leases; /* oldest first */
	size_t lease_count;
	int64_t last_lease;
	uint64_t now_ms;
};

void keyspace_init(struct keyspace *keyspace);
void keyspace_fini(struct keyspace *keyspace);

bool keyspace_span_has(struct etcd_span span, const char *key);
/* Counts all keys, and lists the first @limit, or all for 0. That lives until the next write. */
size_t keyspace_range(struct keyspace *keyspace, struct etcd_span span, size_t limit,
		      const struct etcd_kv **kvs);

/* Writes show at once, and all those up to the next keyspace_commit() share one revision. */
void keyspace_put(struct keyspace *keyspace, const char *key, const char *value, int64_t lease);
void keyspace_delete(struct keyspace *keyspace, struct etcd_span span);
void keyspace_commit(struct keyspace *keyspace);

/* Returns how many events that was. */
size_t keyspace_forget_before(struct keyspace *keyspace, int64_t revision);

/* A lease pointer lives until the next grant or revocation. NULL means no such lease. */
const struct keyspace_lease *keyspace_lease_grant(struct keyspace *keyspace, int64_t ttl_s);
const struct keyspace_lease *keyspace_lease_find(const struct keyspace *keyspace, int64_t id);
const struct keyspace_lease *keyspace_lease_renew(struct keyspace *keyspace, int64_t id);
/* Returns 0 or -ENOENT. */
int keyspace_lease_revoke(struct keyspace *keyspace, int64_t id);
void keyspace_set_time(struct keyspace *keyspace, uint64_t now_ms);

#endif
