/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A thread that runs one shard of each lockspace. Its queues need no limit of their own: the
 * kernel reports each lock once until it is answered, and a shard has one batch out at a time.
 */
#ifndef ETLM_DAEMON_WORKER_H
#define ETLM_DAEMON_WORKER_H

#include "daemon/mailbox.h"
#include "lock/host.h"

struct worker {
	uv_thread_t thread;
	struct mailbox inputs;	/* of struct shard_input */
	struct mailbox outputs; /* of struct shard_output */
	uv_async_t *has_output;
	struct shard_host host; /* the thread's own */
};

void worker_start(struct worker *worker, const struct node_name *self, uv_async_t *has_output);
/* Joins the thread and frees all that it had. */
void worker_stop(struct worker *worker);

#endif
