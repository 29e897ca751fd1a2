// SPDX-License-Identifier: Apache-2.0
/* Meetings of two events that the random runs reach only rarely. */
#include <stdio.h>

#include "fs/engine/internal.h"
#include "fs_sim/script.h"

START_TEST(roots_attributes_are_dropped_with_its_lock)
{
	script_start(0, 0, 0);
	for (int i = 0; i < 2; i++)
		MUST(a, SYS_STAT, .path = "");
	MUST(b, SYS_SETATTR, .path = "", .flags = FS_SET_MODE, .values.st_mode = 0700);
	ck_assert_uint_eq(MUST(a, SYS_STAT, .path = "")->stat.st_mode, S_IFDIR | 0700);
}
END_TEST

START_TEST(names_are_dropped_when_news_of_them_was_missed)
{
	script_start(0, 0, 0);
	MUST(b, SYS_MAKE, .path = "folder", .mode = S_IFDIR);
	put_file(b, "other", "");
	put_file(b, "file", "");
	inode_of(a, "file");
	cache_name(a, "file");
	MUST(b, SYS_LINK, .path = "file", .other = "folder/link");
	inode_of(a, "folder/link");

	node_cut_off(a, true);
	MUST(b, SYS_RENAME, .path = "folder", .other = "moved");
	MUST(b, SYS_UNLINK, .path = "file");
	MUST(b, SYS_UNLINK, .path = "other");
	node_cut_off(a, false);
	rig_run(rig, 1000);
	ck_assert_int_eq(SYS(a, SYS_STAT, .path = "folder"), -ENOENT);
	ck_assert_int_eq(SYS(a, SYS_STAT, .path = "file"), -ENOENT);
}
END_TEST

START_TEST(room_that_a_peer_has_just_freed_can_be_used)
{
	struct call fill = { SYS_FALLOCATE, .size = FS_SEGMENT_BYTES / 8 };

	script_start(0, 0, 0);
	open_file(a, 0, "filler", 0);
	while (!rig_call(a, &fill))
		fill.offset += fill.size;
	MUST(a, .kind = SYS_CLOSE);
	open_file(b, 0, "file", 0);
	rig_run(rig, 2000);
	MUST(a, SYS_UNLINK, .path = "filler");
	MUST(b, SYS_FALLOCATE, .size = FS_SEGMENT_BYTES);
}
END_TEST

/* The kernel has the file's name too, and so asks twice. With an odd @_i it has another. */
START_TEST(open_never_goes_through_a_folder_that_has_moved)
{
	script_start(0, 0, 0);
	MUST(b, SYS_MAKE, .path = "live", .mode = S_IFDIR);
	MUST(b, SYS_MAKE, .path = "next", .mode = S_IFDIR);
	put_file(b, "live/file", "old");
	put_file(b, "next/file", "new");
	ck_assert_str_eq(get_file(a, "live/file"), "old");
	if (_i)
		MUST(a, SYS_LINK, .path = "live/file", .other = "link");
	node_hold_up(a, LANE_NEWS, 100);
	MUST(b, SYS_RENAME, .path = "next", .other = "live", .flags = RENAME_EXCHANGE);
	ck_assert_str_eq(get_file(a, "live/file"), "new");
}
END_TEST

START_TEST(open_meets_a_moved_folder_though_the_node_has_no_guess_left)
{
	script_start(0, 0, 0);
	MUST(b, SYS_MAKE, .path = "live", .mode = S_IFDIR);
	put_file(b, "live/file", "old");
	ck_assert_str_eq(get_file(a, "live/file"), "old");
	memset(a->vfs.fs->guesses, 0, sizeof(a->vfs.fs->guesses));
	node_hold_up(a, LANE_NEWS, 100);
	MUST(b, SYS_RENAME, .path = "live", .other = "gone");
	ck_assert_str_eq(get_file(a, "live/file"), "ENOENT");
}
END_TEST

/* The node does not learn that a stat() has ended. With an odd @_i that went through the folder. */
START_TEST(call_after_a_second_walk_is_not_taken_for_that_walk)
{
	script_start(0, 0, 0);
	MUST(b, SYS_MAKE, .path = "first", .mode = S_IFDIR);
	MUST(b, SYS_MAKE, .path = "other", .mode = S_IFDIR);
	MUST(b, SYS_MAKE, .path = "live", .mode = S_IFDIR);
	put_file(b, "live/file", "old");
	put_file(b, "other/file", "");
	inode_of(a, "live");
	inode_of(a, "first");
	node_hold_up(a, LANE_NEWS, 10);
	MUST(b, SYS_RENAME, .path = "first", .other = "other", .flags = RENAME_EXCHANGE);
	inode_of(a, "first/file");
	rig_settle(rig);
	inode_of(a, "first/file");
	ck_assert_uint_eq(a->vfs.fs->retry_count, 1);

	node_hold_up(a, LANE_NEWS, 10);
	MUST(b, SYS_RENAME, .path = _i ? "first" : "live", .other = "gone");
	ck_assert_str_eq(get_file(a, _i ? "first/file" : "live/file"), "ENOENT");
}
END_TEST

START_TEST(stat_by_a_cached_name_gets_nothing_that_a_lookup_of_another_has_read)
{
	script_start(0, 0, 0);
	put_file(b, "file", "");
	rig_run(rig, 2000);
	cache_name(a, "file");
	MUST(b, SYS_LINK, .path = "file", .other = "link");
	MUST(b, SYS_SETATTR, .path = "file", .flags = FS_SET_MODE, .values.st_mode = 0600);
	inode_of(c, "file");
	ck_assert_int_eq(SYS(a, SYS_RMDIR, .path = "link"), -ENOTDIR);
	MUST(b, SYS_SETATTR, .path = "file", .flags = FS_SET_MODE, .values.st_mode = 0400);
	ck_assert_uint_eq(MUST(a, SYS_STAT, .path = "file")->stat.st_mode, S_IFREG | 0400);
}
END_TEST

START_TEST(open_after_a_second_walk_takes_no_name_that_is_being_dropped)
{
	script_start(0, 0, 0);
	MUST(b, SYS_MAKE, .path = "first", .mode = S_IFDIR);
	put_file(b, "file", "old");
	rig_run(rig, 2000);
	cache_name(a, "file");
	inode_of(a, "first");
	node_hold_up(a, LANE_DROPS, 100);
	MUST(b, SYS_RENAME, .path = "file", .other = "moved");
	MUST(b, SYS_RENAME, .path = "first", .other = "second");
	ck_assert_int_eq(SYS(a, SYS_STAT, .path = "first/none"), -ENOENT);
	ck_assert_str_eq(get_file(a, "file"), "ENOENT");
}
END_TEST

START_TEST(failed_flush_costs_no_later_write)
{
	script_start(0, 0, 0);
	open_file(a, 0, "file", 0);
	write_text(a, 0, 0, "lost");
	rig->fails_next_flush = true;
	ck_assert_int_eq(SYS(a, .kind = SYS_FSYNC), -EIO);
	put_file(a, "file", "kept");
	ck_assert_str_eq(get_file(b, "file"), "kept");
}
END_TEST

/* Nobody may read what close() says, as when a child ends. */
START_TEST(close_does_not_keep_a_loss_from_fsync)
{
	script_start(0, 0, 0);
	open_file(a, 0, "file", 0);
	write_text(a, 0, 0, "lost");
	rig->fails_next_flush = true;
	rig_run(rig, 1000);
	ck_assert_int_eq(SYS(a, .kind = SYS_CLOSE), -EIO);
	open_file(a, 0, "file", 0);
	ck_assert_int_eq(SYS(a, .kind = SYS_FSYNC), -EIO);
	MUST(a, .kind = SYS_FSYNC);
	MUST(a, .kind = SYS_CLOSE);
}
END_TEST

/* With an odd @_i the loss comes first, and the file is forgotten before the rename. */
START_TEST(file_that_has_lost_its_writes_replaces_no_other)
{
	script_start(0, 0, 0);
	put_file(a, "file", "old");
	open_file(a, 0, "draft", 0);
	write_text(a, 0, 0, "new");
	MUST(a, .kind = SYS_CLOSE);
	rig->fails_next_flush = true;
	if (_i) {
		rig_run(rig, 3000);
		vfs_shrink(&a->vfs, 1);
	}
	ck_assert_int_eq(SYS(a, SYS_RENAME, .path = "draft", .other = "file"), -EIO);
	ck_assert_str_eq(get_file(b, "file"), "old");
}
END_TEST

START_TEST(dead_nodes_orphan_goes_though_peers_have_read_it)
{
	script_start(0, 0, 0);
	put_file(a, "file", "text");
	ck_assert_str_eq(get_file(b, "file"), get_file(c, "file"));
	MUST(d, SYS_UNLINK, .path = "file");
	node_kill(d);
	rig_run(rig, 25000);
	ck_assert_uint_eq(rig_count_keys(rig, FS_EXTENTS), 0);
}
END_TEST

static void miss_news(void)
{
	node_cut_off(a, true);
	put_file(b, "other", "");
	MUST(b, SYS_UNLINK, .path = "other");
	rig_run(rig, 200);
	node_cut_off(a, false);
}

START_TEST(news_that_is_missed_twice_fails_no_call)
{
	struct call call = { SYS_MAKE, .path = "folder/inner", .mode = S_IFDIR };

	script_start(0, 0, 0);
	MUST(a, SYS_MAKE, .path = "folder", .mode = S_IFDIR);
	node_hold_up(a, LANE_DROPS, 3000);
	miss_news();
	rig_start(a, &call);
	while (!a->vfs.fs->retry_count)
		rig_advance(rig, NEVER_MS);
	miss_news();
	ck_assert_int_eq(rig_await(a, &call), 0);
}
END_TEST

static bool has_looked_up(const struct rig_node *node, uint64_t number)
{
	const struct inode *inode = inode_find(node->vfs.fs, number);

	return inode && inode->lookups;
}

/* Each time that its lookup has found the file, the node is slow, and the file is replaced. */
START_TEST(open_that_loses_every_race_finds_a_file)
{
	struct call call = { SYS_OPEN, .path = "file" };

	script_start(0, 0, 0);
	put_file(b, "file", "text");
	MUST(a, SYS_STAT, .path = "");
	for (int walk = 0; walk < 2; walk++) {
		const uint64_t number = inode_of(b, "file");

		if (!walk)
			rig_start(a, &call);
		while (!call.done && !has_looked_up(a, number))
			rig_advance(rig, NEVER_MS);
		node_hold_up(a, LANE_CALLS, 1200);
		put_file(b, "draft", "text");
		MUST(b, SYS_RENAME, .path = "draft", .other = "file");
		rig_run(rig, 900);
	}
	ck_assert_int_eq(rig_await(a, &call), 0);
}
END_TEST

/* A mount that nobody vouches for stops itself. */
START_TEST(voucher_follows_soon_after_an_outage)
{
	uint64_t back_ms;

	script_start(0, 0, 0);
	node_cut_off(a, true);
	rig_run(rig, 3000 + 250ULL * _i);
	node_cut_off(a, false);
	while (a->session.vouching)
		rig_advance(rig, NEVER_MS);
	back_ms = rig->now_ms;
	rig_run(rig, 200);
	ck_assert_uint_ge(a->session.vouched_ms + 200, back_ms);
}
END_TEST

void add_race_cases(Suite *suite)
{
	TCase *tests = script_case(suite, "races");

	tcase_add_loop_test(tests, open_never_goes_through_a_folder_that_has_moved, 0, 2);
	tcase_add_test(tests, open_that_loses_every_race_finds_a_file);
	tcase_add_test(tests, close_does_not_keep_a_loss_from_fsync);
	tcase_add_test(tests, open_meets_a_moved_folder_though_the_node_has_no_guess_left);
	tcase_add_loop_test(tests, call_after_a_second_walk_is_not_taken_for_that_walk, 0, 2);
	tcase_add_test(tests, stat_by_a_cached_name_gets_nothing_that_a_lookup_of_another_has_read);
	tcase_add_loop_test(tests, voucher_follows_soon_after_an_outage, 0, 4);
	tcase_add_test(tests, open_after_a_second_walk_takes_no_name_that_is_being_dropped);
	tcase_add_test(tests, failed_flush_costs_no_later_write);
	tcase_add_test(tests, news_that_is_missed_twice_fails_no_call);
	tcase_add_loop_test(tests, file_that_has_lost_its_writes_replaces_no_other, 0, 2);
	tcase_add_test(tests, dead_nodes_orphan_goes_though_peers_have_read_it);
	tcase_add_test(tests, roots_attributes_are_dropped_with_its_lock);
	tcase_add_test(tests, names_are_dropped_when_news_of_them_was_missed);
	tcase_add_test(tests, room_that_a_peer_has_just_freed_can_be_used);
}
