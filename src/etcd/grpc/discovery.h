/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps the addresses of etcd's other voters in a client's ring. Loop thread only. */
#ifndef ETLM_ETCD_GRPC_DISCOVERY_H
#define ETLM_ETCD_GRPC_DISCOVERY_H

#include <stdbool.h>
#include <stdint.h>

struct rpc_client;

/* Starts zeroed. */
struct discovery {
	uint64_t due_ms;
	unsigned calls; /* under way */
	bool denied;
	char *voters; /* see etcd_grpc_voters() */
};

/* Asks if it is time to. It goes with other calls, so that an idle client stays idle. */
void discovery_poll(struct rpc_client *client);

#endif
