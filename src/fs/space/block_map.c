// SPDX-License-Identifier: Apache-2.0
#include "fs/space/block_map.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"

#define WORD_BITS 64
/* Keeps a search short where free space is in crumbs. */
#define RUNS_CONSIDERED 64

static size_t words_of(const struct block_map *map)
{
	return map->all.count / WORD_BITS + 1;
}

/* The first bit from @from on that is @value, or @end. */
static uint32_t bits_find(const uint64_t *bits, uint32_t from, uint32_t end, bool value)
{
	for (; from < end; from = (from / WORD_BITS + 1) * WORD_BITS) {
		uint64_t word = value ? bits[from / WORD_BITS] : ~bits[from / WORD_BITS];

		word >>= from % WORD_BITS;
		if (word)
			return MIN(from + __builtin_ctzll(word), end);
	}
	return end;
}

static uint32_t index_of(const struct block_map *map, struct fs_run run)
{
	ASSERT(run.block >= map->all.block &&
	       run.block + run.count <= map->all.block + map->all.count);
	return run.block - map->all.block;
}

static bool all_are(const struct block_map *map, const uint64_t *bits, struct fs_run run,
		    bool value)
{
	uint32_t from = index_of(map, run);

	return bits_find(bits, from, from + run.count, !value) == from + run.count;
}

static void set_all(const struct block_map *map, uint64_t *bits, struct fs_run run, bool value)
{
	for (uint32_t from = index_of(map, run), end = from + run.count, count; from < end;
	     from += count) {
		uint64_t *word = &bits[from / WORD_BITS], mask;

		count = MIN(end - from, WORD_BITS - from % WORD_BITS);
		mask = (count == WORD_BITS ? UINT64_MAX : (1ULL << count) - 1) << from % WORD_BITS;
		*word = value ? *word | mask : *word & ~mask;
	}
}

void block_map_init(struct block_map *map, struct fs_run all, int64_t revision)
{
	*map = (struct block_map){ .all = all, .scanned = revision };
	map->busy_bits = must_calloc(words_of(map), sizeof(uint64_t));
	map->taken_bits = must_calloc(words_of(map), sizeof(uint64_t));
	set_all(map, map->busy_bits, all, true);
}

void block_map_fini(struct block_map *map)
{
	free(map->busy_bits);
	free(map->taken_bits);
	free(map->unseen_bits);
}

struct fs_run block_map_find(const struct block_map *map, uint32_t most)
{
	const uint32_t size = map->all.count;
	struct fs_run best = { 0 };
	uint32_t end = map->next;

	for (unsigned i = 0; map->free && i < RUNS_CONSIDERED && best.count < most; i++) {
		uint32_t from = bits_find(map->busy_bits, end, size, false);

		if (from == size)
			from = bits_find(map->busy_bits, 0, size, false);
		end = bits_find(map->busy_bits, from, from + MIN(most, size - from), true);
		if (end - from > best.count)
			best = (struct fs_run){ map->all.block + from, end - from };
		if (best.count == map->free)
			break;
	}
	return best;
}

void block_map_take(struct block_map *map, struct fs_run run)
{
	ASSERT(all_are(map, map->busy_bits, run, false));
	set_all(map, map->busy_bits, run, true);
	set_all(map, map->taken_bits, run, true);
	map->free -= run.count;
	map->taken += run.count;
	map->next = index_of(map, run) + run.count;
}

void block_map_publish(struct block_map *map, struct fs_run run)
{
	ASSERT(all_are(map, map->taken_bits, run, true));
	set_all(map, map->taken_bits, run, false);
	map->taken -= run.count;
}

void block_map_untake(struct block_map *map, struct fs_run run)
{
	block_map_publish(map, run);
	set_all(map, map->busy_bits, run, false);
	map->free += run.count;
}

bool block_map_free(struct block_map *map, struct fs_run run, int64_t revision)
{
	if (revision <= map->scanned || !all_are(map, map->taken_bits, run, false) ||
	    !all_are(map, map->busy_bits, run, true))
		return false;
	set_all(map, map->busy_bits, run, false);
	map->free += run.count;
	block_map_see(map, run);
	return true;
}

void block_map_begin_scan(struct block_map *map)
{
	ASSERT(!map->unseen_bits);
	map->unseen_bits = must_calloc(words_of(map), sizeof(uint64_t));
	for (size_t i = 0; i < words_of(map); i++)
		map->unseen_bits[i] = map->busy_bits[i] & ~map->taken_bits[i];
}

void block_map_see(struct block_map *map, struct fs_run run)
{
	if (map->unseen_bits)
		set_all(map, map->unseen_bits, run, false);
}

void block_map_end_scan(struct block_map *map, int64_t revision)
{
	for (size_t i = 0; revision && i < words_of(map); i++) {
		map->busy_bits[i] &= ~map->unseen_bits[i];
		map->free += __builtin_popcountll(map->unseen_bits[i]);
	}
	map->scanned = MAX(map->scanned, revision);
	free(map->unseen_bits);
	map->unseen_bits = NULL;
}
