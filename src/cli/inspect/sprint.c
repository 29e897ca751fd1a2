// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/sprint.h"

#include <stdlib.h>
#include <utlist.h>

#include "base/clock.h"
#include "base/log.h"
#include "base/must.h"
#include "cli/format.h"

/* A transport cannot cancel a call, so one that is late outlives its caller. */
struct sprint_call {
	struct sprint *sprint;
	struct sprint_call *prev, *next;
	client_result_fn *take;
	void *arg;
	bool done, abandoned;
	int status;
	int64_t lease;
};

static int sprint_fail(struct sprint *sprint, int status, const char *what, const char *why)
{
	snprintf(sprint->error, sizeof(sprint->error), "%s%s%s", what, *why ? ": " : "", why);
	log_make_printable(sprint->error);
	return status;
}

void sprint_wake(struct sprint *sprint)
{
	uv_stop(&sprint->client.loop);
}

static void sprint_ring(uv_timer_t *alarm)
{
	sprint_wake(alarm->data);
}

void sprint_sleep(struct sprint *sprint)
{
	uv_update_time(&sprint->client.loop);
	uv_timer_start(&sprint->alarm, sprint_ring, clock_left_ms(sprint->deadline_ms), 0);
	uv_run(&sprint->client.loop, UV_RUN_DEFAULT);
	uv_timer_stop(&sprint->alarm);
}

static struct sprint_call *call_new(struct sprint *sprint)
{
	struct sprint_call *call = must_calloc(1, sizeof(*call));

	call->sprint = sprint;
	DL_APPEND(sprint->calls, call);
	return call;
}

static void call_free(struct sprint_call *call)
{
	DL_DELETE(call->sprint->calls, call);
	free(call);
}

static void call_take_reply(void *arg, const struct etcd_reply *reply)
{
	struct sprint_call *call = arg;
	struct sprint *sprint = call->sprint;

	if (call->abandoned) {
		call_free(call);
		return;
	}
	call->done = true;
	call->lease = reply->lease;
	sprint->revision = reply->revision;
	if (reply->status)
		call->status =
			sprint_fail(sprint, reply->status, "a call to etcd failed", reply->error);
	else if (call->take)
		call->take(call->arg, &reply->result);
	sprint_wake(sprint);
}

/* Frees the call, now or with its reply. @lease may be NULL. */
static int call_finish(struct sprint_call *call, int64_t *lease)
{
	struct sprint *sprint = call->sprint;
	int status;

	do
		sprint_sleep(sprint);
	while (!call->done && clock_left_ms(sprint->deadline_ms));
	if (!call->done) {
		call->abandoned = true;
		return sprint_fail(sprint, SPRINT_LATE,
				   "etcd does not answer in time; raise --patience", "");
	}
	status = call->status;
	if (lease)
		*lease = call->lease;
	call_free(call);
	return status;
}

int sprint_txn(struct sprint *sprint, const struct etcd_txn *txn, client_result_fn *take, void *arg)
{
	struct etcd_transport *transport = sprint->client.transport;
	struct sprint_call *call = call_new(sprint);

	call->take = take;
	call->arg = arg;
	transport->txn(transport, txn, call_take_reply, call);
	return call_finish(call, NULL);
}

int sprint_grant(struct sprint *sprint, int64_t ttl_s, int64_t *lease)
{
	struct etcd_transport *transport = sprint->client.transport;
	struct sprint_call *call = call_new(sprint);

	transport->lease_grant(transport, ttl_s, call_take_reply, call);
	return call_finish(call, lease);
}

int sprint_revoke(struct sprint *sprint, int64_t lease)
{
	struct etcd_transport *transport = sprint->client.transport;
	struct sprint_call *call = call_new(sprint);

	transport->lease_revoke(transport, lease, call_take_reply, call);
	return call_finish(call, NULL);
}

struct page {
	struct arena *arena;
	struct etcd_span *rest;
	client_key_fn *visit;
	void *arg;
};

static void page_take(void *arg, const struct etcd_result *result)
{
	const struct page *page = arg;
	const struct etcd_result *read = &result->results[0];

	for (size_t i = 0; i < read->count; i++)
		page->visit(page->arg, &read->kvs[i]);
	/* This also passes over keys that go on with a NUL, which are none of ours. */
	if (read->more && read->count)
		*page->rest =
			etcd_span_after(page->arena, *page->rest, read->kvs[read->count - 1].key);
	else
		page->rest->key = NULL;
}

int sprint_page(struct sprint *sprint, struct arena *arena, struct etcd_span *rest, size_t limit,
		client_key_fn *visit, void *arg)
{
	struct etcd_txn *txn = etcd_txn_new(arena);

	etcd_get(&txn->then, *rest)->limit = (int64_t)limit;
	return sprint_txn(sprint, txn, page_take, &(struct page){ arena, rest, visit, arg });
}

struct format_check {
	struct arena *arena;
	const char *cluster;
	struct format format;
};

static void format_check_take(void *arg, const struct etcd_result *result)
{
	struct format_check *check = arg;

	check->format = format_judge(check->arena, check->cluster, result->results);
}

static int sprint_check_format(struct sprint *sprint, const char *cluster)
{
	struct format_check check = { .arena = sprint->client.arena, .cluster = cluster };
	int error = sprint_txn(sprint, format_ask(check.arena, cluster), format_check_take, &check);

	if (!error && check.format.problem)
		return sprint_fail(sprint, -EINVAL, check.format.problem, "");
	return error;
}

int sprint_init(struct sprint *sprint, const struct config *config, uint64_t deadline_ms)
{
	int error;

	*sprint = (struct sprint){ .deadline_ms = deadline_ms };
	error = client_init(&sprint->client, config, clock_left_ms(sprint->deadline_ms) + 1);
	uv_timer_init(&sprint->client.loop, &sprint->alarm);
	sprint->alarm.data = sprint;
	if (error)
		return sprint_fail(sprint, error, client_explain(&sprint->client), "");
	return sprint_check_format(sprint, config->cluster);
}

void sprint_fini(struct sprint *sprint)
{
	struct sprint_call *call, *next;

	uv_close((uv_handle_t *)&sprint->alarm, NULL);
	client_fini(&sprint->client);
	DL_FOREACH_SAFE(sprint->calls, call, next)
		free(call);
}
