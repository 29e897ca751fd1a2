// SPDX-License-Identifier: Apache-2.0
/*
 * A volume's roster and waits, listed and then watched. One watch carries both, so a change of
 * members is seen before any grant that follows it.
 */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "etcd/schema.h"
#include "node/internal.h"

/* A watch can miss events, or hang, without saying so. */
#define RELIST_MS 5000
#define RETRY_MS 100

void feed_stop(struct volume *volume)
{
	struct etcd_transport *transport = volume->node->transport;

	if (volume->watch)
		transport->unwatch(transport, volume->watch);
	volume->watch = NULL;
}

void feed_invalidate(struct volume *volume)
{
	feed_stop(volume);
	volume->stale = true;
	volume->list_ms = 0;
	volume->list_floor = MAX(volume->list_floor, volume->node->session.committer.revision);
}

static void feed_pass_waits(struct volume *volume, enum shard_input_kind kind,
			    const struct etcd_kv *kvs, size_t count, int64_t revision)
{
	struct wait_list lists[NODE_MAX_WORKERS] = { 0 };
	unsigned workers = volume->node->options.workers;

	for (size_t i = 0; i < count; i++) {
		struct lock_wait wait;
		struct wait_list *list;
		enum parsed parsed;

		if (schema_kind_of(volume->prefix, kvs[i].key) == KEY_ROSTER)
			continue;
		parsed = schema_parse_wait(volume->prefix, &kvs[i], &wait);
		if (parsed != PARSED && !kvs[i].deleted)
			schema_report(&kvs[i]);
		if (parsed == PARSED_NAMELESS)
			continue;
		list = &lists[shard_of(wait.name, workers)];
		*APPEND(list->items, list->count) = wait;
	}
	for (unsigned worker = 0; worker < workers; worker++)
		if (lists[worker].count || kind == SHARD_WAIT_LIST)
			volume_tell_shard(volume, worker,
					  (struct shard_input){ .kind = kind,
								.waits = lists[worker],
								.revision = revision });
	volume->seen_revision = revision;
}

static void feed_take_events(void *arg, int status, const struct etcd_kv *events, size_t count)
{
	struct volume *volume = arg;

	if (status) {
		volume->watch = NULL;
		feed_invalidate(volume);
		volume->list_ms = volume->node->now_ms + RETRY_MS;
		return;
	}
	for (size_t i = 0; i < count; i++) {
		if (schema_kind_of(volume->prefix, events[i].key) == KEY_ROSTER) {
			feed_invalidate(volume);
			volume->list_floor = MAX(volume->list_floor, events[i].revision);
			return;
		}
	}
	if (count)
		feed_pass_waits(volume, SHARD_WAIT_CHANGES, events, count,
				events[count - 1].revision);
}

static void feed_take_roster(struct volume *volume, const struct etcd_result *read)
{
	memset(&volume->roster, 0, sizeof(volume->roster));
	for (const struct etcd_kv *kv = read->kvs; kv && kv < read->kvs + read->count; kv++) {
		if (schema_kind_of(volume->prefix, kv->key) == KEY_ROSTER &&
		    !schema_parse_roster(volume->prefix, kv, &volume->roster)) {
			schema_report(kv);
			problem_set(&volume->problem, EUCLEAN, "etcd key %s is unreadable",
				    kv->key);
		}
	}
}

/* An earlier daemon may have committed a claim that it never got to tell the kernel of. */
static void feed_take_own_claims(struct volume *volume, const struct etcd_result *read)
{
	const struct node_options *options = &volume->node->options;

	for (const struct etcd_kv *kv = read->kvs; kv && kv < read->kvs + read->count; kv++) {
		struct shard_input input = { .kind = SHARD_OWN_CLAIM };
		struct lock_claim claim;

		if (schema_parse_claim(volume->prefix, kv, &input.range, &claim) !=
			    PARSED_NAMELESS &&
		    node_is(&claim.node, &options->self.node))
			volume_tell_shard(volume, shard_of(input.range, options->workers), input);
	}
}

static void feed_take_list(void *arg, const struct etcd_reply *reply)
{
	struct volume *volume = arg;
	struct node *node = volume->node;
	const struct etcd_result *reads = reply->result.results;

	volume->listing = false;
	if (reply->status)
		problem_set_unreachable(&volume->problem, reply->error);
	else
		volume->problem.error = 0;
	if (reply->status || reply->revision < MAX(volume->list_floor, volume->seen_revision)) {
		volume->list_ms = node->now_ms + (!volume->stale  ? RELIST_MS
						  : reply->status ? RETRY_MS
								  : 0);
		return;
	}

	feed_stop(volume);
	feed_take_roster(volume, &reads[0]);
	volume->list_ms = node->now_ms + RELIST_MS;
	volume->stale = !volume_take_roster(volume);
	if (volume->stale)
		return;
	feed_pass_waits(volume, SHARD_WAIT_LIST, reads[0].kvs, reads[0].count, reply->revision);
	if (reply->result.count > 1)
		feed_take_own_claims(volume, &reads[1]);
	volume->watch = node->transport->watch(node->transport, volume->watched,
					       reply->revision + 1, feed_take_events, volume);
}

uint64_t feed_poll(struct volume *volume)
{
	struct node *node = volume->node;
	struct etcd_txn *txn;
	struct arena *arena;

	if (volume->listing)
		return NEVER_MS;
	if (node->now_ms < volume->list_ms)
		return volume->list_ms;

	arena = arena_new();
	txn = etcd_txn_new(arena);
	etcd_get(&txn->then, volume->watched);
	if (volume->mount.resumed && !volume->started)
		etcd_get(&txn->then, schema_all_of(arena, volume->prefix, KEY_CLAIM));
	volume->list_floor = MAX(volume->list_floor, node->session.committer.revision);
	volume->listing = true;
	node->transport->txn(node->transport, txn, feed_take_list, volume);
	arena_free(arena);
	return NEVER_MS;
}
