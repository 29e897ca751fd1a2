// SPDX-License-Identifier: Apache-2.0
#include "etcd/feed.h"

#include <stdio.h>
#include <sys/param.h>

#define RELIST_MS 5000
#define RETRY_MS 100

void feed_stop(struct feed *feed)
{
	if (feed->watch)
		feed->transport->unwatch(feed->transport, feed->watch);
	feed->watch = NULL;
	feed->current = false;
}

void feed_fini(struct feed *feed)
{
	arena_free(feed->kept_arena);
	feed->kept_arena = NULL;
}

void feed_invalidate(struct feed *feed, int64_t revision)
{
	feed_stop(feed);
	feed->list_ms = 0;
	feed->floor = MAX(feed->floor, revision);
}

static void feed_take_events(void *arg, int status, const struct etcd_kv *events, size_t count)
{
	struct feed *feed = arg;

	if (status) {
		feed->watch = NULL;
		feed->current = false;
		feed->list_ms = feed->now_ms + RETRY_MS;
		++*feed->failures;
		return;
	}
	feed->floor = MAX(feed->floor, events[count - 1].revision);
	if (!feed->changed || !feed->changed(feed, events, count))
		feed_invalidate(feed, 0);
}

/* The list that the reply brings or confirms. NULL if it only shows that keys have gone. */
static const struct etcd_result *feed_list_in(struct feed *feed, const struct etcd_reply *reply)
{
	const struct etcd_result *read = reply->result.results;

	if (feed->checking && reply->result.succeeded)
		return read->total == feed->kept.count ? &feed->kept : NULL;
	if (feed->thrifty) {
		feed_fini(feed);
		feed->kept_arena = arena_new();
		feed->kept = etcd_copy_result(feed->kept_arena, read);
		feed->kept_revision = reply->revision;
	}
	return read;
}

static void feed_take_list(void *arg, const struct etcd_reply *reply)
{
	struct feed *feed = arg;
	const struct etcd_result *list;

	feed->listing = false;
	snprintf(feed->trouble, sizeof(feed->trouble), "%s", reply->status ? reply->error : "");
	*feed->failures += reply->status != 0;
	if (!reply->status && reply->revision < feed->asked_floor)
		feed->unreached = feed->asked_floor;
	if (reply->status || reply->revision < feed->floor) {
		/* If the list was only overtaken by a change, .list_ms says to go again at once. */
		if (!feed->current && (reply->status || feed->list_ms))
			feed->list_ms = feed->now_ms + RETRY_MS;
		return;
	}

	list = feed_list_in(feed, reply);
	if (!list) {
		feed_invalidate(feed, reply->revision);
		return;
	}
	feed_stop(feed);
	feed->floor = reply->revision;
	feed->list_ms = feed->now_ms + RELIST_MS;
	feed->current = feed->listed(feed, list, reply->revision);
	if (feed->current)
		feed->watch = feed->transport->watch(feed->transport, feed->span,
						     reply->revision + 1, feed_take_events, feed);
}

uint64_t feed_poll(struct feed *feed, int64_t floor, uint64_t now_ms)
{
	struct etcd_txn *txn;
	struct arena *arena;

	feed->now_ms = now_ms;
	if (feed->listing || (feed->steady && feed->current))
		return UINT64_MAX;
	if (now_ms < feed->list_ms)
		return feed->list_ms;

	arena = arena_new();
	txn = etcd_txn_new(arena);
	feed->checking = feed->kept_arena && feed->current && !feed->trouble[0];
	if (feed->checking) {
		etcd_if_unchanged_since(txn, feed->span, feed->kept_revision);
		etcd_get(&txn->then, feed->span)->limit = 1;
	}
	etcd_get(feed->checking ? &txn->otherwise : &txn->then, feed->span);
	feed->asked_floor = feed->floor = MAX(feed->floor, floor);
	feed->list_ms = now_ms + RELIST_MS;
	feed->listing = true;
	feed->transport->txn(feed->transport, txn, feed_take_list, feed);
	arena_free(arena);
	return UINT64_MAX;
}
