/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Where the endpoints that are names lead. A name server may take longer than a lease lasts, so a
 * new channel goes by the last answer, and asks again for the next one's sake. Loop thread only.
 */
#ifndef ETLM_ETCD_GRPC_NAMES_H
#define ETLM_ETCD_GRPC_NAMES_H

struct channel;
struct rpc_client;

/* Looks up the names in the ring that are new. */
void names_look_ahead(struct rpc_client *client);
/* Fills in the channel's route, or else resumes or fails its waiting calls later. */
void names_give_route(struct rpc_client *client, struct channel *channel);
/* Its first target may be silent, so the name's next channel starts with another. */
void names_blame(struct rpc_client *client, const struct channel *channel);
void names_fini(struct rpc_client *client);

#endif
