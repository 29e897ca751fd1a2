// SPDX-License-Identifier: Apache-2.0
/* Arenas in etcd: listing, claiming, counting and giving them up. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/must.h"
#include "fs/space/internal.h"

#define DRAIN_TRIES 8
#define SCAN_PAGE (8 * FS_SEGMENT_BLOCKS)

/* A change of one arena's keys, which reads them back. */
struct edit {
	uint64_t number;
	struct change *change;
	const char *key, *drained_key;
	size_t first_drain, drain_count;
};

static enum tenure tenure_of(const struct space *space, uint64_t number,
			     const struct fs_arena *record, int64_t revision)
{
	const struct session *session = space->store->session;

	if (!record->owned)
		return TENURE_POOL;
	/* An earlier mount of this boot has ended, and its writes with it. */
	if (identity_is(&record->owner, &session->options->self))
		return space->rows[number].holding ? TENURE_OURS : TENURE_LAPSED;
	/* An older census may list the boot before the owner, which would pass for its successor.
	 */
	if (session->census.revision < revision)
		return TENURE_PEER;
	if (census_knows_cut_off(&session->census, &record->owner))
		return TENURE_LAPSED;
	return census_has(&session->census, &record->owner) ? TENURE_PEER : TENURE_ASIDE;
}

/* @kv is NULL for none. */
static void row_take_record(struct space *space, uint64_t number, const struct etcd_kv *kv)
{
	struct row *row = &space->rows[number];
	struct fs_arena record = { 0 };
	bool readable = !kv || fs_parse_arena(kv, &record);

	if (!readable)
		store_damage(kv);
	row->used = record.used;
	row->counted = record.counted;
	row->revision = kv ? kv->revision : 0;
	row->tenure = readable ? tenure_of(space, number, &record, row->revision) : TENURE_ASIDE;
}

static void row_take_drained(struct space *space, uint64_t number, const struct etcd_kv *kv)
{
	struct row *row = &space->rows[number];
	uint64_t count = 0;

	row->drained = kv && fs_parse_number(kv, &count) ? MIN(count, UINT32_MAX) : 0;
	row->drained_revision = kv ? kv->revision : 0;
}

static int pool_list_table(struct space *space, const char *table,
			   void (*take)(struct space *, uint64_t, const struct etcd_kv *))
{
	const char *prefix = space->store->prefix;
	struct arena *arena = arena_new();
	struct pager pager = { .span = fs_table(arena, prefix, table) };
	uint64_t next = 0, number;
	int more;

	while ((more = pager_next(space->store, &pager)) > 0) {
		for (size_t i = 0; i < pager.count; i++) {
			if (!fs_parse_arena_key(prefix, table, &pager.kvs[i], &number) ||
			    number >= space->row_count)
				continue;
			while (next < number)
				take(space, next++, NULL);
			take(space, next++, &pager.kvs[i]);
		}
	}
	while (!more && next < space->row_count)
		take(space, next++, NULL);
	pager_fini(&pager);
	arena_free(arena);
	return more;
}

int pool_list(struct space *space, uint64_t age_ms)
{
	int error;

	if (space->listed_ms && space_now_ms(space) < space->listed_ms + age_ms)
		return 0;
	space->listed_ms = space_now_ms(space);
	error = pool_list_table(space, FS_ARENAS, row_take_record);
	return error ? error : pool_list_table(space, FS_DRAINS, row_take_drained);
}

uint32_t pool_free_in(const struct space *space, uint64_t number)
{
	const struct row *row = &space->rows[number];
	uint32_t size = fs_arena_run(&space->super, number).count;
	uint32_t busy = row->holding ? size - row->holding->map.free : MIN(row->used, size);

	return size - busy + MIN(row->drained, busy);
}

static struct edit edit_begin(const struct space *space, uint64_t number)
{
	struct edit edit = { .number = number, .change = change_new() };
	struct arena *arena = edit.change->arena;

	edit.key = fs_arena_key(arena, space->store->prefix, FS_ARENAS, number);
	edit.drained_key = fs_arena_key(arena, space->store->prefix, FS_DRAINS, number);
	change_about(edit.change, SUBJECT_ARENA(number));
	return edit;
}

static void edit_if_unchanged(const struct space *space, const struct edit *edit)
{
	etcd_if_written_at(edit->change->txn, edit->key, space->rows[edit->number].revision);
}

static void edit_put(const struct space *space, const struct edit *edit, uint32_t used,
		     int64_t counted, bool owned)
{
	const struct session *session = space->store->session;
	const struct fs_arena record = { used, counted, owned, session->options->self,
					 session->guard.generation };

	etcd_put(&edit->change->txn->then, edit->key, fs_arena_value(edit->change->arena, &record));
}

static void edit_submit(struct space *space, const struct edit *edit, bool lazy)
{
	struct etcd_txn *txn = edit->change->txn;

	etcd_get(&txn->then, etcd_key(edit->key));
	etcd_get(&txn->then, etcd_key(edit->drained_key));
	etcd_get(&txn->otherwise, etcd_key(edit->key));
	etcd_get(&txn->otherwise, etcd_key(edit->drained_key));
	edit->change->lazy = lazy;
	store_submit(space->store, edit->change);
}

/* The revision at which it succeeded, 0 if it did not, or -EIO. Its row is then up to date. */
static int64_t edit_finish(struct space *space, const struct edit *edit)
{
	struct change *change = edit->change;
	size_t gets = 0;
	int64_t outcome = store_await(space->store, change);

	if (!outcome) {
		const struct etcd_result *reads = change->reads;

		for (const struct etcd_op *op = change->txn->then.first;
		     change->succeeded && op->kind != ETCD_GET; op = op->next)
			gets++;
		reads += gets;
		row_take_record(space, edit->number, reads[0].count ? reads[0].kvs : NULL);
		row_take_drained(space, edit->number, reads[1].count ? reads[1].kvs : NULL);
		outcome = change->succeeded ? change->revision : 0;
	}
	change_free(change);
	return outcome;
}

static uint32_t published_in(const struct block_map *map)
{
	return map->all.count - map->free - map->taken;
}

/* Pages overlap: between two of them, a merge can move blocks under a key that has been passed. */
static bool pool_scan_page(const struct space *space, struct block_map *map, struct pager *pager)
{
	const char *prefix = space->store->prefix;
	struct fs_use use = { 0 };

	for (size_t i = 0; i < pager->count; i++) {
		if (!fs_parse_use(prefix, &pager->kvs[i], &use) ||
		    !fs_run_in_bounds(&space->super, use.run)) {
			store_damage(&pager->kvs[i]);
			return false;
		}
		block_map_see(map, use.run);
	}
	if (!pager->ended)
		pager->back = fs_use_key(pager->arena, prefix, use.run.block - FS_SEGMENT_BLOCKS);
	return true;
}

/* Sets @counted to the revision of its first read. An arena with a damaged record gains nothing. */
static int pool_scan(struct space *space, struct block_map *map, int64_t *counted)
{
	const char *prefix = space->store->prefix;
	struct arena *arena = arena_new();
	struct pager pager = { { fs_use_key(arena, prefix, map->all.block),
				 fs_use_key(arena, prefix, map->all.block + map->all.count) },
			       .limit = SCAN_PAGE };
	int more;

	*counted = 0;
	block_map_begin_scan(map);
	do {
		more = pager_next(space->store, &pager);
		*counted = *counted ? *counted : pager.revision;
	} while (more > 0 && pool_scan_page(space, map, &pager));
	block_map_end_scan(map, more ? 0 : pager.revision);
	pager_fini(&pager);
	arena_free(arena);
	return MIN(more, 0);
}

int pool_recount(struct space *space, uint64_t number)
{
	const struct row *row = &space->rows[number];
	struct block_map scratch, *map = row->holding ? &row->holding->map : &scratch;
	struct edit edit;
	int64_t counted;
	uint32_t used;
	int error;

	if (!row->holding && row->tenure != TENURE_POOL && row->tenure != TENURE_LAPSED)
		return 0;
	if (!row->holding)
		block_map_init(&scratch, fs_arena_run(&space->super, number), 0);
	error = pool_scan(space, map, &counted);
	used = published_in(map);
	if (!row->holding)
		block_map_fini(&scratch);
	if (error || (row->holding && used == row->used && !row->drained) ||
	    (row->tenure == TENURE_POOL && (uint64_t)used + row->drained == row->used))
		return error;

	edit = edit_begin(space, number);
	if (!row->holding)
		edit_if_unchanged(space, &edit);
	edit_put(space, &edit, used, counted, row->holding);
	etcd_delete(&edit.change->txn->then, etcd_key(edit.drained_key));
	edit_submit(space, &edit, false);
	return edit_finish(space, &edit) < 0 ? -EIO : 0;
}

static int pool_claim(struct space *space, uint64_t number)
{
	struct edit edit = edit_begin(space, number);
	struct row *row = &space->rows[number];
	int64_t revision;

	edit_if_unchanged(space, &edit);
	edit_put(space, &edit, row->used, row->counted, true);
	edit_submit(space, &edit, false);
	revision = edit_finish(space, &edit);
	if (revision < 0)
		return -EIO;
	/* Others have claimed since the list, perhaps many. */
	if (!revision)
		return pool_list(space, 0);

	row->tenure = TENURE_OURS;
	row->holding = must_calloc(1, sizeof(*row->holding));
	*row->holding = (struct holding){ .number = number, .claimed_ms = space_now_ms(space) };
	block_map_init(&row->holding->map, fs_arena_run(&space->super, number), revision);
	DL_APPEND(space->holdings, row->holding);
	return pool_recount(space, number);
}

/* What a claim or a scan would add to that which is available. */
static uint32_t pool_gain_in(const struct space *space, uint64_t number)
{
	const struct row *row = &space->rows[number];

	if (row->holding && !row->holding->leaving_until_ms)
		return pool_free_in(space, number) - row->holding->map.free;
	if (row->holding || (row->tenure != TENURE_POOL && row->tenure != TENURE_LAPSED))
		return 0;
	return pool_free_in(space, number);
}

int pool_gather(struct space *space, uint64_t need, uint32_t least)
{
	int error = 0;

	while (!error && space_available(space) < (int64_t)need) {
		int64_t reach = space_available(space);
		uint32_t best_gain = 0;
		uint64_t best = 0;

		/* The first that is half empty, so that a thin disk stays thin; or the emptiest. */
		for (uint64_t i = 0; i < space->row_count; i++) {
			uint32_t gain = pool_gain_in(space, i);
			bool settled = best_gain >= space->super.arena_blocks / 2;

			if (settled && reach >= (int64_t)need)
				break;
			reach += gain;
			if (gain > best_gain && !settled) {
				best = i;
				best_gain = gain;
			}
		}
		if (best_gain < least || reach < (int64_t)need)
			break;
		error = space->rows[best].holding ? pool_recount(space, best)
						  : pool_claim(space, best);
	}
	return error;
}

static int drain_order(const void *a, const void *b)
{
	const struct drain *left = a, *right = b;

	return ORDER(left->number, right->number);
}

/* One change for each arena of @drains, which are sorted. */
static void pool_begin_drains(struct space *space, const struct drain *drains, size_t count,
			      struct edit **edits, size_t *edit_count)
{
	for (size_t first = 0, end = 0; first < count; first = end) {
		const uint64_t number = drains[first].number;
		const struct row *row = &space->rows[number];
		uint64_t blocks = 0;
		struct edit edit;

		for (; end < count && drains[end].number == number; end++)
			blocks += drains[end].revision > row->counted ? drains[end].count : 0;
		if (!blocks)
			continue;
		edit = edit_begin(space, number);
		edit.first_drain = first;
		edit.drain_count = end - first;
		edit_if_unchanged(space, &edit);
		etcd_if_written_at(edit.change->txn, edit.drained_key, row->drained_revision);
		etcd_put(&edit.change->txn->then, edit.drained_key,
			 fs_number_value(edit.change->arena, row->drained + blocks));
		*APPEND(*edits, *edit_count) = edit;
	}
}

static void pool_begin_holdings(struct space *space, struct edit **edits, size_t *edit_count)
{
	int64_t unpromised = -(int64_t)space->promised;
	struct holding *holding, *next;

	DL_FOREACH(space->holdings, holding)
		unpromised += holding->map.free;
	DL_FOREACH_SAFE(space->holdings, holding, next) {
		struct row *row = &space->rows[holding->number];
		struct block_map *map = &holding->map;
		bool goes = holding->leaving_until_ms && !map->taken && map->free <= unpromised;
		struct edit edit;

		if (!goes && published_in(map) == row->used)
			continue;
		edit = edit_begin(space, holding->number);
		edit_put(space, &edit, published_in(map), row->counted, !goes);
		*APPEND(*edits, *edit_count) = edit;
		if (!goes)
			continue;
		unpromised -= map->free;
		row->holding = NULL;
		if (space->current == holding)
			space->current = NULL;
		ASSERT(space->holdings);
		DL_DELETE(space->holdings, holding);
		block_map_fini(map);
		free(holding);
	}
}

/* The drains whose change a peer has overtaken go back on the list, and set @overtaken. */
static int pool_tell_once(struct space *space, bool lazy, bool holdings, bool *overtaken)
{
	struct drain *drains = space->drains;
	size_t drain_count = space->drain_count, count = 0;
	struct edit *edits = NULL;
	int error = 0;

	space->drains = NULL;
	space->drain_count = 0;
	if (drain_count)
		qsort(drains, drain_count, sizeof(*drains), drain_order);
	pool_begin_drains(space, drains, drain_count, &edits, &count);
	if (holdings)
		pool_begin_holdings(space, &edits, &count);
	for (size_t i = 0; i < count; i++)
		edit_submit(space, &edits[i], lazy);

	*overtaken = false;
	for (size_t i = 0; i < count; i++) {
		int64_t outcome = edit_finish(space, &edits[i]);

		if (outcome < 0)
			error = -EIO;
		*overtaken |= !outcome;
		for (size_t j = 0; !outcome && j < edits[i].drain_count; j++)
			*APPEND(space->drains, space->drain_count) =
				drains[edits[i].first_drain + j];
	}
	free(edits);
	free(drains);
	return error;
}

int pool_tell(struct space *space, bool lazy)
{
	bool overtaken = true;
	int error = 0;

	for (unsigned i = 0; !error && overtaken && i < DRAIN_TRIES; i++)
		error = pool_tell_once(space, lazy && !i, !i, &overtaken);
	return error;
}
