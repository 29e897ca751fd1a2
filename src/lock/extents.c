// SPDX-License-Identifier: Apache-2.0
#include "lock/extents.h"

#include <stdlib.h>

#include "base/must.h"

void extents_assign(struct etlm_extents *set, const struct etlm_extent *items, size_t count)
{
	set->items = must_resize(set->items, count, sizeof(*items));
	set->count = count;
	for (size_t i = 0; i < count; i++)
		set->items[i] = items[i];
}

void extents_add(struct etlm_extents *set, struct etlm_extent extent)
{
	size_t count = etlm_extents_change(set, ETLM_RAISE, extent, NULL);
	struct etlm_extent *items = must_resize(NULL, count, sizeof(*items));

	set->count = etlm_extents_change(set, ETLM_RAISE, extent, items);
	free(set->items);
	set->items = items;
}

bool extents_include(const struct etlm_extents *outer, const struct etlm_extents *inner)
{
	etlm_for_each_extent(extent, inner)
		if (!etlm_extents_cover(outer, *extent))
			return false;
	return true;
}

struct etlm_extents extents_with(struct arena *arena, const struct etlm_extents *set,
				 struct etlm_extent more)
{
	struct etlm_extents sum = { .count = etlm_extents_change(set, ETLM_RAISE, more, NULL) };

	sum.items = arena_alloc(arena, sum.count * sizeof(*sum.items));
	etlm_extents_change(set, ETLM_RAISE, more, sum.items);
	return sum;
}
