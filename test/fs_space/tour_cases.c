// SPDX-License-Identifier: Apache-2.0
/* What a tour reads, and what that costs etcd, on keys in an array. */
#include <stdlib.h>
#include <sys/param.h>

#include "fs/check/tour.h"
#include "fs_space/cases.h"

#define INODES 250000

static size_t first_from(const struct etcd_kv *kvs, size_t count, const char *key)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = (low + count) / 2;

		if (strcmp(kvs[middle].key, key) < 0)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static const struct layout {
	const char *formats[3];
	const char *next_inode;
	uint64_t blocks;
	size_t longest_walk;
} layouts[] = {
	{ { "/v/extent/%012x/0", "/v/name/1/\xff%08u", "/v/used/%010x00" },
	  "rubbish",
	  4096,
	  SIZE_MAX },
	{ { "/v/extent/%012x/0", "/v/inode/%012x/attr", "/v/used/%012x" },
	  "250000",
	  INODES,
	  INODES / 2 },
};

START_TEST(tour_reads_each_key_once_and_has_etcd_walk_few_more)
{
	const struct layout *layout = &layouts[_i];
	const char *const *formats = layout->formats;
	const struct etcd_kv next_inode = { .value = layout->next_inode,
					    .value_size = strlen(layout->next_inode) };
	const size_t count = ARRAY_SIZE(layout->formats) * INODES;
	struct etcd_kv *kvs = must_calloc(count + 1, sizeof(*kvs));
	struct arena *arena = arena_new();
	size_t seen = 0, walked = 0, reads = 0;
	struct tour tour;

	for (size_t i = 0; i < count; i++)
		kvs[i].key = arena_printf(arena, formats[i / INODES], (unsigned)(i % INODES));
	kvs[count].key = "/v0";
	tour_init(&tour, "/v/", "/v/", &(struct fs_super){ .blocks = layout->blocks },
		  &(struct etcd_result){ .kvs = &next_inode, .count = 1 });
	for (; tour.span.key; reads++) {
		size_t left = first_from(kvs, count + 1, tour.span.end) - seen;
		const struct etcd_result page = { .more = left > TOUR_PAGE_KEYS,
						  .count = MIN(left, TOUR_PAGE_KEYS),
						  .kvs = kvs + seen };

		ck_assert_uint_eq(first_from(kvs, count + 1, tour.span.key), seen);
		ck_assert_uint_le(left, layout->longest_walk);
		seen += page.count;
		walked += left;
		tour_move_on(&tour, &page);
	}
	ck_assert_uint_eq(seen, count);
	ck_assert_uint_lt(walked, 12 * count);
	ck_assert_uint_lt(reads, 3 * count / TOUR_PAGE_KEYS);
	tour_fini(&tour);
	arena_free(arena);
	free(kvs);
}
END_TEST

void add_tour_cases(Suite *suite)
{
	TCase *tests = tcase_create("tour");

	tcase_add_loop_test(tests, tour_reads_each_key_once_and_has_etcd_walk_few_more, 0,
			    ARRAY_SIZE(layouts));
	suite_add_tcase(suite, tests);
}
