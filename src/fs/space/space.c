// SPDX-License-Identifier: Apache-2.0
/* Promising, taking and counting blocks. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/must.h"
#include "fs/format/label.h"
#include "fs/space/internal.h"

/* The least is more than the largest write needs. */
#define MIN_RESERVE_BLOCKS 512
#define MAX_RESERVE_BLOCKS 32768
/* Of etcd, for a small file's name, attributes, extent and the reverse of that. */
#define INODE_BYTES 1024

struct space *space_new(struct store *store, const struct fs_super *super)
{
	struct space *space = must_calloc(1, sizeof(*space));

	space->store = store;
	space->super = *super;
	space->reserve = MIN(MAX(super->arena_blocks / 2, MIN_RESERVE_BLOCKS), MAX_RESERVE_BLOCKS);
	space->row_count = fs_arena_count(super);
	space->rows = must_calloc(space->row_count, sizeof(*space->rows));
	gauge_init(&space->gauge, store);
	upkeep_start(space);
	fibers_spawn(store->fibers, scrub_run, space);
	return space;
}

void space_free(struct space *space)
{
	struct holding *holding, *next;

	DL_FOREACH_SAFE(space->holdings, holding, next) {
		block_map_fini(&holding->map);
		free(holding);
	}
	free(space->drains);
	free(space->rows);
	free(space);
}

static void space_hurry(struct space *space)
{
	if (space->dawdling)
		store_hurry(space->store);
	space->dawdling = false;
}

void turn_take(struct space *space, struct turn *turn)
{
	while (turn->taken) {
		space_hurry(space);
		fiber_wait(&turn->waiters, FIBER_FOREVER);
	}
	turn->taken = true;
}

void turn_end(struct turn *turn)
{
	turn->taken = false;
	fiber_wake(&turn->waiters);
}

int space_close(struct space *space)
{
	struct holding *holding;
	int error;

	space->closed = true;
	turn_take(space, &space->pool);
	DL_FOREACH(space->holdings, holding)
		holding->leaving_until_ms = FIBER_FOREVER;
	error = upkeep_tell(space, false);
	turn_end(&space->pool);
	return error;
}

int64_t space_available(const struct space *space)
{
	int64_t blocks = -(int64_t)space->promised;
	const struct holding *holding;

	DL_FOREACH(space->holdings, holding)
		blocks += holding->leaving_until_ms ? 0 : holding->map.free;
	return blocks;
}

/* A claim takes a few milliseconds; a quarter of a second's demand outlasts a slow one. */
uint64_t space_low_water(const struct space *space)
{
	uint64_t streaming = MAX(space->demand, space->last_demand) / 4;

	return space->reserve +
	       MAX(space->super.arena_blocks / 2, MIN(streaming, space->super.blocks / 16));
}

static uint64_t space_need(const struct space *space, uint64_t blocks, bool overwrite)
{
	return MIN(blocks, FS_MAX_BLOCKS) + (overwrite ? 0 : space->reserve);
}

bool space_can_promise(const struct space *space, uint64_t blocks, bool overwrite)
{
	return !blocks || space_available(space) >= (int64_t)space_need(space, blocks, overwrite);
}

int space_promise(struct space *space, uint64_t blocks, bool overwrite)
{
	int error = space->store->failed ? -EIO : 0;

	if (!error && !space_can_promise(space, blocks, overwrite))
		error = search_for_room(space, space_need(space, blocks, overwrite), overwrite);
	if (error || !blocks)
		return error;
	space->promised += blocks;
	space->demand += blocks;
	space->active_ms = space_now_ms(space);
	if (space->active_ms >= space->ahead_ms &&
	    space_available(space) < (int64_t)space_low_water(space)) {
		space_hurry(space);
		fiber_wake(&space->upkeep);
	}
	return 0;
}

void space_unpromise(struct space *space, uint64_t blocks)
{
	ASSERT(blocks <= space->promised);
	space->promised -= blocks;
}

static void consider(struct space *space, struct holding *holding, uint32_t most,
		     struct fs_run *best)
{
	struct fs_run run = block_map_find(&holding->map, most);

	if (run.count > best->count) {
		*best = run;
		space->current = holding;
	}
}

struct fs_run space_take(struct space *space, uint32_t most)
{
	struct holding *const last = space->current, *holding;
	struct fs_run best = { 0 };

	ASSERT(most && space->promised);
	most = MIN(most, space->promised);
	if (last && !last->leaving_until_ms)
		consider(space, last, most, &best);
	for (holding = space->holdings; holding && best.count < most; holding = holding->next)
		if (holding != last && !holding->leaving_until_ms)
			consider(space, holding, most, &best);
	for (holding = space->holdings; holding && !best.count; holding = holding->next)
		consider(space, holding, most, &best);
	ASSERT(best.count);
	block_map_take(&space->current->map, best);
	space->promised -= best.count;
	return best;
}

static struct holding *holding_of(const struct space *space, struct fs_run run)
{
	return space->rows[run.block / space->super.arena_blocks].holding;
}

void space_untake(struct space *space, struct fs_run run)
{
	block_map_untake(&holding_of(space, run)->map, run);
	space->promised += run.count;
}

/* A scan never frees what was taken when it began, or later, so no revision is needed. */
void space_published(struct space *space, struct fs_run run)
{
	block_map_publish(&holding_of(space, run)->map, run);
}

void space_drain(struct space *space, struct fs_run run, int64_t revision)
{
	if (run.count && fs_run_in_bounds(&space->super, run))
		*APPEND(space->drains, space->drain_count) =
			(struct drain){ run.block / space->super.arena_blocks, run.count,
					revision };
}

void space_freed(struct space *space, struct fs_run run, int64_t revision)
{
	struct holding *holding =
		fs_run_in_bounds(&space->super, run) ? holding_of(space, run) : NULL;

	if (!holding || !block_map_free(&holding->map, run, revision))
		space_drain(space, run, revision);
}

void space_count_inodes(struct space *space, int count)
{
	if (count > 0)
		space->usage.created += count;
	else
		space->usage.reaped -= count;
}

bool space_has_room_in_etcd(const struct space *space)
{
	return !space->gauge.full;
}

int space_review_etcd(struct space *space)
{
	return gauge_review(&space->gauge);
}

static void add_inodes(void *arg, const struct node_name *node, const struct fs_usage *usage)
{
	(void)node;
	*(int64_t *)arg += (int64_t)usage->created - (int64_t)usage->reaped;
}

static int64_t space_count_free(const struct space *space)
{
	int64_t blocks = -(int64_t)(space->promised + space->reserve);

	for (uint64_t i = 0; i < space->row_count; i++)
		if (space->rows[i].tenure != TENURE_ASIDE)
			blocks += pool_free_in(space, i);
	for (size_t i = 0; i < space->drain_count; i++)
		if (space->drains[i].revision > space->rows[space->drains[i].number].counted)
			blocks += space->drains[i].count;
	return blocks;
}

int space_usage(struct space *space, struct space_usage *usage)
{
	int64_t blocks = (int64_t)space->super.blocks - FS_LABEL_BLOCKS - (int64_t)space->reserve;
	int64_t inodes = 1, free_blocks;
	int error;

	turn_take(space, &space->pool);
	error = upkeep_read_usages(space, add_inodes, &inodes);
	if (!error)
		error = pool_list(space, UPKEEP_MS);
	inodes += (int64_t)(space->usage.created - space->usage_told.created);
	inodes -= (int64_t)(space->usage.reaped - space->usage_told.reaped);
	free_blocks = space_count_free(space);
	turn_end(&space->pool);

	usage->blocks = MAX(blocks, 0);
	usage->free_blocks = MAX(MIN(free_blocks, blocks), 0);
	usage->free_inodes = gauge_room_bytes(&space->gauge) / INODE_BYTES;
	usage->inodes = MAX(inodes, 1);
	return error;
}
