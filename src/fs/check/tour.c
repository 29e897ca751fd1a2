// SPDX-License-Identifier: Apache-2.0
#include "fs/check/tour.h"

#include <string.h>
#include <sys/param.h>

#define FEW_KEYS (TOUR_PAGE_KEYS / 16)

/* @from may live in the tour's arena. */
static void tour_aim(struct tour *tour, const char *from)
{
	struct arena *arena = arena_new();

	tour->depth = MAX(MIN(tour->depth, strlen(from)), tour->floor);
	while (from[tour->depth - 1] == '\xff')
		tour->depth--;
	tour->span = etcd_prefix(arena, arena_copy(arena, from, tour->depth));
	tour->span.key = arena_copy(arena, from, strlen(from));
	arena_free(tour->arena);
	tour->arena = arena;
}

void tour_init(struct tour *tour, const char *prefix)
{
	*tour = (struct tour){ .floor = strlen(prefix) };
	tour_aim(tour, prefix);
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
	} else if (tour->depth == tour->floor) {
		tour->span.key = NULL;
	} else {
		tour->depth -= page->count < FEW_KEYS;
		tour_aim(tour, tour->span.end);
	}
}
