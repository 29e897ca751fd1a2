/* SPDX-License-Identifier: Apache-2.0 */
/* A node's standing in the cluster: its registration, its lease and its committer. */
#ifndef ETLM_NODE_SESSION_H
#define ETLM_NODE_SESSION_H

#include "etcd/committer.h"
#include "node/node.h"

struct problem {
	int error; /* the errno that a mount fails with; 0 if there is no problem */
	char text[240];
};

struct session {
	const struct node_options *options;
	struct etcd_transport *transport;
	uint64_t now_ms;

	bool busy; /* with a call or a commit */
	uint64_t next_ms;
	int64_t lease;
	bool announced; /* the member key is on .lease */
	struct problem problem;

	/* What the registration expects, and then writes. */
	struct arena *probe_arena;
	struct etcd_txn *registration;
	struct commit_guard guard;

	bool registered; /* from here on, for good */
	struct committer committer;
};

void problem_set(struct problem *problem, int error, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void problem_set_unreachable(struct problem *problem, const char *error);

void session_init(struct session *session, const struct node_options *options,
		  struct etcd_transport *transport);
void session_fini(struct session *session);
uint64_t session_poll(struct session *session, uint64_t now_ms);

/* Why nothing can be committed just now, or NULL. */
const struct problem *session_problem(const struct session *session);

#endif
