// SPDX-License-Identifier: Apache-2.0
#include "fs/check/tour.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

#include "base/must.h"
#include "fs/format/keys.h"

#define FEW_KEYS (TOUR_PAGE_KEYS / 16)
/* In inodes or blocks. Each slice costs a read even if it is empty, so a table has few enough. */
#define SLICE ((uint64_t)65536)
#define MAX_SLICES 8192

/* In the order of their keys. */
static const char *const large_tables[] = { FS_EXTENTS, FS_INODES, FS_NAMES, FS_USES, FS_XATTRS };

/* The first after @from, or NULL. */
static const char *tour_next_cut(struct tour *tour, struct arena *arena, const char *from)
{
	for (; tour->table < ARRAY_SIZE(large_tables); tour->table++, tour->cut = 0) {
		const char *table = large_tables[tour->table];
		const uint64_t end = strcmp(table, FS_USES) ? tour->inodes : tour->blocks;
		const uint64_t slice = MAX(SLICE, end / MAX_SLICES);

		for (tour->cut = MAX(tour->cut, slice); tour->cut < end; tour->cut += slice) {
			const char *cut = arena_printf(arena, "%s%s%0*" PRIx64, tour->prefix, table,
						       FS_NUMBER_DIGITS, tour->cut);

			if (strcmp(cut, from) > 0)
				return cut;
		}
	}
	return NULL;
}

/* @from may live in the tour's arena. */
static void tour_aim(struct tour *tour, const char *from)
{
	struct arena *arena = arena_new();
	const char *cut = tour_next_cut(tour, arena, from);

	tour->depth = MAX(MIN(tour->depth, strlen(from)), tour->floor);
	while (from[tour->depth - 1] == '\xff')
		tour->depth--;
	tour->span = etcd_prefix(arena, arena_copy(arena, from, tour->depth));
	tour->span.key = arena_copy(arena, from, strlen(from));
	tour->is_cut = cut && strcmp(cut, tour->span.end) < 0;
	if (tour->is_cut)
		tour->span.end = cut;
	arena_free(tour->arena);
	tour->arena = arena;
}

void tour_init(struct tour *tour, const char *top, const char *prefix, const struct fs_super *super,
	       const struct etcd_result *next_inode)
{
	*tour = (struct tour){ .prefix = prefix, .blocks = super->blocks, .floor = strlen(top) };
	if (!next_inode->count || !fs_parse_number(next_inode->kvs, &tour->inodes))
		tour->inodes = 0;
	tour->inodes = MIN(tour->inodes, FS_FIRST_RANGE);
	tour_aim(tour, top);
}

void tour_fini(struct tour *tour)
{
	arena_free(tour->arena);
}

void tour_move_on(struct tour *tour, const struct etcd_result *page)
{
	if (page->more) {
		const char *first = page->kvs->key, *last = page->kvs[page->count - 1].key;

		for (tour->depth = 0; last[tour->depth] && last[tour->depth] == first[tour->depth];)
			tour->depth++;
		tour_aim(tour, etcd_span_after(tour->arena, tour->span, last).key);
	} else if (tour->depth == tour->floor && !tour->is_cut) {
		tour->span.key = NULL;
	} else {
		tour->depth -= page->count < FEW_KEYS;
		tour_aim(tour, tour->span.end);
	}
}
