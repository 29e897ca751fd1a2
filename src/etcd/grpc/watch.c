// SPDX-License-Identifier: Apache-2.0
#include "etcd/grpc/watch.h"

#include <errno.h>
#include <string.h>

#include "base/must.h"
#include "etcd/grpc/rpc.h"
#include "etcd/grpc/wire.h"

struct etcd_watch {
	struct rpc rpc;
	etcd_watch_fn *changed;
	void *arg;
};

static void watch_failed(struct rpc *rpc, int status, const char *why)
{
	struct etcd_watch *watch = (struct etcd_watch *)rpc;

	(void)why;
	watch->changed(watch->arg, status, NULL, 0);
}

/* etcd refuses a watch in a reply, with the error that a call would get inside a longer text. */
static const char *watch_refusal(const struct rpc *rpc, const void *message)
{
	const Pb__WatchReply *reply = message;

	(void)rpc;
	return reply->ended ? strstr(reply->why_ended, "etcdserver: ") : NULL;
}

/* The first reply only confirms the watch, which is what the deadline waits for. */
static void watch_replied(struct rpc *rpc, const void *message, struct arena *arena)
{
	struct etcd_watch *watch = (struct etcd_watch *)rpc;
	const Pb__WatchReply *reply = message;

	if (reply->ended) {
		rpc_abandon(rpc);
		watch->changed(watch->arg, -EAGAIN, NULL, 0);
		return;
	}
	rpc_exchange(rpc, NULL);
	if (reply->n_events)
		watch->changed(watch->arg, 0,
			       wire_decode_events(arena, rpc->client->access.prefix, reply),
			       reply->n_events);
}

struct etcd_watch *rpc_watch(struct etcd_transport *self, struct etcd_span span,
			     int64_t from_revision, etcd_watch_fn *changed, void *arg)
{
	static const struct rpc_method method = {
		.path = "/etcdserverpb.Watch/Watch",
		.reply_type = &pb__watch_reply__descriptor,
		.streams = true,
		.refusal = watch_refusal,
		.replied = watch_replied,
		.failed = watch_failed,
	};
	struct etcd_watch *watch = rpc_new(rpc_client_of(self), &method, sizeof(*watch));
	struct arena *arena = arena_new();
	Pb__WatchStart start = PB__WATCH_START__INIT;
	Pb__Watch request = PB__WATCH__INIT;

	/* To etcd 0 means "from whenever this arrives", which would leave a gap. */
	ASSERT(from_revision > 0);
	wire_encode_span(arena, watch->rpc.client->access.prefix, span, &start.key, &start.end);
	start.from_revision = from_revision;
	request.start = &start;
	watch->changed = changed;
	watch->arg = arg;
	rpc_exchange(&watch->rpc, &request.base);
	arena_free(arena);
	return watch;
}

void rpc_unwatch(struct etcd_transport *self, struct etcd_watch *watch)
{
	(void)self;
	rpc_abandon(&watch->rpc);
}
