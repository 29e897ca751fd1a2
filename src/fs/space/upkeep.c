// SPDX-License-Identifier: Apache-2.0
/* The fiber that claims ahead, keeps the hints fresh, heeds peers and clears up after the dead. */
#include <errno.h>
#include <sys/param.h>
#include <utlist.h>

#include "fs/space/internal.h"

/* Two writers that share the last arena each get something done with it. */
#define TENURE_MS 1000
#define LEAVING_MS 3000
#define LEAVING_POLL_MS 20
#define YIELD_MS 200
#define SHORTAGE_MS 5000

static const struct node_name *upkeep_self(const struct space *space)
{
	return &space->store->session->options->self.node;
}

int upkeep_read_usages(struct space *space,
		       void (*visit)(void *arg, const struct node_name *, const struct fs_usage *),
		       void *arg)
{
	const char *prefix = space->store->prefix;
	struct arena *arena = arena_new();
	struct etcd_result all;
	int error = store_get(space->store, arena, fs_table(arena, prefix, FS_USAGES), 0, &all);

	for (size_t i = 0; i < all.count; i++) {
		struct node_name node;
		struct fs_usage usage;

		if (fs_parse_node_key(prefix, FS_USAGES, &all.kvs[i], &node) &&
		    fs_parse_usage(&all.kvs[i], &usage))
			visit(arg, &node, &usage);
	}
	arena_free(arena);
	return error;
}

static void upkeep_take_usage(void *arg, const struct node_name *node, const struct fs_usage *usage)
{
	struct space *space = arg;

	if (node_is(node, upkeep_self(space)))
		space->usage_before = *usage;
}

/* NULL if there is nothing to tell. */
static struct change *upkeep_submit_usage(struct space *space, bool lazy)
{
	const struct fs_usage total = { space->usage_before.created + space->usage.created,
					space->usage_before.reaped + space->usage.reaped,
					space->usage.answered };
	struct change *change;

	if (!memcmp(&space->usage, &space->usage_told, sizeof(space->usage)))
		return NULL;
	space->usage_told = space->usage;
	change = change_new();
	change->lazy = lazy;
	change_about(change, SUBJECT_USAGE);
	etcd_put(&change->txn->then,
		 fs_node_key(change->arena, space->store->prefix, FS_USAGES, upkeep_self(space)),
		 fs_usage_value(change->arena, &total));
	store_submit(space->store, change);
	return change;
}

int upkeep_tell(struct space *space, bool lazy)
{
	int error = space->usage_read ? 0 : upkeep_read_usages(space, upkeep_take_usage, space);
	struct change *change;

	if (error)
		return error;
	space->usage_read = true;
	space->dawdling = lazy;
	change = upkeep_submit_usage(space, lazy);
	error = pool_tell(space, lazy);
	if (change && store_await(space->store, change))
		error = -EIO;
	change_free(change);
	space->dawdling = false;
	return error;
}

static bool upkeep_take_wants(struct feed *feed, const struct etcd_result *reads, int64_t revision)
{
	struct space *space = feed->arg;
	const int64_t known = space->wanted;

	(void)revision;
	for (size_t i = 0; i < reads->count; i++) {
		const struct etcd_kv *kv = &reads->kvs[i];
		struct node_name node;
		enum fs_want want;

		if (kv->revision <= known || !fs_parse_want(kv, &want) ||
		    !fs_parse_node_key(space->store->prefix, FS_WANTS, kv, &node) ||
		    node_is(&node, upkeep_self(space)))
			continue;
		space->wanted = MAX(space->wanted, kv->revision);
		space->want = MAX(space->want, want);
		fiber_wake(&space->upkeep);
	}
	return true;
}

static bool upkeep_take_changes(struct feed *feed, const struct etcd_kv *events, size_t count)
{
	return upkeep_take_wants(feed, &(struct etcd_result){ .kvs = events, .count = count }, 0);
}

/* Marks holdings as leaving, so long as @keep stays available. */
static void upkeep_shed(struct space *space, int64_t keep, bool for_peer)
{
	const uint64_t now_ms = space_now_ms(space);
	int64_t available = space_available(space);
	struct holding *holding;

	DL_FOREACH(space->holdings, holding) {
		const struct block_map *map = &holding->map;
		bool spare = holding != space->current && !map->taken;

		if (holding->leaving_until_ms || now_ms < holding->claimed_ms + TENURE_MS ||
		    (!spare && !for_peer) || (map->free && available - map->free < keep))
			continue;
		available -= map->free;
		holding->leaving_until_ms = now_ms + LEAVING_MS;
	}
}

static int upkeep_answer(struct space *space)
{
	const uint64_t now_ms = space_now_ms(space);
	const int64_t wanted = space->wanted;
	bool all = space->want == FS_WANT_ALL || now_ms >= space->active_ms + UPKEEP_MS;
	int error;

	space->want = FS_WANT_SPARE;
	space->ahead_ms = now_ms + SHORTAGE_MS;
	upkeep_shed(space, all ? INT64_MIN : 2 * (int64_t)space->reserve, all);
	error = pool_tell(space, false);
	space->usage.answered = wanted;
	return error ? error : upkeep_tell(space, false);
}

/* Returns whether some are left that have yet to go. */
static bool upkeep_review_leaving(struct space *space)
{
	const uint64_t now_ms = space_now_ms(space);
	struct holding *holding;
	bool some = false;

	DL_FOREACH(space->holdings, holding) {
		if (now_ms >= holding->leaving_until_ms)
			holding->leaving_until_ms = 0;
		some |= holding->leaving_until_ms != 0;
	}
	return some;
}

static int upkeep_claim_ahead(struct space *space)
{
	const uint64_t need = space_low_water(space);
	int error;

	if (!space->demand || space_now_ms(space) < space->ahead_ms ||
	    space_available(space) >= (int64_t)need)
		return 0;
	error = pool_list(space, LIST_AGE_MS);
	if (!error)
		error = pool_gather(space, need, space->super.arena_blocks / 8);
	if (space_available(space) < (int64_t)need)
		space->ahead_ms = space_now_ms(space) + UPKEEP_MS;
	return error;
}

/* At once, since the proof that a boot is cut off may not be kept for ever. */
static int upkeep_reclaim(struct space *space)
{
	const struct census *census = &space->store->session->census;
	int64_t latest = 0;
	int error;

	for (size_t i = 0; i < census->member_count; i++)
		latest = MAX(latest, census->members[i].revision);
	for (size_t i = 0; i < census->doom_count; i++) {
		latest = MAX(latest, census->dooms[i].revision);
		space->saw_death |=
			space->census_seen && census->dooms[i].revision > space->census_seen;
	}
	if (latest <= space->census_seen)
		return 0;
	space->census_seen = latest;
	error = pool_list(space, 0);
	for (uint64_t i = 0; !error && i < space->row_count; i++) {
		if (space->rows[i].tenure != TENURE_LAPSED)
			continue;
		space->saw_death = true;
		error = pool_recount(space, i);
	}
	return error;
}

static int upkeep_round(struct space *space)
{
	int error = upkeep_reclaim(space);

	space->last_demand = space->demand;
	space->demand = 0;
	upkeep_shed(space, (int64_t)space_low_water(space), false);
	return error ? error : upkeep_tell(space, true);
}

static int upkeep_step(struct space *space, uint64_t *round_ms)
{
	const int64_t available = space_available(space);
	const bool asked = space->wanted > space->usage.answered;
	const bool leaving = upkeep_review_leaving(space);
	int error = 0;

	if (asked)
		error = upkeep_answer(space);
	else if (leaving)
		error = pool_tell(space, false);
	if (leaving || (asked && space_available(space) < available))
		space->yield_until_ms = space_now_ms(space) + YIELD_MS;
	if (!error)
		error = upkeep_claim_ahead(space);
	if (!error && space_now_ms(space) >= *round_ms) {
		*round_ms = space_now_ms(space) + UPKEEP_MS;
		error = upkeep_round(space);
	}
	return error;
}

static void upkeep_run(void *arg)
{
	struct space *space = arg;
	uint64_t round_ms = 0;

	while (!space->store->failed && !space->closed) {
		uint64_t wake_ms = feed_poll(&space->wants, 0, space_now_ms(space));
		bool low;

		turn_take(space, &space->pool);
		if (!space->closed)
			upkeep_step(space, &round_ms);
		if (!space->closed && upkeep_review_leaving(space))
			wake_ms = MIN(wake_ms, space_now_ms(space) + LEAVING_POLL_MS);
		turn_end(&space->pool);
		low = space->demand && space_now_ms(space) >= space->ahead_ms &&
		      space_available(space) < (int64_t)space_low_water(space);
		if (!space->store->failed && !low && space->wanted <= space->usage.answered)
			fiber_wait(&space->upkeep, MIN(wake_ms, round_ms));
	}
}

void upkeep_start(struct space *space)
{
	struct store *store = space->store;

	space->wanted = space->usage.answered = store->session->announced;
	space->usage_told = space->usage;
	space->wants = (struct feed){
		.transport = store->session->transport,
		.span = fs_table(store->arena, store->prefix, FS_WANTS),
		.listed = upkeep_take_wants,
		.changed = upkeep_take_changes,
		.arg = space,
		.failures = &space->want_failures,
	};
	fibers_spawn(store->fibers, upkeep_run, space);
}
