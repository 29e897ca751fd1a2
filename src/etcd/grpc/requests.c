// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/requests.h"

#include <errno.h>
#include <utlist.h>

#include "base/log.h"
#include "etcd/failure.h"
#include "etcd/grpc/outline.h"
#include "etcd/grpc/rpc.h"
#include "etcd/grpc/wire.h"

struct request {
	struct rpc rpc;
	etcd_reply_fn *done; /* NULL while nobody waits */
	void *arg;
	bool padded;	/* with a read that the caller knows nothing of */
	char outline[]; /* of a transaction */
};

static struct request *request_of(struct rpc *rpc)
{
	return (struct request *)rpc;
}

static struct rpc *request_new(struct etcd_transport *self, const struct rpc_method *method)
{
	return rpc_new(rpc_client_of(self), method, sizeof(struct request));
}

static void request_send(struct rpc *rpc, const ProtobufCMessage *message, etcd_reply_fn *done,
			 void *arg)
{
	request_of(rpc)->done = done;
	request_of(rpc)->arg = arg;
	rpc_exchange(rpc, message);
}

static void request_answer(struct rpc *rpc, const struct etcd_reply *reply)
{
	struct request *request = request_of(rpc);
	etcd_reply_fn *done = request->done;

	request->done = NULL;
	if (done)
		done(request->arg, reply);
}

static void request_failed(struct rpc *rpc, int status, const char *why)
{
	struct arena *arena = arena_new();
	const char *error = arena_printf(arena, "%s: %s%s", rpc->channel->address, why,
					 failure_classify(why).advice);

	request_answer(rpc, &(struct etcd_reply){ .status = status, .error = error });
	arena_free(arena);
}

static const char *txn_refusal(const struct rpc *rpc, const void *reply)
{
	return outline_fits(((const struct request *)rpc)->outline, reply) ? NULL : FAILURE_FOREIGN;
}

static void txn_replied(struct rpc *rpc, const void *message, struct arena *arena)
{
	const Pb__TxnReply *txn = message;
	struct etcd_reply reply = {
		.revision = txn->header ? txn->header->revision : 0,
		.result = wire_decode_result(arena, rpc->client->access.prefix, txn),
	};

	if (request_of(rpc)->padded)
		reply.result.count = 0;
	request_answer(rpc, &reply);
}

void rpc_txn(struct etcd_transport *self, const struct etcd_txn *txn, etcd_reply_fn *done,
	     void *arg)
{
	static const struct rpc_method method = {
		.path = "/etcdserverpb.KV/Txn",
		.reply_type = &pb__txn_reply__descriptor,
		.refusal = txn_refusal,
		.replied = txn_replied,
		.failed = request_failed,
	};
	struct arena *arena = arena_new();
	/* A member answers from its own copy, however old, unless some read asks for a quorum. */
	const bool padded = txn->compares && !txn->then.count && !txn->otherwise.count;
	struct etcd_txn sent = *txn;
	struct rpc *rpc;

	if (padded) {
		sent.otherwise.arena = arena;
		etcd_get(&sent.otherwise, etcd_key(txn->compares->span.key));
	}
	rpc = rpc_new(rpc_client_of(self), &method, sizeof(struct request) + outline_size(&sent));
	request_of(rpc)->padded = padded;
	outline_write(request_of(rpc)->outline, &sent);
	request_send(rpc, &wire_encode_txn(arena, rpc->client->access.prefix, &sent)->base, done,
		     arg);
	arena_free(arena);
}

static void lease_replied(struct rpc *rpc, const void *message, struct arena *arena)
{
	const Pb__LeaseReply *lease = message;

	(void)arena;
	request_answer(rpc, &(struct etcd_reply){ .lease = lease->id, .ttl_s = lease->ttl_s });
}

void rpc_lease_grant(struct etcd_transport *self, int64_t ttl_s, etcd_reply_fn *done, void *arg)
{
	static const struct rpc_method method = {
		.path = "/etcdserverpb.Lease/LeaseGrant",
		.reply_type = &pb__lease_reply__descriptor,
		.replied = lease_replied,
		.failed = request_failed,
	};
	Pb__LeaseGrant grant = PB__LEASE_GRANT__INIT;

	grant.ttl_s = ttl_s;
	request_send(request_new(self, &method), &grant.base, done, arg);
}

static void send_lease_name(struct rpc *rpc, int64_t lease, etcd_reply_fn *done, void *arg)
{
	Pb__LeaseName name = PB__LEASE_NAME__INIT;

	name.id = lease;
	request_send(rpc, &name.base, done, arg);
}

void rpc_lease_revoke(struct etcd_transport *self, int64_t lease, etcd_reply_fn *done, void *arg)
{
	static const struct rpc_method method = {
		.path = "/etcdserverpb.Lease/LeaseRevoke",
		.reply_type = &pb__lease_reply__descriptor,
		.replied = lease_replied,
		.failed = request_failed,
	};

	send_lease_name(request_new(self, &method), lease, done, arg);
}

static void renewal_replied(struct rpc *rpc, const void *message, struct arena *arena)
{
	const Pb__LeaseReply *lease = message;

	/* etcd reports a lost lease as a renewal for no time. */
	if (lease->ttl_s > 0)
		lease_replied(rpc, lease, arena);
	else
		request_failed(rpc, -ENOENT, "the lease is gone");
}

/* A stream carries one renewal at a time, so that each has a deadline of its own. */
static struct rpc *idle_stream(struct rpc_client *client, const struct rpc_method *method)
{
	struct rpc *rpc;

	DL_FOREACH(client->rpcs, rpc) {
		if (rpc->method != method || request_of(rpc)->done || rpc->cancelled || rpc->silent)
			continue;
		if (rpc->login_serial == client->login.serial)
			return rpc;
		/* A stream keeps the token that it began with, and that one will lapse. */
		rpc_abandon(rpc);
	}
	return request_new(&client->transport, method);
}

void rpc_lease_renew(struct etcd_transport *self, int64_t lease, etcd_reply_fn *done, void *arg)
{
	static const struct rpc_method method = {
		.path = "/etcdserverpb.Lease/LeaseKeepAlive",
		.reply_type = &pb__lease_reply__descriptor,
		.streams = true,
		.token = TOKEN_IF_AT_HAND,
		.replied = renewal_replied,
		.failed = request_failed,
	};

	send_lease_name(idle_stream(rpc_client_of(self), &method), lease, done, arg);
}

static void status_replied(struct rpc *rpc, const void *message, struct arena *arena)
{
	const Pb__StatusReply *status = message;
	struct etcd_reply reply = {
		.revision = status->header ? status->header->revision : 0,
		.size_bytes = status->size_bytes,
		.used_bytes = status->used_bytes,
		.version = status->version,
		.alarms = status->n_alarms ? status->alarms[0] : NULL,
		.is_leader = status->header && status->header->member == status->leader,
		.is_learner = status->is_learner,
	};

	for (size_t i = 1; i < status->n_alarms; i++)
		reply.alarms = arena_printf(arena, "%s; %s", reply.alarms, status->alarms[i]);
	request_answer(rpc, &reply);
}

/* Some releases of etcd keep these two calls for the root role. */
static void upkeep_failed(struct rpc *rpc, int status, const char *why)
{
	if (failure_classify(why).access == ACCESS_DENIED && !rpc->client->upkeep_denied) {
		rpc->client->upkeep_denied = true;
		log_line(LOG_WARNING,
			 "etcd does not let this user compact it; start etcd with "
			 "--auto-compaction-retention, or it will fill up call=%s",
			 rpc->method->path);
	}
	request_failed(rpc, status, why);
}

void rpc_status(struct etcd_transport *self, etcd_reply_fn *done, void *arg)
{
	static const struct rpc_method method = {
		.path = "/etcdserverpb.Maintenance/Status",
		.reply_type = &pb__status_reply__descriptor,
		/* A learner answers this, but lets nobody log in. */
		.token = TOKEN_IF_AT_HAND,
		.replied = status_replied,
		.failed = upkeep_failed,
	};
	Pb__Status status = PB__STATUS__INIT;

	request_send(request_new(self, &method), &status.base, done, arg);
}

void rpc_compact(struct etcd_transport *self, int64_t revision, etcd_reply_fn *done, void *arg)
{
	static const struct rpc_method method = {
		.path = "/etcdserverpb.KV/Compact",
		.reply_type = &pb__status_reply__descriptor,
		.replied = status_replied,
		.failed = upkeep_failed,
	};
	Pb__Compact compact = PB__COMPACT__INIT;

	compact.revision = revision;
	request_send(request_new(self, &method), &compact.base, done, arg);
}
