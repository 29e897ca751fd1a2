// SPDX-License-Identifier: Apache-2.0
#include "fs/space/gauge.h"

#include <errno.h>
#include <sys/param.h>

/* More than etcd can write. */
#define FILL_BYTES_PER_MS 65536
#define SHORTEST_PAUSE_MS 20
#define LONGEST_PAUSE_MS 1000
/* etcd compacts in the background, and counts its pages when it writes, ten times a second. */
#define SETTLE_MS 100
#define QUIET_MS 400
/* One in so many revisions outlives a compaction, at most. */
#define KEPT_SHARE 8
#define HIGH_PERCENT 70
#define HIGH_PAUSE_MS ((uint64_t)5 * MINUTE_MS)
#define FULL_PERCENT 80
#define BRAKE_PERCENT 84

static uint64_t gauge_now_ms(const struct gauge *gauge)
{
	return fibers_now_ms(gauge->store->fibers);
}

static uint64_t gauge_ceiling_bytes(const struct gauge *gauge)
{
	return gauge->compactor->quota_bytes / 100 * FULL_PERCENT;
}

static uint64_t room_below(uint64_t limit_bytes, const struct gauge *gauge)
{
	return limit_bytes - MIN(gauge->compactor->used_bytes, limit_bytes);
}

uint64_t gauge_room_bytes(const struct gauge *gauge)
{
	return gauge->full ? 0 : room_below(gauge_ceiling_bytes(gauge), gauge);
}

/*
 * The quota limits the file, which never shrinks, but grows only for want of free pages. So a large
 * file is no reason to stop unless it is still growing.
 */
static void gauge_take_status(struct gauge *gauge, const struct etcd_reply *reply)
{
	struct compactor *compactor = gauge->compactor;
	bool swelling = gauge->size_bytes && reply->size_bytes > gauge->size_bytes &&
			reply->size_bytes >= compactor->quota_bytes / 10 * 9;

	if (reply->used_bytes < compactor->used_bytes &&
	    gauge->compacted_ms + QUIET_MS > gauge_now_ms(gauge))
		gauge->compacted_ms = gauge_now_ms(gauge);
	gauge->size_bytes = reply->size_bytes;
	compactor->used_bytes = reply->used_bytes;
	gauge->least_bytes = MIN(gauge->least_bytes, reply->used_bytes);
	gauge->since_revision = MIN(gauge->since_revision, reply->revision);
	gauge->full = reply->used_bytes >= gauge_ceiling_bytes(gauge) || swelling ||
		      (reply->alarms && strstr(reply->alarms, "NOSPACE"));
}

/*
 * A compaction reads the whole database, so it waits until half of the room has gone. That misses
 * deleted files, and history from before the mount, which matter once little room is left.
 */
static bool gauge_is_due(const struct gauge *gauge)
{
	const uint64_t ceiling = gauge_ceiling_bytes(gauge), least = gauge->least_bytes;
	const uint64_t step =
		MAX((ceiling - MIN(least, ceiling)) / 2, gauge->compactor->quota_bytes / 64);

	if (gauge->compactor->used_bytes >= gauge->compactor->quota_bytes / 100 * HIGH_PERCENT &&
	    (!gauge->compacted_ms || gauge_now_ms(gauge) >= gauge->compacted_ms + HIGH_PAUSE_MS))
		return true;
	return gauge->compactor->used_bytes >= least + step;
}

/* Nodes fall due together. With round numbers most ask for the same, and etcd does it once. */
static int64_t gauge_round_down(const struct gauge *gauge, int64_t revision)
{
	int64_t unit = 1;

	while (unit * 2 <= (revision - gauge->since_revision) / KEPT_SHARE)
		unit *= 2;
	return revision / unit * unit;
}

static void gauge_compact(struct gauge *gauge, struct arena *arena, int64_t revision)
{
	struct etcd_transport *transport = gauge->store->session->transport;
	struct store_call *call = store_call_new(arena);
	struct etcd_reply reply;

	transport->compact(transport, revision, store_take_reply, call);
	if (store_await_reply(gauge->store, call, &reply) == -EIO)
		return;
	compactor_note_compaction(gauge->compactor, revision, &reply);
	if (gauge->compactor->compacted < revision)
		return;
	gauge->compacted_ms = gauge_now_ms(gauge);
	gauge->least_bytes = gauge->compactor->used_bytes;
	gauge->since_revision = revision;
}

/* With @pressed, a full etcd loses all its history, however little that is. */
static int gauge_look(struct gauge *gauge, bool pressed)
{
	struct store *store = gauge->store;
	struct etcd_transport *transport = store->session->transport;
	bool minute = gauge_now_ms(gauge) >= gauge->minute_ms;
	struct store_call *call;
	struct etcd_reply reply;
	struct arena *arena;

	if (store->failed)
		return -EIO;
	arena = arena_new();
	call = store_call_new(arena);
	gauge->commits = store->commits;
	if (minute)
		gauge->minute_ms = gauge_now_ms(gauge) + MINUTE_MS;
	transport->status(transport, store_take_reply, call);
	if (!store_await_reply(store, call, &reply)) {
		int64_t revision = 0;

		gauge_take_status(gauge, &reply);
		if (minute)
			compactor_warn_if_nearly_full(gauge->compactor);
		if (pressed && gauge->full)
			revision = reply.revision;
		else if (gauge_is_due(gauge))
			revision = gauge_round_down(gauge, reply.revision);
		if (revision > gauge->compactor->compacted)
			gauge_compact(gauge, arena, revision);
	}
	arena_free(arena);
	return store->failed ? -EIO : 0;
}

int gauge_review(struct gauge *gauge)
{
	int error = gauge_look(gauge, true);

	while (!error && gauge->full && gauge_now_ms(gauge) < gauge->compacted_ms + QUIET_MS) {
		store_sleep(gauge->store, SETTLE_MS);
		error = gauge_look(gauge, false);
	}
	return error;
}

/* Even deletions add history, and can add it faster than etcd compacts it. */
static void gauge_brake(struct gauge *gauge)
{
	struct store *store = gauge->store;

	if (gauge->compactor->used_bytes < gauge->compactor->quota_bytes / 100 * BRAKE_PERCENT)
		return;
	store->held = true;
	gauge_review(gauge);
	store->held = false;
	fiber_wake(&store->work);
}

static void gauge_run(void *arg)
{
	struct gauge *gauge = arg;
	uint64_t pause_ms;

	do {
		if (gauge->commits != gauge->store->commits ||
		    gauge_now_ms(gauge) >= gauge->minute_ms) {
			gauge_look(gauge, false);
			gauge_brake(gauge);
		}
		pause_ms = room_below(gauge->compactor->quota_bytes, gauge) / 4 / FILL_BYTES_PER_MS;
	} while (!store_sleep(gauge->store,
			      MIN(MAX(pause_ms, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS)));
}

void gauge_init(struct gauge *gauge, struct store *store)
{
	*gauge = (struct gauge){ .store = store,
				 .compactor = &store->session->compactor,
				 .least_bytes = UINT64_MAX,
				 .since_revision = INT64_MAX };
	fibers_spawn(store->fibers, gauge_run, gauge);
}
