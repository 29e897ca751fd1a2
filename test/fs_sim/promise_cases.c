// SPDX-License-Identifier: Apache-2.0
/* What etlmfs promises of failover, of commits and of fairness. */
#include <stdio.h>

#include "fs_sim/script.h"

/* etcd looks for leases that have ended only this often; the one in memory ends them on time. */
#define LEASE_CHECK_MS 500

START_TEST(survivor_writes_a_dead_nodes_file_within_3_s)
{
	uint64_t death_ms;

	script_start(_i, 0, 0);
	open_file(a, 0, "file", 0);
	write_text(a, 0, 0, "synced");
	MUST(a, .kind = SYS_FSYNC);
	rig_run(rig, 100 * _i);
	write_text(a, 0, 0, "LOST");
	node_kill(a);
	death_ms = rig->now_ms;

	open_file(b, 0, "file", 0);
	write_text(b, 0, 6, ", and more");
	MUST(b, .kind = SYS_FSYNC);
	ck_assert_uint_le(rig->now_ms - death_ms + LEASE_CHECK_MS, 3000);
	ck_assert_str_eq(get_file(c, "file"), "synced, and more");
}
END_TEST

START_TEST(node_paused_past_its_session_publishes_nothing)
{
	script_start(_i, 0, 0);
	open_file(a, 0, "file", 0);
	write_text(a, 0, 0, "stale");
	node_hold_up(a, LANE_THREAD, 4000);
	put_file(b, "file", "new");
	ck_assert_int_eq(SYS(a, .kind = SYS_FSYNC), -EIO);
	ck_assert_str_eq(read_text(a, 0), "new");
	ck_assert_str_eq(get_file(c, "file"), "new");
	ck_assert_ptr_nonnull(strstr(rig->last_error, "path=/file"));
	MUST(a, .kind = SYS_FSYNC);
}
END_TEST

START_TEST(writes_outlive_a_session_if_the_file_is_unchanged)
{
	script_start(_i, 0, 0);
	open_file(a, 0, "file", 0);
	write_text(a, 0, 0, "late");
	node_hold_up(a, LANE_THREAD, 4000);
	ck_assert_str_eq(get_file(b, "file"), "");
	MUST(a, .kind = SYS_FSYNC);
	ck_assert_uint_eq(status_of(a).session_losses, 1);
	ck_assert_str_eq(get_file(b, "file"), "late");
}
END_TEST

START_TEST(open_file_survives_a_peers_unlink_until_its_node_is_fenced)
{
	script_start(0, 0, 0);
	put_file(a, "file", "kept");
	open_file(b, 0, "file", O_DIRECT);
	MUST(a, SYS_UNLINK, .path = "file");
	node_hold_up(b, LANE_THREAD, 5000);
	rig_run(rig, 30000);
	ck_assert_str_eq(read_text(b, 0), "kept");
	node_kill(b);
	rig_run(rig, 35000);
	ck_assert_uint_eq(rig_count_keys(rig, FS_EXTENTS), 0);
}
END_TEST

START_TEST(untar_costs_at_most_1_1_commits_per_file)
{
	enum { FOLDERS = 20, FILES = 15 };
	static const char bytes[10000] = "contents";
	const int attributes = FS_SET_MODE | FS_SET_UID | FS_SET_GID;
	char folder[16], path[32];
	int64_t before;

	script_start(0, 0, 0);
	before = memory_etcd_revision(rig->etcd);
	for (int i = 0; i < FOLDERS; i++) {
		snprintf(folder, sizeof(folder), "folder%d", i);
		MUST(a, SYS_MAKE, .path = folder, .mode = S_IFDIR | 0700);
		for (int file = 0; file < FILES; file++) {
			snprintf(path, sizeof(path), "%s/%d", folder, file);
			open_file(a, 0, path, O_EXCL);
			MUST(a, SYS_WRITE, .bytes = bytes, .size = sizeof(bytes));
			MUST(a, SYS_SETATTR, .flags = FS_SET_ATIME | FS_SET_MTIME);
			MUST(a, SYS_SETATTR, .flags = attributes, .values.st_mode = 0640);
			MUST(a, .kind = SYS_CLOSE);
		}
		MUST(a, SYS_SETATTR, .path = folder, .flags = attributes | FS_SET_MTIME,
		     .values.st_mode = 0755);
	}
	rig_run(rig, 5000);
	ck_assert_uint_eq(rig_count_keys(rig, FS_EXTENTS), FOLDERS * FILES);
	ck_assert_int_le(memory_etcd_revision(rig->etcd) - before, FOLDERS * (FILES + 1) * 11 / 10);
	ck_assert_str_eq(get_file(b, "folder7/7"), "contents");
}
END_TEST

START_TEST(cached_lock_costs_no_commit)
{
	struct fs_status before;

	script_start(0, 0, 0);
	put_file(b, "file", "text");
	put_file(a, "file", "text");
	before = status_of(a);
	ck_assert_uint_ne(before.lock_requests, 0);
	for (int i = 0; i < 20; i++) {
		open_file(a, 0, "file", O_DIRECT);
		write_text(a, 0, 0, "more");
		ck_assert_str_eq(read_text(a, 0), "more");
		MUST(a, .kind = SYS_FSYNC);
		MUST(a, .kind = SYS_CLOSE);
		rig_run(rig, 500);
	}
	ck_assert_uint_eq(status_of(a).lock_requests, before.lock_requests);
}
END_TEST

START_TEST(readers_and_idle_nodes_commit_nothing)
{
	int64_t before;

	script_start(0, 0, 0);
	put_file(a, "file", "text");
	for (int round = 0; round < 4; round++) {
		before = memory_etcd_revision(rig->etcd);
		ck_assert_str_eq(get_file(a, "file"), "text");
		ck_assert_str_eq(get_file(b, "file"), "text");
		rig_run(rig, 30000);
		ck_assert(round < 2 || memory_etcd_revision(rig->etcd) == before);
	}
}
END_TEST

START_TEST(waiters_are_served_in_order)
{
	struct rig_node *order[3];
	struct call appends[3];

	script_start(_i, 0, 0);
	for (int i = 0; i < 3; i++) {
		order[i] = b + (i + _i) % 3;
		open_file(order[i], 0, "log", O_APPEND);
	}
	put_file(a, "log", "");
	node_hold_up(a, LANE_NEWS, 700);
	for (int i = 0; i < 3; i++) {
		appends[i] = (struct call){ SYS_WRITE, .bytes = &"123"[i], .size = 1 };
		rig_start(order[i], &appends[i]);
		rig_run(rig, 50);
		ck_assert(!appends[0].done);
	}
	for (int i = 0; i < 3; i++)
		ck_assert_int_eq(rig_await(order[i], &appends[i]), 0);
	ck_assert_str_eq(get_file(a, "log"), "123");
}
END_TEST

static void read_until_changed(void *node)
{
	while (!strcmp(read_text(node, 0), "old"))
		;
}

START_TEST(readers_cannot_starve_a_writer)
{
	uint64_t start_ms;

	script_start(_i, 0, 0);
	put_file(d, "file", "old");
	open_file(d, 0, "file", 0);
	for (struct rig_node *node = a; node < d; node++) {
		open_file(node, 0, "file", O_DIRECT);
		for (int i = 0; i < 3; i++)
			rig_spawn(rig, read_until_changed, node);
	}
	rig_run(rig, 20);
	start_ms = rig->now_ms;
	write_text(d, 0, 0, "new");
	/* Less than the first pause of a waiter that has missed its turn. */
	ck_assert_uint_lt(rig->now_ms - start_ms, 50);
	rig_run(rig, 500);
	ck_assert_uint_eq(fibers_alive(rig->processes), 0);
}
END_TEST

START_TEST(walk_of_a_tree_takes_few_locks_and_still_sees_a_peers_write)
{
	const char *path = NULL;
	struct fs_status before;

	script_start(0, 0, 0);
	for (int folder = 0; folder < 20; folder++) {
		MUST(b, SYS_MAKE, .path = arena_printf(rig->arena, "%d", folder), .mode = S_IFDIR);
		for (int file = 0; file < 10; file++)
			put_file(b, path = arena_printf(rig->arena, "%d/%d", folder, file), "old");
	}
	rig_run(rig, 2000);
	MUST(a, SYS_STAT, .path = "");
	before = status_of(a);
	call_fini(MUST(a, SYS_LIST, .path = ""));
	for (int folder = 0; folder < 20; folder++) {
		call_fini(MUST(a, SYS_LIST, .path = arena_printf(rig->arena, "%d", folder)));
		for (int file = 0; file < 10; file++)
			MUST(a, SYS_STAT, .path = arena_printf(rig->arena, "%d/%d", folder, file));
	}
	ck_assert_uint_le(status_of(a).commits - before.commits, 2);

	open_file(b, 0, path, 0);
	write_text(b, 0, 0, "longer");
	ck_assert_int_eq(MUST(a, SYS_STAT, .path = path)->stat.st_size, strlen("longer"));
	call_fini(MUST(a, SYS_LIST, .path = "0"));
	rig_run(rig, 15000);
	ck_assert_uint_lt(status_of(a).locks, 5);
}
END_TEST

START_TEST(lookups_at_the_same_time_share_reads_and_each_gets_its_own_file)
{
	enum { FILES = 150 };
	struct call stats[FILES];
	uint64_t inodes[FILES], reads;

	script_start(_i, 0, 0);
	for (int i = 0; i < FILES; i++) {
		stats[i] = (struct call){ SYS_STAT, .path = arena_printf(rig->arena, "%d", i) };
		if (i % 3)
			put_file(b, stats[i].path, "text");
		inodes[i] = i % 3 ? inode_of(b, stats[i].path) : 0;
	}
	rig_run(rig, 2000);
	MUST(a, SYS_STAT, .path = "");
	reads = status_of(a).reads;
	for (int i = 0; i < FILES; i++)
		rig_start(a, &stats[i]);
	for (int i = 0; i < FILES; i++) {
		ck_assert_int_eq(rig_await(a, &stats[i]), inodes[i] ? 0 : -ENOENT);
		ck_assert_uint_eq(stats[i].stat.st_ino, inodes[i]);
	}
	ck_assert_uint_lt(status_of(a).reads - reads, FILES / 3);
}
END_TEST

START_TEST(small_files_that_are_reaped_together_share_reads)
{
	enum { FILES = 150 };
	struct call unlinks[FILES];
	uint64_t reads;

	script_start(_i, 0, 0);
	for (int i = 0; i < FILES; i++) {
		unlinks[i] = (struct call){ SYS_UNLINK, .path = arena_printf(rig->arena, "%d", i) };
		put_file(b, unlinks[i].path, "text");
	}
	rig_run(rig, 2000);
	for (int i = 0; i < FILES; i++)
		rig_start(a, &unlinks[i]);
	for (int i = 0; i < FILES; i++)
		ck_assert_int_eq(rig_await(a, &unlinks[i]), 0);
	reads = status_of(a).reads;
	rig_run(rig, 5000);
	ck_assert_uint_lt(status_of(a).reads - reads, FILES / 2);
	ck_assert_uint_eq(rig_count_keys(rig, FS_EXTENTS), 0);
}
END_TEST

START_TEST(lookup_does_not_wait_long_for_the_reads_before_it)
{
	enum { LOOKUPS = 4 };
	struct call stats[LOOKUPS];
	uint64_t reads;

	script_start(0, 0, 0);
	MUST(a, SYS_STAT, .path = "");
	reads = status_of(a).reads;
	node_hold_up(a, LANE_REPLIES, 1000);
	for (int i = 0; i < LOOKUPS; i++) {
		stats[i] = (struct call){ SYS_STAT, .path = arena_printf(rig->arena, "%d", i) };
		rig_start(a, &stats[i]);
		rig_run(rig, 150);
	}
	ck_assert_uint_eq(status_of(a).reads - reads, LOOKUPS);
	for (int i = 0; i < LOOKUPS; i++)
		ck_assert_int_eq(rig_await(a, &stats[i]), -ENOENT);
}
END_TEST

void add_promise_cases(Suite *suite)
{
	TCase *tests = script_case(suite, "promises");

	tcase_add_test(tests, walk_of_a_tree_takes_few_locks_and_still_sees_a_peers_write);
	tcase_add_loop_test(tests, survivor_writes_a_dead_nodes_file_within_3_s, 0, 4);
	tcase_add_test(tests, node_paused_past_its_session_publishes_nothing);
	tcase_add_test(tests, writes_outlive_a_session_if_the_file_is_unchanged);
	tcase_add_test(tests, open_file_survives_a_peers_unlink_until_its_node_is_fenced);
	tcase_add_test(tests, untar_costs_at_most_1_1_commits_per_file);
	tcase_add_test(tests, cached_lock_costs_no_commit);
	tcase_add_loop_test(tests, lookups_at_the_same_time_share_reads_and_each_gets_its_own_file,
			    0, 2);
	tcase_add_loop_test(tests, small_files_that_are_reaped_together_share_reads, 0, 2);
	tcase_add_test(tests, lookup_does_not_wait_long_for_the_reads_before_it);
	tcase_add_test(tests, readers_and_idle_nodes_commit_nothing);
	tcase_add_loop_test(tests, waiters_are_served_in_order, 0, 3);
	tcase_add_loop_test(tests, readers_cannot_starve_a_writer, 0, 3);
}
