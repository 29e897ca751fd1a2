/* SPDX-License-Identifier: Apache-2.0 */
/* Blocking calls to etcd that share one deadline, so that a command answers on time. */
#ifndef ETLM_CLI_INSPECT_SPRINT_H
#define ETLM_CLI_INSPECT_SPRINT_H

#include <errno.h>

#include "tool/client.h"

/* Beside the transport's statuses: the deadline has passed. */
#define SPRINT_LATE (-ETIME)

struct sprint {
	struct client client;
	uint64_t deadline_ms; /* on clock_now_ms(); the user may move it between calls */
	char error[1024];     /* why the last call failed, as a printable sentence */
	int64_t revision;     /* of the last reply */
	uv_timer_t alarm;
	struct sprint_call *calls; /* that have had no reply */
};

/* Connects, and checks the cluster's format. sprint_fini() is due whatever it returns. */
int sprint_init(struct sprint *sprint, const struct config *config, uint64_t deadline_ms);
void sprint_fini(struct sprint *sprint);

/* These return 0, a status of the transport, or SPRINT_LATE. @take may be NULL. */
int sprint_txn(struct sprint *sprint, const struct etcd_txn *txn, client_result_fn *take,
	       void *arg);
/* Visits up to @limit keys. @rest moves past them, and its .key is NULL once none is left. */
int sprint_page(struct sprint *sprint, struct arena *arena, struct etcd_span *rest, size_t limit,
		client_key_fn *visit, void *arg);
int sprint_grant(struct sprint *sprint, int64_t ttl_s, int64_t *lease);
int sprint_revoke(struct sprint *sprint, int64_t lease);

/* Runs the transport's callbacks until the deadline, or until one calls sprint_wake(). */
void sprint_sleep(struct sprint *sprint);
void sprint_wake(struct sprint *sprint);

#endif
