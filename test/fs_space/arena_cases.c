// SPDX-License-Identifier: Apache-2.0
/* How nodes share out a disk. fallocate stands in for writes, since it moves no data. */
#include <stdlib.h>
#include <sys/param.h>

#include "fs/format/room.h"
#include "fs_sim/audit.h"
#include "fs_space/cases.h"

#define STEP_BLOCKS 64
#define STEP_BYTES (STEP_BLOCKS * FS_BLOCK_BYTES)
#define HINTS_MS 2500
#define HOUR_MS 3600000

static int allocate(struct rig_node *node, int fd, uint64_t step, uint64_t steps)
{
	return SYS(node, SYS_FALLOCATE, .fd = fd, .offset = step * STEP_BYTES,
		   .size = steps * STEP_BYTES);
}

static void put_blocks(struct rig_node *node, const char *path, uint64_t steps)
{
	open_file(node, 0, path, 0);
	ck_assert_int_eq(allocate(node, 0, 0, steps), 0);
	MUST(node, .kind = SYS_FSYNC);
	MUST(node, .kind = SYS_CLOSE);
}

/* Returns the blocks that it got. */
static uint64_t fill(struct rig_node *node, const char *path)
{
	uint64_t steps = 0;
	int error;

	open_file(node, 0, path, 0);
	while (!(error = allocate(node, 0, steps, 1)))
		steps++;
	ck_assert_int_eq(error, -ENOSPC);
	MUST(node, .kind = SYS_FSYNC);
	MUST(node, .kind = SYS_CLOSE);
	return steps * STEP_BLOCKS;
}

static struct space_usage usage_at(struct rig_node *node)
{
	return MUST(node, .kind = SYS_STATFS)->usage;
}

static unsigned arenas_of(const char *owner)
{
	const struct etcd_kv *kvs;
	size_t count =
		memory_etcd_peek(rig->etcd, fs_table(rig->arena, rig->prefix, FS_ARENAS), &kvs);
	unsigned found = 0;

	for (size_t i = 0; i < count; i++)
		found += strstr(kvs[i].value, owner) != NULL;
	return found;
}

START_TEST(idle_nodes_commit_nothing_and_neither_does_their_scrubber)
{
	struct scrubbing scrubbing;
	int64_t revision;

	script_start(0, 0, 0);
	put_blocks(a, "kept", 40);
	put_blocks(b, "deleted", 40);
	MUST(c, SYS_UNLINK, .path = "deleted");
	rig_run(rig, 70000);
	revision = memory_etcd_revision(rig->etcd);
	scrub_start(&scrubbing, d);
	ck_assert_uint_eq(scrub_await(&scrubbing).repairs, 0);
	rig_run(rig, 30000);
	ck_assert_int_eq(memory_etcd_revision(rig->etcd), revision);
}
END_TEST

START_TEST(next_arena_is_claimed_before_a_writer_needs_it)
{
	script_start(_i, 0, 0);
	open_file(a, 0, "file", 0);
	for (unsigned step = 0; step < 8 * FS_SEGMENT_BLOCKS / STEP_BLOCKS; step++) {
		ck_assert_int_eq(allocate(a, 0, step, 1), 0);
		rig_run(rig, 20);
		ck_assert(space_can_promise(space_of(a), STEP_BLOCKS, false));
	}
	rig_run(rig, 2 * HINTS_MS);
	ck_assert_uint_le(arenas_of("boot-a"), 2);
	MUST(a, .kind = SYS_CLOSE);
	node_unmount(a);
	ck_assert_uint_eq(arenas_of("boot-a"), 0);
}
END_TEST

START_TEST(one_node_gets_all_the_room_and_the_others_can_still_overwrite)
{
	uint64_t room;

	script_start(_i, 0, 0);
	room = usage_at(a).free_blocks;
	put_blocks(b, "b", 1);
	put_blocks(c, "c", 1);
	put_blocks(d, "d", 1);
	ck_assert_uint_eq(fill(a, "a"), room - 3 * STEP_BLOCKS);
	ck_assert_uint_eq(fill(b, "more"), 0);
	for (unsigned i = 0; i < 24; i++) {
		struct rig_node *node = &rig->nodes[i % RIG_NODES];

		open_file(node, 0, "a", 0);
		write_text(node, 0, (uint64_t)i * 9 * STEP_BYTES, "text");
		MUST(node, .kind = SYS_FSYNC);
		MUST(node, .kind = SYS_CLOSE);
	}
	MUST(c, SYS_UNLINK, .path = "a");
	ck_assert_uint_eq(fill(d, "again"), room - 3 * STEP_BLOCKS);
	expect_clean_end(rig);
}
END_TEST

struct filler {
	struct rig_node *node;
	uint64_t blocks;
	bool done;
};

static void filler_run(void *arg)
{
	struct filler *filler = arg;

	filler->blocks = fill(filler->node, arena_printf(rig->arena, "%c", filler->node->name));
	filler->done = true;
}

START_TEST(nodes_that_fill_the_disk_at_once_leave_no_room)
{
	struct filler fillers[RIG_NODES];
	uint64_t room, got = 0;

	script_start(_i, 0, 0);
	room = usage_at(a).free_blocks;
	for (unsigned i = 0; i < RIG_NODES; i++) {
		fillers[i] = (struct filler){ .node = &rig->nodes[i] };
		rig_spawn(rig, filler_run, &fillers[i]);
	}
	for (unsigned i = 0; i < RIG_NODES; i++) {
		while (!fillers[i].done)
			rig_advance(rig, NEVER_MS);
		got += fillers[i].blocks;
	}
	ck_assert_uint_eq(got, room);
}
END_TEST

START_TEST(statfs_follows_the_work_of_all_nodes)
{
	struct space_usage before, after;

	script_start(0, 0, 0);
	before = usage_at(d);
	ck_assert_uint_eq(before.free_blocks, before.blocks);
	put_blocks(a, "kept", 50);
	put_blocks(b, "deleted", 70);
	put_blocks(b, "small", 1);
	MUST(c, SYS_UNLINK, .path = "deleted");
	rig_run(rig, HINTS_MS);
	for (unsigned i = 0; i < RIG_NODES; i++) {
		after = usage_at(&rig->nodes[i]);
		ck_assert_uint_eq(after.free_blocks, before.blocks - 51 * STEP_BLOCKS);
		ck_assert_uint_eq(after.inodes, 3);
	}
}
END_TEST

START_TEST(room_is_found_even_if_the_news_of_it_was_lost)
{
	uint64_t room;

	script_start(0, 0, 0);
	room = fill(a, "first");
	node_unmount(a);
	MUST(b, SYS_UNLINK, .path = "first");
	node_unmount(b);
	for (uint64_t i = 0; i < fs_arena_count(&rig->super); i++)
		poke(fs_arena_key(rig->arena, "", FS_DRAINS, i), NULL);
	ck_assert_uint_eq(fill(c, "second"), room);
}
END_TEST

START_TEST(dead_nodes_arenas_stay_aside_until_the_disk_shuts_it_out)
{
	uint64_t room, got;
	unsigned held;

	script_start(0, 0, 0);
	rig->fence_ms = HOUR_MS;
	room = usage_at(a).free_blocks - STEP_BLOCKS;
	put_blocks(b, "b", 1);
	node_kill(b);
	held = arenas_of("boot-b");
	rig_run(rig, 20000);
	got = fill(a, "first");
	ck_assert_uint_lt(got, room);
	ck_assert_uint_eq(arenas_of("boot-b"), held);
	rig->fence_ms = 0;
	rig_run(rig, HINTS_MS);
	ck_assert_uint_eq(arenas_of("boot-b"), 0);
	ck_assert_uint_eq(got + fill(c, "second"), room);
}
END_TEST

START_TEST(census_that_lags_does_not_make_a_new_boot_a_dead_one)
{
	struct fs_arena record = { .owned = true, .generation = 2 };

	script_start(0, 0, 0);
	rig_run(rig, 100);
	node_hold_up(a, LANE_NEWS, 1000);
	record.owner = b->options.self;
	strcpy(record.owner.boot, "boot-later");
	ck_assert_str_ne(record.owner.machine, "");
	poke(fs_arena_key(rig->arena, "", FS_ARENAS, 0), fs_arena_value(rig->arena, &record));
	put_file(a, "file", "text");
	ck_assert_uint_eq(arenas_of("boot-later"), 1);
}
END_TEST

#define CRUMBS_START 300
#define CRUMBS 9000
#define MERGED_BLOCKS 1000

static void (*honest_txn)(struct etcd_transport *, const struct etcd_txn *, etcd_reply_fn *,
			  void *);
static unsigned scan_pages;

static void put_uses(uint32_t blocks_each)
{
	for (uint32_t i = 0; i < CRUMBS; i++) {
		const struct fs_extent extent = { 2, i, .run = { CRUMBS_START + i, blocks_each } };

		poke(fs_use_key(rig->arena, "", extent.run.block),
		     i % blocks_each ? NULL : fs_use_value(rig->arena, &extent));
	}
}

static void merge_before_second_page(struct etcd_transport *transport, const struct etcd_txn *txn,
				     etcd_reply_fn *done, void *arg)
{
	const struct etcd_op *op = txn->then.first;

	if (op && op->kind == ETCD_GET && strstr(op->span.key, FS_USES) && ++scan_pages == 2)
		put_uses(MERGED_BLOCKS);
	honest_txn(transport, txn, done, arg);
}

START_TEST(scan_frees_no_block_that_a_merge_moves_between_its_pages)
{
	script_start(0, 128 * 20 * FS_SEGMENT_BLOCKS, 0);
	audit_free(rig->audit);
	rig->audit = NULL;
	put_uses(1);
	honest_txn = a->transport->txn;
	a->transport->txn = merge_before_second_page;
	put_blocks(a, "file", 1);
	ck_assert_uint_ge(scan_pages, 2);
	rig_run(rig, HINTS_MS);
	ck_assert_uint_ge(strtoul(peek("arena/000000000000") + strlen("used="), NULL, 10), CRUMBS);
}
END_TEST

void add_arena_cases(Suite *suite)
{
	TCase *tests = script_case(suite, "arenas");

	tcase_add_test(tests, idle_nodes_commit_nothing_and_neither_does_their_scrubber);
	tcase_add_loop_test(tests, next_arena_is_claimed_before_a_writer_needs_it, 0, 2);
	tcase_add_loop_test(tests, one_node_gets_all_the_room_and_the_others_can_still_overwrite, 0,
			    2);
	tcase_add_loop_test(tests, nodes_that_fill_the_disk_at_once_leave_no_room, 0, 4);
	tcase_add_test(tests, scan_frees_no_block_that_a_merge_moves_between_its_pages);
	tcase_add_test(tests, statfs_follows_the_work_of_all_nodes);
	tcase_add_test(tests, room_is_found_even_if_the_news_of_it_was_lost);
	tcase_add_test(tests, dead_nodes_arenas_stay_aside_until_the_disk_shuts_it_out);
	tcase_add_test(tests, census_that_lags_does_not_make_a_new_boot_a_dead_one);
}
