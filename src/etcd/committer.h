/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Group commit. All of a node's writes pass through here, one transaction at a time; whatever is
 * submitted meanwhile shares the next.
 *
 * Each transaction compares the cluster, the node's generation and its sequence number, and
 * raises that number. So it can be sent again until a reply comes: only one copy can land.
 */
#ifndef ETLM_ETCD_COMMITTER_H
#define ETLM_ETCD_COMMITTER_H

#include "etcd/transport.h"
#include "lock/state.h"

struct commit {
	struct arena *arena; /* holds the commit; .done takes it over */
	struct etcd_txn *txn;
	/* @result is NULL if the reply was lost. In any case the commit ran by @revision. */
	void (*done)(struct commit *commit, const struct etcd_result *result, int64_t revision);
	void *arg;
	struct commit *prev, *next;
};

struct commit_guard {
	const char *cluster;
	struct node_name node;
	const char *format, *generation; /* values */
	uint64_t sequence, run;
};

/* Belongs to the transport's thread. */
struct committer {
	struct etcd_transport *transport;
	struct arena *arena;
	struct commit_guard guard;
	const char *format_key, *generation_key, *sequence_key;

	struct commit *waiting, *sent;
	struct arena *group_arena;
	struct etcd_txn *group;
	bool in_flight;
	unsigned failures;
	uint64_t failed_ms;

	int64_t revision; /* of the last commit */
	uint64_t commits;
	char trouble[200];  /* why the last attempt failed; empty if it did not */
	const char *halted; /* why nothing will ever be committed again, or NULL */
};

/* etcd holds the guard's values at @revision. */
void committer_init(struct committer *committer, struct etcd_transport *transport,
		    const struct commit_guard *guard, int64_t revision);
/* The transport is closed. Frees unfinished commits without calling them back. */
void committer_fini(struct committer *committer);

void committer_submit(struct committer *committer, struct commit *commit);
/* Sends what is due. Returns when to call again if nothing else happens, or UINT64_MAX. */
uint64_t committer_poll(struct committer *committer, uint64_t now_ms);

#endif
