// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/*
 * How a range is stored. Most of its words claim all their names alike and hold none, and take two
 * bits each. So memory follows the locks, however far apart they lie.
 */
#include "internal.h"

static bool range_stores(const struct table_range *range, unsigned int index)
{
	return range->stored >> index & 1;
}

static unsigned int range_place(const struct table_range *range, unsigned int index)
{
	return hweight64(range->stored & ((1ULL << index) - 1));
}

struct range_word range_read(const struct table_range *range, unsigned int index)
{
	if (range_stores(range, index))
		return range->words[range_place(range, index)];
	return (struct range_word){ .shared = -(range->all_shared >> index & 1),
				    .exclusive = -(range->all_exclusive >> index & 1) };
}

static void range_resize(struct table_range *range, unsigned int room)
{
	struct range_word *words = room ? table_alloc(room * sizeof(*words)) : NULL;

	if (words && range->stored)
		memcpy(words, range->words, hweight64(range->stored) * sizeof(*words));
	table_free(range->words);
	range->words = words;
	range->room = room;
}

static void range_insert(struct table_range *range, unsigned int index)
{
	unsigned int place = range_place(range, index), count = hweight64(range->stored);

	if (count == range->room)
		range_resize(range, count ? 2 * count : 1);
	memmove(range->words + place + 1, range->words + place,
		(count - place) * sizeof(*range->words));
	range->stored |= 1ULL << index;
}

static void range_remove(struct table_range *range, unsigned int index)
{
	unsigned int place = range_place(range, index);

	range->stored &= ~(1ULL << index);
	memmove(range->words + place, range->words + place + 1,
		(hweight64(range->stored) - place) * sizeof(*range->words));
}

static bool bits_alike(__u64 bits)
{
	return !bits || !~bits;
}

void range_write(struct table_range *range, unsigned int index, struct range_word word)
{
	__u64 bit = 1ULL << index;

	if (word.held_shared || !bits_alike(word.shared) || !bits_alike(word.exclusive)) {
		if (!range_stores(range, index))
			range_insert(range, index);
		range->words[range_place(range, index)] = word;
		return;
	}
	if (range_stores(range, index))
		range_remove(range, index);
	range->all_shared = (range->all_shared & ~bit) | (word.shared & bit);
	range->all_exclusive = (range->all_exclusive & ~bit) | (word.exclusive & bit);
}

void range_trim(struct table_range *range)
{
	unsigned int room = range->room, count = hweight64(range->stored);

	while (room && room / 2 >= count)
		room /= 2;
	if (room != range->room)
		range_resize(range, room);
}

bool range_holds_any(const struct table_range *range)
{
	for (unsigned int place = hweight64(range->stored); place--;)
		if (range->words[place].held_shared)
			return true;
	return false;
}

bool range_claims_any(const struct table_range *range)
{
	/* A word that claims nothing is not stored. */
	return range->stored || range->all_shared;
}
