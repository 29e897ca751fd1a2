/* SPDX-License-Identifier: Apache-2.0 */
/* The calls of etcd/transport.h that have one reply: all but watches. */
#ifndef ETLM_ETCD_GRPC_REQUESTS_H
#define ETLM_ETCD_GRPC_REQUESTS_H

#include "etcd/transport.h"

void rpc_txn(struct etcd_transport *self, const struct etcd_txn *txn, etcd_reply_fn *done,
	     void *arg);
void rpc_lease_grant(struct etcd_transport *self, int64_t ttl_s, etcd_reply_fn *done, void *arg);
void rpc_lease_renew(struct etcd_transport *self, int64_t lease, etcd_reply_fn *done, void *arg);
void rpc_lease_revoke(struct etcd_transport *self, int64_t lease, etcd_reply_fn *done, void *arg);
void rpc_status(struct etcd_transport *self, etcd_reply_fn *done, void *arg);
void rpc_compact(struct etcd_transport *self, int64_t revision, etcd_reply_fn *done, void *arg);

#endif
