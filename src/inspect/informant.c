// SPDX-License-Identifier: Apache-2.0
#include "inspect/informant.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/resource.h>

#include "base/log.h"
#include "base/must.h"
#include "etcd/feed.h"
#include "etcd/grpc_transport.h"
#include "inspect/deputy.h"

#define RETRY_MS 400
#define STACK_BYTES ((size_t)512 * 1024)

_Static_assert(INFORMANT_BATCH *EVIDENCE_MAX_BYTES < 1400 * 1024, "etcd takes 1.5 MiB at once");

/* Its thread owns all but .deputies.dismissed and .stop. */
struct informant {
	const struct config *config;
	informant_search_fn *search; /* NULL for GFS2 */
	struct scene scene;
	struct deputies deputies;
	uv_thread_t thread;
	uv_loop_t loop;
	uv_async_t stop;
	uv_prepare_t turn;
	uv_timer_t alarm;
	uv_work_t pool_start;

	struct feed feed;
	unsigned failures;
	int64_t answered_revision; /* questions are served in order */
	uint64_t rested_ms, retry_ms;
	bool has_backlog;

	struct question question, merged;
	struct evidence evidence;
};

static const struct etcd_kv *informant_next(const struct informant *informant,
					    const struct etcd_result *questions)
{
	const struct etcd_kv *next = NULL;

	for (size_t i = 0; i < questions->count; i++) {
		const struct etcd_kv *kv = &questions->kvs[i];

		if (kv->revision > informant->answered_revision &&
		    (!next || kv->revision < next->revision))
			next = kv;
	}
	return next;
}

/* An answer on no lease would stay for ever, and the asker looks at its own node itself. */
static bool informant_accepts(struct informant *informant, const struct etcd_kv *kv)
{
	return kv->lease && question_decode(&informant->question, kv->value, kv->value_size) &&
	       strcmp(informant->question.asker.text, informant->config->node) != 0;
}

static bool informant_merge(struct informant *informant)
{
	const struct question *question = &informant->question;
	struct question *merged = &informant->merged;

	for (size_t i = 0; i < question->count; i++)
		if (!question_add(merged, &question->interests[i]))
			return false;
	merged->budget_ms = MIN(merged->budget_ms, question->budget_ms);
	return true;
}

static void informant_take_reply(void *arg, const struct etcd_reply *reply)
{
	(void)arg;
	if (reply->status)
		log_line(LOG_DEBUG, "cannot answer \"etlm why\" error=\"%s\"", reply->error);
}

static void informant_send(struct informant *informant, const struct etcd_kv *const *batch,
			   size_t count)
{
	const struct config *config = informant->config;
	struct etcd_transport *transport = informant->feed.transport;
	struct arena *arena = arena_new();
	const char *answer = evidence_encode(arena, &informant->evidence);
	struct etcd_txn *txn = etcd_txn_new(arena);

	for (size_t i = 0; i < count; i++) {
		const char *prefix = answer_prefix(arena, config->cluster, batch[i]->lease);
		struct etcd_txn *one = etcd_txn_new(arena);

		/* A put on a lease that has ended would fail the others' answers too. */
		etcd_if_written_at(one, question_key(arena, config->cluster, batch[i]->lease),
				   batch[i]->revision);
		etcd_put(&one->then, arena_printf(arena, "%s%s", prefix, config->node), answer)
			->lease = batch[i]->lease;
		etcd_nest(&txn->then, one);
	}
	transport->txn(transport, txn, informant_take_reply, NULL);
	arena_free(arena);
}

static void informant_answer(struct informant *informant, const struct etcd_result *questions)
{
	const struct etcd_kv *batch[INFORMANT_BATCH], *kv;
	size_t count = 0;

	informant->merged.count = 0;
	informant->merged.budget_ms = QUESTION_MAX_BUDGET_MS;
	while (count < INFORMANT_BATCH && (kv = informant_next(informant, questions))) {
		if (informant_accepts(informant, kv)) {
			if (!informant_merge(informant))
				break;
			batch[count++] = kv;
		}
		informant->answered_revision = kv->revision;
	}
	if (!count)
		return;
	if (informant->search)
		informant->search(informant->config->socket, &informant->merged,
				  &informant->evidence);
	else
		deputy_gather(&informant->deputies, &informant->scene, &informant->merged,
			      &informant->evidence);
	informant_send(informant, batch, count);
	uv_update_time(&informant->loop);
	informant->rested_ms = uv_now(&informant->loop) + INFORMANT_REST_MS;
}

static bool informant_take_list(struct feed *feed, const struct etcd_result *reads,
				int64_t revision)
{
	struct informant *informant = feed->arg;

	(void)revision;
	if (uv_now(&informant->loop) >= informant->rested_ms)
		informant_answer(informant, reads);
	informant->has_backlog = informant_next(informant, reads);
	return true;
}

static void informant_advance(struct informant *informant);

static void informant_wake(uv_timer_t *alarm)
{
	informant_advance(alarm->data);
}

static void informant_turn(uv_prepare_t *turn)
{
	informant_advance(turn->data);
}

static void informant_advance(struct informant *informant)
{
	uint64_t now_ms = uv_now(&informant->loop), next_ms;

	if (informant->has_backlog && now_ms >= informant->rested_ms) {
		informant->has_backlog = false;
		feed_invalidate(&informant->feed, 0);
	}
	/* While etcd is away, the CPU is better spent on the reactor's tries. */
	if (informant->failures) {
		informant->failures = 0;
		informant->retry_ms = now_ms + RETRY_MS;
	}
	next_ms = now_ms < informant->retry_ms ? informant->retry_ms
					       : feed_poll(&informant->feed, 0, now_ms);
	if (informant->has_backlog)
		next_ms = MIN(next_ms, informant->rested_ms);
	if (next_ms != UINT64_MAX)
		uv_timer_start(&informant->alarm, informant_wake, next_ms - now_ms, 0);
}

static void informant_close(uv_async_t *stop)
{
	struct informant *informant = stop->data;

	informant->feed.transport->close(informant->feed.transport);
	uv_close((uv_handle_t *)&informant->alarm, NULL);
	uv_close((uv_handle_t *)&informant->turn, NULL);
	uv_close((uv_handle_t *)stop, NULL);
}

static void informant_run(void *arg)
{
	struct informant *informant = arg;
	const struct config *config = informant->config;
	const struct etcd_grpc_options options = { (const char *const *)config->endpoints,
						   config->endpoint_count, config->timeout_ms,
						   &config->access };
	struct arena *arena = arena_new();

	pthread_setname_np(pthread_self(), "informant");
	/* On Linux, this is about the calling thread alone. */
	setpriority(PRIO_PROCESS, 0, MAX(getpriority(PRIO_PROCESS, 0), 0));
	/*
	 * gRPC's core lets any of its pollers serve any connection, so one at this priority could
	 * come to hold up a lease renewal.
	 */
	informant->feed = (struct feed){
		.transport = etcd_lean_open(&informant->loop, &options),
		.span = etcd_prefix(arena, question_prefix(arena, config->cluster)),
		.listed = informant_take_list,
		.arg = informant,
		.failures = &informant->failures,
	};
	uv_prepare_start(&informant->turn, informant_turn);
	uv_run(&informant->loop, UV_RUN_DEFAULT);
	arena_free(arena);
}

static void do_nothing(uv_work_t *work)
{
	(void)work;
}

static struct informant *informant_new(const struct config *config, const char *root,
				       informant_search_fn *search)
{
	const uv_thread_options_t options = { UV_THREAD_HAS_STACK_SIZE, STACK_BYTES };
	struct informant *informant = must_calloc(1, sizeof(*informant));

	informant->config = config;
	informant->search = search;
	informant->scene.root = root;
	informant->scene.cluster = config->cluster;
	ASSERT(uv_loop_init(&informant->loop) == 0);
	ASSERT(uv_async_init(&informant->loop, &informant->stop, informant_close) == 0);
	uv_prepare_init(&informant->loop, &informant->turn);
	uv_timer_init(&informant->loop, &informant->alarm);
	informant->stop.data = informant->turn.data = informant->alarm.data = informant;
	/* libuv's pool serves the reactor too, and takes the priority of its first user. */
	ASSERT(uv_queue_work(&informant->loop, &informant->pool_start, do_nothing, NULL) == 0);
	ASSERT(uv_thread_create_ex(&informant->thread, &options, informant_run, informant) == 0);
	return informant;
}

struct informant *informant_start_in(const struct config *config, const char *root)
{
	return informant_new(config, root, NULL);
}

struct informant *informant_start_with(const struct config *config, informant_search_fn *search)
{
	return informant_new(config, "", search);
}

struct informant *informant_start(const struct config *config)
{
	return informant_start_in(config, "");
}

void informant_stop(struct informant *informant)
{
	informant->deputies.dismissed = true;
	uv_async_send(&informant->stop);
	ASSERT(uv_thread_join(&informant->thread) == 0);
	uv_loop_close(&informant->loop);
	free(informant);
}
