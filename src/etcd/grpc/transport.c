// SPDX-License-Identifier: Apache-2.0
/* Puts the gRPC calls together as a transport. */
#include "etcd/grpc_transport.h"

#include "etcd/grpc/requests.h"
#include "etcd/grpc/rpc.h"
#include "etcd/grpc/watch.h"

static void transport_close(struct etcd_transport *self)
{
	rpc_client_close(rpc_client_of(self));
}

static struct etcd_transport *transport_of(struct rpc_client *client)
{
	client->transport = (struct etcd_transport){
		.txn = rpc_txn,
		.watch = rpc_watch,
		.unwatch = rpc_unwatch,
		.lease_grant = rpc_lease_grant,
		.lease_renew = rpc_lease_renew,
		.lease_revoke = rpc_lease_revoke,
		.status = rpc_status,
		.compact = rpc_compact,
		.close = transport_close,
	};
	return &client->transport;
}

struct etcd_transport *etcd_grpc_open(uv_loop_t *loop, const struct etcd_grpc_options *options)
{
	return transport_of(rpc_client_open(loop, core_carrier_open(loop), options));
}

struct etcd_transport *etcd_lean_open(uv_loop_t *loop, const struct etcd_grpc_options *options)
{
	return transport_of(rpc_client_open(loop, lean_carrier_open(loop), options));
}

static const struct rpc_client *client_of(const struct etcd_transport *transport)
{
	return (const struct rpc_client *)transport;
}

const char *etcd_grpc_endpoint(const struct etcd_transport *transport)
{
	return etcd_grpc_known_endpoint(transport, client_of(transport)->endpoints.current);
}

const char *etcd_grpc_known_endpoint(const struct etcd_transport *transport, size_t index)
{
	const struct endpoints *endpoints = &client_of(transport)->endpoints;

	return index < endpoints->count ? endpoints->ring[index].address : NULL;
}

const char *etcd_grpc_voters(const struct etcd_transport *transport)
{
	return client_of(transport)->discovery.voters;
}

bool etcd_grpc_is_discovering(const struct etcd_transport *transport)
{
	return client_of(transport)->discovery.calls > 0;
}

void etcd_grpc_seek_leader(struct etcd_transport *transport)
{
	rpc_client_of(transport)->leader_search.wanted = true;
}

void etcd_grpc_set_deadline(struct etcd_transport *transport, unsigned deadline_ms)
{
	rpc_client_of(transport)->deadline_ms = deadline_ms;
}
