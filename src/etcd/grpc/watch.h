/* SPDX-License-Identifier: Apache-2.0 */
/* The watches of etcd/transport.h, each on a stream of its own. */
#ifndef ETLM_ETCD_GRPC_WATCH_H
#define ETLM_ETCD_GRPC_WATCH_H

#include "etcd/transport.h"

struct etcd_watch *rpc_watch(struct etcd_transport *self, struct etcd_span span,
			     int64_t from_revision, etcd_watch_fn *changed, void *arg);
void rpc_unwatch(struct etcd_transport *self, struct etcd_watch *watch);

#endif
