/* SPDX-License-Identifier: Apache-2.0 */
/* The callers of the lock API, in GFS2's place. They check all that GFS2 relies on. */
#ifndef ETLM_TEST_SIM_CLIENT_H
#define ETLM_TEST_SIM_CLIENT_H

#include "sim/kernel.h"

#define SIM_NODES 5

/* One node's lock on one name. */
struct client {
	struct resource *resource;
	unsigned node;
	struct sim_space *space; /* NULL while it has no lock */
	struct dlm_lksb lksb;
	char lvb[ETLM_LVB_BYTES];

	bool granted, busy, unlocking, cancelled;
	uint8_t held;	  /* what it may use: lowered at the call, raised at the callback */
	uint8_t reported; /* as of the last callback */
	uint8_t wanted;
	uint32_t flags;
	unsigned blocking; /* the modes of blocking callbacks since the last grant */

	struct table_canceller canceller;
	struct sim_space *cancelling_in;

	/* Kept by whoever can see into etcd. */
	bool met_obstacle;
	uint32_t grant_generation;
	uint64_t lowered_at; /* the order of its first release that etcd does not show yet */
	uint8_t lowered_to;

	char events[128]; /* callbacks since a test last cleared this, as far as they fit */
};

/* One name in one lockspace. It starts zeroed but for .name. */
struct resource {
	struct etlm_name name;
	struct client clients[SIM_NODES];
	char lvb[ETLM_LVB_BYTES]; /* as last written */
	bool lvb_invalid;
	bool lvb_doubtful; /* an unmount may or may not have invalidated it */
	bool lvb_lost;	   /* a failure may have lost a write */
	unsigned modes_asked;
	bool observed; /* .met_obstacle is being kept */
};

struct client *client_of(struct resource *resource, unsigned node);

/* Adds CONVERT, QUECVT and VALBLK where GFS2 would. Returns what dlm_lock() does. */
int client_lock(struct client *client, struct sim_space *space, unsigned mode, uint32_t flags);
int client_unlock(struct client *client);
/* The first returns at once; the second stays in the call, as GFS2's thread does. */
void client_cancel(struct client *client);
void client_begin_cancel(struct client *client, struct sim_space *space);
/* Its machine has just lost the disk, and what it has not committed is lost. */
void client_fail(struct client *client);
/* Its lockspace is being released. */
void client_forget(struct client *client);

#endif
