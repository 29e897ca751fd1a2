// SPDX-License-Identifier: Apache-2.0
/*
 * What a volume's feed brings: the roster and the waits. One watch carries both, so a change of
 * members is seen before any grant that follows it.
 */
#include <errno.h>

#include "base/must.h"
#include "etcd/schema.h"
#include "node/internal.h"

static void listing_pass_waits(struct volume *volume, enum shard_input_kind kind,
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
}

static bool listing_take_events(struct feed *feed, const struct etcd_kv *events, size_t count)
{
	struct volume *volume = feed->arg;

	for (size_t i = 0; i < count; i++)
		if (schema_kind_of(volume->prefix, events[i].key) == KEY_ROSTER &&
		    (events[i].deleted || !schema_is_presence(volume->prefix, events[i].key)))
			return false;
	/* Each member answers a roll call, so a new list for each answer would grow as a cube. */
	for (size_t i = 0; i < count; i++) {
		if (!schema_is_presence(volume->prefix, events[i].key))
			continue;
		if (!schema_parse_roster(volume->prefix, &events[i], &volume->roster))
			return false;
		volume->problem.error = 0;
	}
	listing_pass_waits(volume, SHARD_WAIT_CHANGES, events, count, events[count - 1].revision);
	return true;
}

static void listing_take_roster(struct volume *volume, const struct etcd_result *read)
{
	memset(&volume->roster, 0, sizeof(volume->roster));
	volume->problem.error = 0;
	for (const struct etcd_kv *kv = read->kvs; kv && kv < read->kvs + read->count; kv++) {
		if (schema_kind_of(volume->prefix, kv->key) == KEY_ROSTER &&
		    !schema_parse_roster(volume->prefix, kv, &volume->roster)) {
			schema_report(kv);
			problem_set(&volume->problem, EUCLEAN, "etcd key %s is unreadable",
				    kv->key);
		}
	}
}

static bool listing_take_list(struct feed *feed, const struct etcd_result *reads, int64_t revision)
{
	struct volume *volume = feed->arg;

	listing_take_roster(volume, &reads[0]);
	if (!tenancy_take_roster(volume))
		return false;
	listing_pass_waits(volume, SHARD_WAIT_LIST, reads[0].kvs, reads[0].count, revision);
	return true;
}

void listing_init(struct volume *volume)
{
	volume->feed = (struct feed){
		.transport = volume->node->transport,
		.span = schema_watched(volume->arena, volume->prefix),
		.listed = listing_take_list,
		.changed = listing_take_events,
		.arg = volume,
		.thrifty = true,
		.failures = &volume->node->session.failures,
	};
}
