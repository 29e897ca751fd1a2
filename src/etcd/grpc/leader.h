/* SPDX-License-Identifier: Apache-2.0 */
/* Moves a client to etcd's leader, which answers without asking another member. Loop thread only.
 */
#ifndef ETLM_ETCD_GRPC_LEADER_H
#define ETLM_ETCD_GRPC_LEADER_H

#include <stdbool.h>
#include <stdint.h>

struct rpc_client;

/* Starts zeroed. */
struct leader_search {
	bool wanted;
	uint64_t due_ms;
};

/* Asks if it is time to. It goes with other calls, so that an idle client stays idle. */
void leader_poll(struct rpc_client *client);

#endif
