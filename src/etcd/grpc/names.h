/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where the endpoints that are names lead. A name server may take longer than a lease lasts, so a
 * new channel goes by the last answer, which is renewed in the background. Loop thread only.
 */
#ifndef ETLM_ETCD_GRPC_NAMES_H
#define ETLM_ETCD_GRPC_NAMES_H

#include <uv.h>

struct channel;
struct rpc_client;

struct names {
	struct name *list;
	uv_timer_t *refresh; /* it outlives the client, until it is closed */
};

void names_init(struct rpc_client *client);
/* Fills in the channel's route, or else resumes or fails its waiting calls later. */
void names_give_route(struct rpc_client *client, struct channel *channel);
/* The client is leaving the channel after a failure. */
void names_blame(struct rpc_client *client, const struct channel *channel);
void names_fini(struct rpc_client *client);

#endif
