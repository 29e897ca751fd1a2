/* SPDX-License-Identifier: Apache-2.0 */
/* A node's standing in the cluster: its registration, its lease, its committer and its census. */
#ifndef ETLM_NODE_SESSION_H
#define ETLM_NODE_SESSION_H

#include "cluster/census.h"
#include "etcd/committer.h"
#include "etcd/feed.h"
#include "node/compactor.h"
#include "node/node.h"
#include "node/problem.h"

/* What one probe of etcd found, until the registration that follows from it has ended. */
struct registration {
	struct arena *arena;
	struct etcd_txn *txn;	  /* NULL: probe first */
	uint64_t absent_since_ms; /* when another machine of our name was first missed */
	uint64_t sequence_found;
	int64_t lease_found; /* of this boot's member key, as an earlier daemon left it; or 0 */
	char cluster_uuid[UUID_TEXT_BYTES];
};

/* The move to a long lease before a planned stop. */
struct parting {
	bool wanted, busy, done;
	int64_t lease;
	uint64_t retry_ms;
};

struct session {
	const struct node_options *options;
	struct node_driver *driver;
	struct etcd_transport *transport;
	uint64_t now_ms;
	struct problem problem;
	/* Each may be the only sign that etcd was away, and came back as a snapshot. */
	unsigned failures;

	struct guard guard;
	struct registration registration;
	bool registered; /* from here on, for good */
	struct committer committer;
	bool halt_written;
	int64_t doubted_revision,
		checked_revision; /* by the next empty commit, and the one in flight */

	bool busy; /* with one of the calls that register and keep the lease */
	uint64_t sent_ms, next_ms;
	int64_t lease;
	int64_t announced;   /* when the member key was put on .lease; 0 if it has not been */
	uint64_t settled_ms; /* when to leave an earlier daemon's long lease; 0 on any other */
	bool moving;	     /* from that one, so that nothing was lost */
	struct parting parting;
	uint64_t lease_losses;
	uint64_t renewed_ms, registered_ms;
	uint64_t lenient_until_ms; /* nobody is doomed before this */

	bool vouching;
	uint64_t vouch_ms, vouch_due_ms;
	/* When the last calls were sent that found the member key on a live lease, and no doom. */
	uint64_t present_ms, vouched_ms;

	struct feed census_feed;
	struct census census;

	struct compactor compactor; /* which the node polls, or else the file system of a mount */
};

void session_init(struct session *session, const struct node_options *options,
		  struct node_driver *driver, struct etcd_transport *transport);
void session_fini(struct session *session);
/* With @mounted, it also has etcd vouch for the node, if the driver or a mount needs that. */
uint64_t session_poll(struct session *session, bool mounted, uint64_t now_ms);

static inline enum standing session_standing(const struct session *session)
{
	return session->committer.standing;
}

/* Polls a feed, and finds out whether lists that are too old come from a rewound etcd. */
uint64_t session_poll_feed(struct session *session, struct feed *feed);
/* Something of ours is missing. Unless this node has been fenced, etcd has lost it. */
void session_suspect_loss(struct session *session);

/* Why nothing can be committed just now; .error is 0 if it can. */
struct problem session_problem(const struct session *session);

/* Whether our own link to etcd has been sound for long enough to blame a peer for its absence. */
bool session_may_doom(const struct session *session);
void session_be_lenient(struct session *session);

/* For a write that cannot share a group commit. The caller frees its arena. */
struct etcd_txn *session_guarded_txn(const struct session *session);
/* Whether such a write succeeded. If the guard is why it did not, the node loses its standing. */
bool session_passed_guard(struct session *session, const struct etcd_reply *reply);

const char *session_member_key(const struct session *session, struct arena *arena);
void session_put_member(const struct session *session, struct etcd_txn *txn, int64_t lease);

/* parting.c */
uint64_t parting_poll(struct session *session);

/* registration.c */
struct etcd_txn *registration_probe(const struct session *session, struct arena *arena);
/* Prepares the registration; or sets @problem, or the standing. */
void registration_prepare(struct session *session, const struct etcd_result *reads,
			  struct problem *problem);

#endif
