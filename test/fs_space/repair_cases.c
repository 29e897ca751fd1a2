// SPDX-License-Identifier: Apache-2.0
/* Each kind of damage, for the scrubber and for the audit of an unmounted volume. */
#include "fs/check/tour.h"
#include "fs_sim/audit.h"
#include "fs_space/cases.h"
#include "sim/trace.h"

#define MAX_EDITS 4
#define TIMES " a=0+0 m=0+0 c=0+0 stamp=0"
#define ATTR(middle, end) "file mode=1a4 uid=0 gid=0 rdev=0 " middle TIMES " xattrs=" end
#define ZEROS(block) "block=" #block " count=2 generation=1 sums=none"

/* The tree that each case starts with, in the order of its making. Block 256 is the file's. */
#define ROOT "000000000001/"
#define INNER "000000000003/"
#define FILE_ "000000000004/"
#define OTHER "000000000005/"
#define GHOST "000000000063/"
#define PATH "top/inner/file"

static const struct damage {
	const char *edits[MAX_EDITS][2];
	const char *finding; /* NULL for what a node's death leaves */
	enum licence needs;
	const char *path, *text; /* afterwards; by default the file is as it was */
} damages[] = {
	{ { { "used/000000002000", "count=2 inode=4 offset=64" } },
	  "no extent has them",
	  .needs = LICENCE_MOUNTED },
	{ { { "used/000000000100", NULL } }, "not marked as used", .needs = LICENCE_MOUNTED },
	{ { { "extent/" GHOST "0000000000000", ZEROS(8192) },
	    { "used/000000002000", "count=2 inode=99 offset=0" } },
	  "belong to no inode",
	  .needs = LICENCE_MOUNTED },
	{ { { "extent/" FILE_ "0000000001000", ZEROS(8192) },
	    { "used/000000002000", "count=2 inode=4 offset=4096" } },
	  "beyond its reach",
	  .needs = LICENCE_MOUNTED },
	{ { { "extent/" FILE_ "0000000001000", ZEROS(8192) },
	    { "used/000000002000", "count=2 inode=4 offset=4096" },
	    { "inode/" FILE_ "attr", ATTR("size=4 blocks=3 reach=5", "0 trimming") } },
	  NULL,
	  .needs = LICENCE_MOUNTED },
	{ { { "open/" FILE_ "gone", "1" } }, NULL, .needs = LICENCE_MOUNTED },
	{ { { "xattr/" GHOST "user.a", "b" }, { "inode/" GHOST "target", "c" } },
	  "belongs to no inode",
	  .needs = LICENCE_MOUNTED },
	{ { { "xattr/" FILE_ "user.a", "b" } }, "bytes of xattrs", .needs = LICENCE_MOUNTED },
	{ { { "inode/" FILE_ "attr", ATTR("size=4 blocks=7 reach=1", "0 whole") } },
	  "counts 7 blocks",
	  .needs = LICENCE_MOUNTED },
	{ { { "inode/" FILE_ "links", "count=3 c=0+0" } },
	  "counts 3 names",
	  .needs = LICENCE_MOUNTED },
	{ { { "name/" ROOT "second", "file inode=4" } },
	  "but has 2",
	  .needs = LICENCE_MOUNTED,
	  "second",
	  "text" },
	{ { { "orphan/" FILE_, "yes" } }, "marked as deleted", .needs = LICENCE_MOUNTED },
	{ { { "name/" ROOT "other", NULL }, { "inode/" OTHER "links", "count=0 c=0+0" } },
	  "not marked so",
	  .needs = LICENCE_MOUNTED },

	{ { { "name/" INNER "file", NULL } },
	  "no name",
	  .needs = LICENCE_UNMOUNTED,
	  "lost+found/#4",
	  "text" },
	{ { { "name/" ROOT "top", NULL }, { "name/" INNER "top", "folder inode=2" } },
	  "inside itself",
	  .needs = LICENCE_UNMOUNTED,
	  "lost+found/#2/inner/file",
	  "text" },
	{ { { "name/" ROOT "also", "folder inode=3" } },
	  "one too many",
	  .needs = LICENCE_UNMOUNTED },
	{ { { "inode/" INNER "parent", "1" } }, "its parent", .needs = LICENCE_UNMOUNTED },
	{ { { "name/" ROOT "ghost", "file inode=99" } },
	  "leads to no inode",
	  .needs = LICENCE_UNMOUNTED,
	  "ghost",
	  "ENOENT" },
	{ { { "name/" INNER "file", "fifo inode=4" } }, "wrong type", .needs = LICENCE_UNMOUNTED },
	{ { { "inode/" FILE_ "links", "count=0 c=0+0" } },
	  "counts 0 names",
	  .needs = LICENCE_UNMOUNTED },
	{ { { "inode/" FILE_ "attr", ATTR("size=0 blocks=1 reach=1", "0 whole") } },
	  "past its size",
	  .needs = LICENCE_UNMOUNTED },
	{ { { "next-inode", "3" } }, "in use already", .needs = LICENCE_UNMOUNTED },
	{ { { "used/000000000100", "count=1 inode=5 offset=9" } },
	  "not marked as used",
	  .needs = LICENCE_UNMOUNTED },

	{ { { "inode/" FILE_ "attr", "rubbish" } },
	  "attributes are unreadable",
	  .needs = LICENCE_LOSSY },
	{ { { "inode/" FILE_ "attr", NULL } }, "attributes are missing", .needs = LICENCE_LOSSY },
	{ { { "inode/" INNER "attr", NULL } }, "attributes are missing", .needs = LICENCE_LOSSY },
	{ { { "inode/" ROOT "attr", NULL } }, "attributes are missing", .needs = LICENCE_LOSSY },
	{ { { "used/000000000100", "rubbish" } }, "is unreadable", .needs = LICENCE_LOSSY },
	{ { { "name/" INNER "file", "rubbish" } },
	  "is unreadable",
	  .needs = LICENCE_LOSSY,
	  "lost+found/#4",
	  "text" },
	{ { { "extent/" FILE_ "0000000000000", "rubbish" } },
	  "is unreadable",
	  .needs = LICENCE_LOSSY,
	  PATH,
	  "" },
	{ { { "extent/" FILE_ "0000000000000", ZEROS(99999999) } },
	  "out of bounds",
	  .needs = LICENCE_LOSSY,
	  PATH,
	  "" },
	{ { { "extent/" OTHER "0000000000000", "block=256 count=1 generation=1 sums=none" } },
	  "share their blocks with /other",
	  .needs = LICENCE_LOSSY,
	  PATH,
	  "" },
};

static void start_damaged(const struct damage *damage)
{
	script_start(0, 0, 0);
	MUST(a, SYS_MAKE, .path = "top", .mode = S_IFDIR | 0755);
	MUST(a, SYS_MAKE, .path = "top/inner", .mode = S_IFDIR | 0755);
	put_file(a, PATH, "text");
	put_file(a, "other", "more");
	for (unsigned i = 0; i < RIG_NODES; i++)
		node_unmount(&rig->nodes[i]);
	ck_assert_str_eq(peek("used/000000000100"), "count=1 inode=4 offset=0");
	ck_assert_str_eq(audit_volume(LICENCE_NONE).text, "");
	audit_free(rig->audit);
	rig->audit = NULL;
	for (size_t i = 0; i < MAX_EDITS && damage->edits[i][0]; i++)
		poke(damage->edits[i][0], damage->edits[i][1]);
}

static void mount(struct rig_node *node)
{
	node_start(node);
	while (!node_is_mounted(node))
		rig_advance(rig, NEVER_MS);
}

static unsigned repair(enum licence licence)
{
	unsigned passes = 0;

	while (audit_volume(licence).repairs)
		ck_assert_uint_lt(++passes, 6);
	return passes;
}

static void expect_file(const struct damage *damage)
{
	ck_assert_str_eq(get_file(a, damage->path ? damage->path : PATH),
			 damage->path ? damage->text : "text");
}

START_TEST(audit_finds_it_and_repairs_it_only_with_a_licence)
{
	const struct damage *damage = &damages[_i];
	const char *text;

	start_damaged(damage);
	text = audit_volume(LICENCE_NONE).text;
	ck_assert_msg(damage->finding ? !!strstr(text, damage->finding) : !*text, "found: %s",
		      text);
	if (damage->needs == LICENCE_LOSSY) {
		repair(LICENCE_UNMOUNTED);
		ck_assert_ptr_nonnull(strstr(audit_volume(LICENCE_NONE).text, damage->finding));
	}
	ck_assert_uint_gt(
		repair(damage->needs == LICENCE_LOSSY ? LICENCE_LOSSY : LICENCE_UNMOUNTED), 0);
	ck_assert_str_eq(audit_volume(LICENCE_NONE).text, "");
	mount(a);
	expect_file(damage);
}
END_TEST

START_TEST(scrubber_repairs_what_is_safe_and_only_reports_the_rest)
{
	const struct damage *damage = &damages[_i];
	struct scrubbing scrubbing;
	struct space_scrub outcome;
	const char *before;

	start_damaged(damage);
	before = peek("used/000000000100");
	mount(a);
	scrub_start(&scrubbing, a);
	outcome = scrub_await(&scrubbing);
	ck_assert_int_eq(outcome.damage > 0, damage->finding != NULL);
	if (damage->needs > LICENCE_MOUNTED) {
		ck_assert_ptr_nonnull(strstr(audit_volume(LICENCE_NONE).text, damage->finding));
		ck_assert_str_eq(peek("used/000000000100"), before);
		return;
	}
	ck_assert_uint_gt(outcome.repairs, 0);
	ck_assert_str_eq(audit_volume(LICENCE_NONE).text, "");
	ck_assert_ptr_null(peek("used/000000002000"));
	expect_file(damage);
}
END_TEST

START_TEST(scrubber_never_has_etcd_compare_very_many_names)
{
	struct scrubbing scrubbing;

	start_damaged(&(struct damage){ 0 });
	for (unsigned i = 0; i < 100000; i++)
		poke(arena_printf(rig->arena, "name/" INNER "link%06u", i), "file inode=4");
	mount(a);
	scrub_start(&scrubbing, a);
	ck_assert_uint_eq(scrub_await(&scrubbing).damage, 0);
	ck_assert_ptr_nonnull(strstr(audit_volume(LICENCE_NONE).text, "counts 1 names"));
}
END_TEST

START_TEST(scrubber_leaves_the_extents_of_a_locked_inode_alone)
{
	struct scrubbing scrubbing;

	start_damaged(&damages[3]);
	mount(a);
	mount(b);
	if (_i)
		poke("lock/800000000000/PR/0000000000000001-1", "mode=PR node=b pid=0 since=0");
	else
		ck_assert_str_eq(get_file(b, PATH), "text");
	scrub_start(&scrubbing, a);
	ck_assert_uint_eq(scrub_await(&scrubbing).repairs, 0);
	ck_assert_ptr_nonnull(peek("used/000000002000"));
}
END_TEST

/* One extent in each segment, so that a truncation takes several commits. */
static void spread(struct rig_node *node, const char *path, unsigned extents)
{
	open_file(node, 0, path, 0);
	for (unsigned i = 0; i < extents; i++)
		MUST(node, SYS_FALLOCATE, .offset = i * FS_SEGMENT_BYTES, .size = 1);
	MUST(node, .kind = SYS_FSYNC);
	MUST(node, .kind = SYS_CLOSE);
}

/* The rig checks after each commit that no block has two owners. */
START_TEST(scrubbers_that_race_with_truncation_and_reaping_free_nothing_twice)
{
	struct call cut = { SYS_SETATTR, .path = "cut", .flags = FS_SET_SIZE };
	struct call again = { SYS_SETATTR, .path = "cut", .flags = FS_SET_SIZE };
	struct scrubbing first, second;
	size_t extents;

	script_start(_i, 0, 0);
	spread(b, "deleted", 20);
	spread(a, "cut", 400);
	extents = rig_count_keys(rig, FS_EXTENTS);
	rig_start(a, &cut);
	while (rig_count_keys(rig, FS_EXTENTS) == extents)
		rig_advance(rig, NEVER_MS);
	node_kill(a);
	ck_assert_uint_gt(rig_count_keys(rig, FS_EXTENTS), 20);
	rig_run(rig, 3000);
	MUST(b, SYS_UNLINK, .path = "deleted");
	rig_run(rig, 599);

	scrub_start(&first, c);
	scrub_start(&second, d);
	for (unsigned steps = sim_below(150); steps; steps--)
		rig_advance(rig, rig->now_ms + 1);
	rig_start(b, &again);
	ck_assert_uint_eq(scrub_await(&first).damage + scrub_await(&second).damage, 0);
	ck_assert_int_eq(rig_await(b, &again), 0);
	spread(b, "new", 100);
	rig_run(rig, 1000);
	ck_assert_uint_eq(rig_count_keys(rig, FS_USES), 100);
	ck_assert_str_eq(audit_volume(LICENCE_NONE).text, "");
}
END_TEST

static void mover_run(void *arg)
{
	for (unsigned i = 0; !*(bool *)arg; i++) {
		const char *path = arena_printf(rig->arena, "new%u", i);

		MUST(b, SYS_RENAME, .path = i % 2 ? "a" : "z", .other = i % 2 ? "z" : "a");
		put_file(b, path, "text");
		MUST(b, SYS_UNLINK, .path = path);
	}
	*(bool *)arg = false;
}

START_TEST(scrubber_finds_nothing_wrong_with_a_volume_that_changes_between_its_pages)
{
	struct scrubbing scrubbing;
	bool stop = false;

	script_start(_i, 0, 0);
	put_file(a, "z", "text");
	/* Keys that the audit passes over put a page's end before the names, or after them. */
	for (unsigned i = 0; i < TOUR_PAGE_KEYS; i++)
		poke(arena_printf(rig->arena, "%s%u", _i ? FS_RECEIPTS : FS_MOVES, i), FS_MARK);
	rig_spawn(rig, mover_run, &stop);
	for (unsigned i = 0; i < 8; i++) {
		scrub_start(&scrubbing, c);
		ck_assert_uint_eq(scrub_await(&scrubbing).damage + scrubbing.outcome.repairs, 0);
	}
	stop = true;
	rig_run(rig, 5000);
	ck_assert(!stop);
}
END_TEST

void add_repair_cases(Suite *suite)
{
	TCase *tests = script_case(suite, "repairs");

	tcase_add_loop_test(tests, audit_finds_it_and_repairs_it_only_with_a_licence, 0,
			    ARRAY_SIZE(damages));
	tcase_add_loop_test(tests, scrubber_repairs_what_is_safe_and_only_reports_the_rest, 0,
			    ARRAY_SIZE(damages));
	tcase_add_test(tests, scrubber_never_has_etcd_compare_very_many_names);
	tcase_add_loop_test(tests, scrubber_leaves_the_extents_of_a_locked_inode_alone, 0, 2);
	tcase_add_loop_test(
		tests, scrubbers_that_race_with_truncation_and_reaping_free_nothing_twice, 0, 4);
	tcase_add_loop_test(
		tests, scrubber_finds_nothing_wrong_with_a_volume_that_changes_between_its_pages, 0,
		2);
}
