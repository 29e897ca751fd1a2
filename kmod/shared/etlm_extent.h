/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* Byte ranges of a file, and sets that give each byte a mode: NL (none), PR or EX. */
#ifndef ETLM_EXTENT_H
#define ETLM_EXTENT_H

#include "etlm_mode.h"
#ifndef __KERNEL__
#include <stddef.h>
#endif

/* The VFS's last offset. One more still fits the type. */
#define ETLM_LAST_BYTE 0x7fffffffffffffffULL

struct etlm_extent {
	__u64 first, last; /* inclusive */
	__u64 mode;
};

/* In rising order, each as long as it can be, and none in NL. */
struct etlm_extents {
	struct etlm_extent *items;
	unsigned int count;
};

#define etlm_for_each_extent(extent, set)                                                          \
	for (const struct etlm_extent *(extent) = (set)->items;                                    \
	     (extent) && (extent) < (set)->items + (set)->count; (extent)++)

static inline struct etlm_extent etlm_whole_file(unsigned int mode)
{
	return (struct etlm_extent){ 0, ETLM_LAST_BYTE, mode };
}

static inline bool etlm_extent_valid(struct etlm_extent extent)
{
	return extent.first <= extent.last && extent.last <= ETLM_LAST_BYTE &&
	       (extent.mode == ETLM_PR || extent.mode == ETLM_EX);
}

/* Whether a set can have @next right after @previous. */
static inline bool etlm_extent_follows(struct etlm_extent previous, struct etlm_extent next)
{
	return next.first > previous.last + (next.mode == previous.mode);
}

static inline bool etlm_extent_overlaps(struct etlm_extent a, struct etlm_extent b)
{
	return a.first <= b.last && b.first <= a.last;
}

static inline bool etlm_extent_conflicts(struct etlm_extent a, struct etlm_extent b)
{
	return etlm_extent_overlaps(a, b) && !etlm_compatible(a.mode, b.mode);
}

static inline bool etlm_extent_covers(struct etlm_extent outer, struct etlm_extent inner)
{
	return outer.first <= inner.first && inner.last <= outer.last && outer.mode >= inner.mode;
}

/* Narrows @room, which lies around @core, until it is clear of @other, which lies beside it. */
static inline void etlm_extent_avoid(struct etlm_extent *room, struct etlm_extent core,
				     struct etlm_extent other)
{
	if (other.last < core.first && other.last >= room->first)
		room->first = other.last + 1;
	if (other.first > core.last && other.first <= room->last)
		room->last = other.first - 1;
}

/* Likewise, but leaves @other its half of the bytes in between. */
static inline void etlm_extent_meet(struct etlm_extent *room, struct etlm_extent core,
				    struct etlm_extent other)
{
	if (other.last < core.first)
		other.last += (core.first - other.last) / 2;
	else if (other.first > core.last)
		other.first -= (other.first - core.last) / 2;
	etlm_extent_avoid(room, core, other);
}

/* The first of the set that conflicts with @wanted, or NULL. */
static inline const struct etlm_extent *etlm_extents_conflict(const struct etlm_extents *set,
							      struct etlm_extent wanted)
{
	etlm_for_each_extent(extent, set)
		if (etlm_extent_conflicts(*extent, wanted))
			return extent;
	return NULL;
}

/* All the bytes around @wanted that the set has in that mode or more. In NL if it lacks some. */
static inline struct etlm_extent etlm_extents_around(const struct etlm_extents *set,
						     struct etlm_extent wanted)
{
	struct etlm_extent run = { .mode = ETLM_NL };

	etlm_for_each_extent(extent, set) {
		if (extent->mode < wanted.mode)
			continue;
		if (run.mode != ETLM_NL && run.last + 1 == extent->first)
			run.last = extent->last;
		else if (extent->first <= wanted.first)
			run = (struct etlm_extent){ extent->first, extent->last, wanted.mode };
		else
			break;
	}
	if (!etlm_extent_covers(run, wanted))
		run.mode = ETLM_NL;
	return run;
}

static inline bool etlm_extents_cover(const struct etlm_extents *set, struct etlm_extent wanted)
{
	return etlm_extents_around(set, wanted).mode != ETLM_NL;
}

/* What becomes of each byte's mode: it is replaced, or only ever raised, or only ever lowered. */
enum etlm_change { ETLM_REPLACE, ETLM_RAISE, ETLM_LOWER };

/* Writes the changed set to @result, unless that is NULL, and returns its count. */
static inline unsigned int etlm_extents_change(const struct etlm_extents *set, enum etlm_change how,
					       struct etlm_extent change,
					       struct etlm_extent *result)
{
	struct etlm_extent piece, tail = { .mode = ETLM_NL };
	unsigned int next = 0, count = 0;

	for (__u64 first = 0; first <= ETLM_LAST_BYTE; first = piece.last + 1) {
		piece = (struct etlm_extent){ first, ETLM_LAST_BYTE, ETLM_NL };
		if (next < set->count && set->items[next].first <= first) {
			piece.last = set->items[next].last;
			piece.mode = set->items[next].mode;
		} else if (next < set->count) {
			piece.last = set->items[next].first - 1;
		}

		if (first < change.first && piece.last >= change.first) {
			piece.last = change.first - 1;
		} else if (etlm_extent_overlaps(piece, change)) {
			if (piece.last > change.last)
				piece.last = change.last;
			if (how == ETLM_REPLACE ||
			    (how == ETLM_RAISE) == (change.mode > piece.mode))
				piece.mode = change.mode;
		}
		next += next < set->count && piece.last == set->items[next].last;

		if (piece.mode == tail.mode)
			piece.first = tail.first;
		else
			count += piece.mode != ETLM_NL;
		tail = piece;
		if (result && piece.mode != ETLM_NL)
			result[count - 1] = piece;
	}
	return count;
}

#endif
