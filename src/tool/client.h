/* SPDX-License-Identifier: Apache-2.0 */
/* etcd for a program that does one thing at a time: each call blocks until it has its reply. */
#ifndef ETLM_TOOL_CLIENT_H
#define ETLM_TOOL_CLIENT_H

#include <uv.h>

#include "config/config.h"
#include "etcd/transport.h"

/* Large, because etcd counts all the keys that remain for each page. */
#define CLIENT_PAGE_KEYS 10000

struct client {
	uv_loop_t loop;
	struct arena *arena;
	struct etcd_transport *transport;
	const struct config *config;
	bool in_doubt;	   /* a transaction of client_insist() went unanswered */
	int64_t revision;  /* etcd's, after the last call that succeeded */
	const char *error; /* of the last call that failed; lives until client_fini() */
};

/*
 * Asks all endpoints at once and goes on with the first that answers within @patience_ms.
 * Returns 0 or -EHOSTUNREACH; client_fini() is due either way. @config outlives the client.
 */
int client_init(struct client *client, const struct config *config, unsigned patience_ms);
void client_fini(struct client *client);

/* Why the last call failed, in printable text that lives until client_fini(). */
const char *client_explain(const struct client *client);

struct client_endpoint {
	const char *address;
	struct etcd_reply reply; /* to a status call; .error says why there is none */
};

/*
 * Asks all endpoints at once for their status, discovered ones too, and waits at most @patience_ms.
 * It also works after client_init() has failed. Returns the length of *@endpoints, which lives
 * until client_fini().
 */
size_t client_status(struct client *client, unsigned patience_ms,
		     const struct client_endpoint **endpoints);

/* What it is given lives until it returns. It must not call the client. */
typedef void client_result_fn(void *arg, const struct etcd_result *result);
typedef void client_key_fn(void *arg, const struct etcd_kv *kv);

/* Returns the transport's status, and calls @take if that is 0. */
int client_txn(struct client *client, const struct etcd_txn *txn, client_result_fn *take,
	       void *arg);
/* The same, but tries each endpoint again. @txn must be safe to apply more than once. */
int client_insist(struct client *client, const struct etcd_txn *txn, client_result_fn *take,
		  void *arg);
/* Returns the transport's status. */
int client_revoke(struct client *client, int64_t lease);
/* Visits the keys under @prefix in order. It reads in pages, so what it sees is no snapshot. */
int client_walk(struct client *client, const char *prefix, client_key_fn *visit, void *arg);

#endif
