/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The way to etcd. One thread owns a transport: it makes every call and runs every callback.
 * No callback runs inside the call that asked for it, and a callback may make further calls.
 * What a callback is given lives until it returns.
 *
 * Every call ends, within the transport's deadline, with one of these statuses. A transport
 * never repeats a call that may have been applied, but after a failure that blames the member
 * it uses the next endpoint. It does repeat one that etcd has refused for a stale token.
 *
 *   0           done
 *   -EAGAIN     not applied; worth repeating
 *   -ETIMEDOUT  unknown: it may have been applied, or may be later
 *   -ENOENT     not applied: no such lease
 *   -EINVAL     not applied; etcd would refuse it again
 */
#ifndef ETLM_ETCD_TRANSPORT_H
#define ETLM_ETCD_TRANSPORT_H

#include "etcd/txn.h"

struct etcd_reply {
	int status;
	const char *error;	   /* for people, with the endpoint; set when .status is not 0 */
	int64_t revision;	   /* txn, status: of the store, after the call */
	struct etcd_result result; /* txn */
	int64_t lease;		   /* lease_grant */
	int64_t ttl_s;		   /* lease_grant, lease_renew */

	/* The rest is for status. */
	uint64_t size_bytes; /* of the database, which is what counts against the quota */
	uint64_t used_bytes; /* the same without its free pages */
	const char *version;
	const char *alarms; /* in etcd's words, or NULL */
	bool is_leader, is_learner;
};

typedef void etcd_reply_fn(void *arg, const struct etcd_reply *reply);

/*
 * With status 0: one or more whole revisions, in order and without gaps. Any other status ends
 * the watch, whether history was compacted or the member was lost: list again, then watch again.
 */
typedef void etcd_watch_fn(void *arg, int status, const struct etcd_kv *events, size_t count);

struct etcd_watch;

struct etcd_transport {
	/* @txn need not outlive the call. One that only reads is a linearizable read. */
	void (*txn)(struct etcd_transport *self, const struct etcd_txn *txn, etcd_reply_fn *done,
		    void *arg);

	/* Reports changes made at @from_revision and later. The handle lives until the watch ends.
	 */
	struct etcd_watch *(*watch)(struct etcd_transport *self, struct etcd_span span,
				    int64_t from_revision, etcd_watch_fn *changed, void *arg);
	/* Ends the watch with no further callback. Its own callback may call this, on status 0. */
	void (*unwatch)(struct etcd_transport *self, struct etcd_watch *watch);

	void (*lease_grant)(struct etcd_transport *self, int64_t ttl_s, etcd_reply_fn *done,
			    void *arg);
	/* A lost lease gives -ENOENT. */
	void (*lease_renew)(struct etcd_transport *self, int64_t lease, etcd_reply_fn *done,
			    void *arg);
	void (*lease_revoke)(struct etcd_transport *self, int64_t lease, etcd_reply_fn *done,
			     void *arg);

	/* One member's own view, which may lag. */
	void (*status)(struct etcd_transport *self, etcd_reply_fn *done, void *arg);
	/* Forgets history before @revision. -EINVAL if that is done already, or in the future. */
	void (*compact)(struct etcd_transport *self, int64_t revision, etcd_reply_fn *done,
			void *arg);

	/* Abandons all calls and watches, with no further callback, and frees the transport. */
	void (*close)(struct etcd_transport *self);
};

#endif
