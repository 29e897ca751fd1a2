/* SPDX-License-Identifier: Apache-2.0 */
/* What etcd has on every node and its slots, for a command that is about to change that. */
#ifndef ETLM_CLI_MUSTER_H
#define ETLM_CLI_MUSTER_H

#include "base/nearest.h"
#include "cli/format.h"

/* A node's generation key. */
struct enlistment {
	struct identity boot;
	uint64_t generation;
	int64_t revision;
};

/* One boot's slot in one volume. */
struct seat {
	const char *volume, *key;
	struct tenant owner;
	int64_t revision;
};

/* Starts zeroed. Its strings live as long as the client. */
struct muster {
	struct client *client;
	struct format format;
	bool halted;
	struct enlistment *enlistments; /* but those of removed nodes */
	struct census census;
	struct seat *seats;
	const char **damaged; /* the unreadable keys of generations and rosters, fit to print */
	size_t enlistment_count, seat_count, damaged_count;
};

/* These three return why the command cannot go on, or NULL. client_fini() is due either way. */
const char *muster_connect(struct client *client, const struct config *config);
/* Forgets what it had. It reads generations, then the census, then slots; it is no snapshot. */
const char *muster_read(struct muster *muster, struct client *client);
/* For a command that needs every key to be readable, and the cluster to be working. */
const char *muster_check_sound(const struct muster *muster);
void muster_fini(struct muster *muster);

/* NULL for none. */
const struct enlistment *muster_enlistment(const struct muster *muster,
					   const struct node_name *node);
bool muster_knows(const struct muster *muster, const struct node_name *node);
/* Offers each node to @nearest, which may have had other offers, and words the refusal. */
const char *muster_refuse_unknown(const struct muster *muster, struct nearest *nearest);

/* A transaction that fails if the cluster, or any key of its census, has been written since. */
struct etcd_txn *muster_txn(const struct muster *muster);
/* Sends one that is safe to repeat. Returns as client_insist(), and sets @applied. */
int muster_commit(const struct muster *muster, const struct etcd_txn *txn, bool *applied);
/* Why a write was not confirmed, given the status of client_insist(). */
const char *muster_explain_failure(const struct muster *muster, int error);

#endif
