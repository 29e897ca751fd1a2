/* SPDX-License-Identifier: Apache-2.0 */
/* Sets of byte ranges on the heap. Each starts zeroed, and its owner frees .items. */
#ifndef ETLM_LOCK_EXTENTS_H
#define ETLM_LOCK_EXTENTS_H

#include "base/arena.h"
#include "etlm_extent.h"

void extents_assign(struct etlm_extents *set, const struct etlm_extent *items, size_t count);
void extents_add(struct etlm_extents *set, struct etlm_extent extent);
bool extents_include(const struct etlm_extents *outer, const struct etlm_extents *inner);

/* A set in the arena. It has @more too, unless that is in NL. */
struct etlm_extents extents_with(struct arena *arena, const struct etlm_extents *set,
				 struct etlm_extent more);

#endif
