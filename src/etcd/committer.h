/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Group commit. All of a node's writes pass through here, one transaction at a time; whatever is
 * submitted meanwhile shares the next.
 *
 * Each transaction carries the guard, and compares and raises the node's sequence number. So it
 * can be sent again until a reply comes: only one copy can land.
 */
#ifndef ETLM_ETCD_COMMITTER_H
#define ETLM_ETCD_COMMITTER_H

#include "etcd/guard.h"
#include "etcd/transport.h"

struct commit {
	struct arena *arena; /* holds the commit; .done takes it over */
	struct etcd_txn *txn;
	/* etcd refuses two writes of one key in a transaction, even if only one of them runs. */
	bool alone;
	/* @result is NULL if the reply was lost, or if the node has lost its standing. */
	void (*done)(struct commit *commit, const struct etcd_result *result);
	void *arg;
	struct commit *prev, *next;
};

/* Belongs to the transport's thread. The user zeroes it and sets the first group. */
struct committer {
	struct etcd_transport *transport;
	const struct guard *guard;
	uint64_t sequence, run; /* as etcd has them */
	int64_t revision;	/* of the last commit */
	unsigned *failures;	/* counts each attempt that fails */
	enum standing standing; /* once it is not GOOD, nothing is committed again */

	struct commit *waiting, *sent;
	struct arena *group_arena;
	struct etcd_txn *group;
	bool in_flight;
	unsigned attempts_failed;
	uint64_t failed_ms;

	uint64_t commits;
	char trouble[200]; /* why the last attempt failed; empty if it did not */
};

/* A commit with an arena of its own, for the caller to give a transaction and submit. */
struct commit *commit_new(void (*done)(struct commit *, const struct etcd_result *), void *arg);

/* The transport is closed. Frees unfinished commits without calling them back. */
void committer_fini(struct committer *committer);

void committer_submit(struct committer *committer, struct commit *commit);
/* Sends what is due. Returns when to call again if nothing else happens, or UINT64_MAX. */
uint64_t committer_poll(struct committer *committer, uint64_t now_ms);

#endif
