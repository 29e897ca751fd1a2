/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Calls that wait for their reply and give it as text, for tests to compare:
 *
 *   then(. [a=1@2 b=2@3~] else([c=@4 +]))   the branch that ran, and its results in order
 *
 * "." is a write, "[]" a read, "@" a revision, "~" a lease and "+" more than the limit. In a
 * watch's log "-a@5" is a deletion. A failure is the name of its status, such as "EINVAL".
 */
#ifndef ETLM_TEST_TRANSPORT_CLIENT_H
#define ETLM_TEST_TRANSPORT_CLIENT_H

#include <check.h>

#include "transport/backend.h"

/* The running test's. Text and transactions live in the arena. */
extern struct backend *backend;
extern struct arena *arena;

void client_setup(struct backend *chosen);
void client_teardown(void);

struct answer {
	const struct etcd_txn *txn; /* what was asked, if it was a transaction */
	bool done;
	int status;
	const char *text, *error, *version, *alarms;
	int64_t revision, lease, ttl_s;
	uint64_t size_bytes, used_bytes;
	bool is_leader, is_learner;
};

/* An etcd_reply_fn for a struct answer. */
void answer_note(void *arg, const struct etcd_reply *reply);
struct answer answer_await(struct answer *answer);

struct answer *txn_start(const struct etcd_txn *txn);
struct answer txn_run(const struct etcd_txn *txn);
/* Repeats it as a caller would, until it is done or refused: elections take their time. */
struct answer txn_persist(const struct etcd_txn *txn);
struct answer lease_grant(int64_t ttl_s);
struct answer lease_renew(int64_t lease);
struct answer lease_revoke(int64_t lease);
struct answer store_status(void);
struct answer store_compact(int64_t revision);

/* Transactions of one operation. */
struct etcd_txn *txn_put(const char *key, const char *value);
struct etcd_txn *txn_delete(struct etcd_span span);
struct etcd_txn *txn_get(struct etcd_span span);
/* A string of @size bytes. */
const char *filler(size_t size);

#define expect_txn(txn, expected) ck_assert_str_eq(txn_run(txn).text, expected)
#define put(key, value) expect_txn(txn_put(key, value), "then(.)")
#define everything ((struct etcd_span){ "!", "~" })
#define expect_keys(expected) expect_txn(txn_get(everything), "then([" expected "])")

struct watcher {
	struct etcd_watch *watch;
	const char *log;
	size_t count;
	int64_t revision; /* of the last event */
	int status;
};

/* An etcd_watch_fn for a struct watcher. */
void watcher_note(void *arg, int status, const struct etcd_kv *events, size_t count);
struct watcher *watcher_start(struct etcd_span span, int64_t from_revision);
/* Waits until there have been @count events in all, or the watch has ended. Returns the log. */
const char *watcher_await(struct watcher *watcher, size_t count);
void watcher_await_end(struct watcher *watcher);

#endif
