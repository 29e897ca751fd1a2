// SPDX-License-Identifier: Apache-2.0
/* One arena's map, with scans that race with all else. */
#include "fs/space/block_map.h"
#include "fs_space/cases.h"

#define FIRST 256
#define SIZE 200
#define RUN(offset, count) ((struct fs_run){ FIRST + (offset), count })

static struct block_map map;

static void scan_empty(int64_t revision)
{
	block_map_begin_scan(&map);
	block_map_end_scan(&map, revision);
}

static void setup(void)
{
	block_map_init(&map, RUN(0, SIZE), 1);
	ck_assert_uint_eq(block_map_find(&map, 1).count, 0);
	scan_empty(1);
}

static void teardown(void)
{
	block_map_fini(&map);
}

static void fill(struct fs_run run)
{
	block_map_take(&map, run);
	block_map_publish(&map, run);
}

static void expect_found(uint32_t most, struct fs_run expected)
{
	struct fs_run run = block_map_find(&map, most);

	ck_assert_uint_eq(run.block, expected.block);
	ck_assert_uint_eq(run.count, expected.count);
}

START_TEST(runs_follow_the_last_then_fit_whole_then_are_the_longest)
{
	fill(RUN(0, 70));
	ck_assert(block_map_free(&map, RUN(1, 3), 2));
	ck_assert(block_map_free(&map, RUN(60, 8), 2));
	expect_found(3, RUN(70, 3));
	fill(RUN(70, SIZE - 72));
	expect_found(2, RUN(SIZE - 2, 2));
	expect_found(5, RUN(60, 5));
	expect_found(100, RUN(60, 8));
}
END_TEST

START_TEST(scan_frees_only_what_was_published_before_it_began)
{
	fill(RUN(0, 30));
	block_map_take(&map, RUN(30, 10));
	block_map_begin_scan(&map);
	block_map_see(&map, RUN(0, 10));
	block_map_publish(&map, RUN(30, 10));
	ck_assert(block_map_free(&map, RUN(10, 10), 5));
	fill(RUN(10, 10));
	fill(RUN(40, SIZE - 40));
	block_map_end_scan(&map, 9);
	ck_assert_uint_eq(map.free, 10);
	expect_found(SIZE, RUN(20, 10));
}
END_TEST

START_TEST(late_news_frees_no_block_that_is_in_use_again)
{
	fill(RUN(0, SIZE));
	scan_empty(7);
	fill(RUN(0, 100));
	block_map_take(&map, RUN(100, 100));
	ck_assert(!block_map_free(&map, RUN(0, 100), 7));
	ck_assert(!block_map_free(&map, RUN(100, 100), 8));
	ck_assert_uint_eq(map.free, 0);
}
END_TEST

void add_block_map_cases(Suite *suite)
{
	TCase *tests = tcase_create("block map");

	tcase_add_checked_fixture(tests, setup, teardown);
	tcase_add_test(tests, runs_follow_the_last_then_fit_whole_then_are_the_longest);
	tcase_add_test(tests, scan_frees_only_what_was_published_before_it_began);
	tcase_add_test(tests, late_news_frees_no_block_that_is_in_use_again);
	suite_add_tcase(suite, tests);
}
