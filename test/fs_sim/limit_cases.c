// SPDX-License-Identifier: Apache-2.0
/* A full disk, a full etcd, and more extents or names than one transaction takes. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "fs_sim/audit.h"
#include "fs_sim/script.h"
#include "sim/trace.h"

#define SMALL_DISK_BLOCKS (6 * FS_SEGMENT_BLOCKS)
#define CHUNK_BYTES (4 * FS_WINDOW_BYTES)
#define EXTENTS 500 /* more than one page of them */
#define SMALL_QUOTA_BYTES 300000

static char chunk[CHUNK_BYTES];

static int write_chunk(struct rig_node *node, size_t index)
{
	memset(chunk, 1 + (int)index % 255, sizeof(chunk));
	return SYS(node, SYS_WRITE, .offset = index * sizeof(chunk), .bytes = chunk,
		   .size = sizeof(chunk));
}

static size_t fill_disk(struct rig_node *node, const char *path)
{
	size_t count = 0;
	int error;

	open_file(node, 0, path, O_DIRECT);
	while (!(error = write_chunk(node, count)))
		count++;
	ck_assert_int_eq(error, -ENOSPC);
	MUST(node, .kind = SYS_FSYNC);
	ck_assert_uint_eq(MUST(node, .kind = SYS_STAT)->stat.st_size, count * sizeof(chunk));
	return count;
}

START_TEST(full_disk_loses_nothing_and_deleting_gets_out_of_it)
{
	size_t count;

	script_start(0, SMALL_DISK_BLOCKS, 0);
	put_file(c, "small", "text");
	count = fill_disk(a, "first");
	ck_assert_uint_ge(count * sizeof(chunk), SMALL_DISK_BLOCKS * FS_BLOCK_BYTES * 2 / 3);
	ck_assert_int_eq(write_chunk(a, 1), 0);
	MUST(a, .kind = SYS_CLOSE);

	open_file(b, 0, "first", O_DIRECT);
	for (size_t i = 0; i < count; i++) {
		struct call *read =
			MUST(b, SYS_READ, .offset = i * sizeof(chunk), .size = sizeof(chunk));

		ck_assert(!memcmp(read->data, memset(chunk, 1 + (int)i % 255, sizeof(chunk)),
				  sizeof(chunk)));
		call_fini(read);
	}
	MUST(b, SYS_SETATTR, .flags = FS_SET_SIZE,
	     .values.st_size = (off_t)(count * sizeof(chunk) - 1));
	MUST(b, .kind = SYS_CLOSE);
	MUST(b, SYS_UNLINK, .path = "first");
	ck_assert_uint_ge(fill_disk(b, "second"), count - 1);
	MUST(b, .kind = SYS_CLOSE);
	expect_clean_end(rig);
}
END_TEST

static const char *path_of(unsigned number)
{
	return arena_printf(rig->arena, "file%u", number);
}

START_TEST(full_etcd_loses_nothing_and_deleting_gets_out_of_it)
{
	unsigned count = 0;
	int error = 0;

	script_start(0, 0, SMALL_QUOTA_BYTES);
	while (!error) {
		error = SYS(a, SYS_OPEN, .path = path_of(count), .flags = O_WRONLY | O_CREAT);
		if (error)
			break;
		error = SYS(a, SYS_WRITE, .bytes = "text", .size = 4);
		MUST(a, .kind = SYS_CLOSE);
		count += !error;
		rig_run(rig, 50);
		ck_assert_uint_lt(memory_etcd_used_bytes(rig->etcd), SMALL_QUOTA_BYTES);
	}
	ck_assert_int_eq(error, -ENOSPC);
	ck_assert_uint_gt(count, 100);
	for (unsigned i = 0; i < count; i++) {
		if (i % 8 == 0)
			ck_assert_str_eq(get_file(b, path_of(i)), "text");
		MUST(b, SYS_UNLINK, .path = path_of(i));
		rig_run(rig, 50);
		ck_assert_uint_lt(memory_etcd_used_bytes(rig->etcd), SMALL_QUOTA_BYTES);
	}
	put_file(b, "new", "text");
	put_file(a, "new", "text");
	expect_clean_end(rig);
}
END_TEST

/* Until it is compacted, the history takes as much again. */
static void fill_etcd(int percent)
{
	memory_etcd_poke(rig->etcd, "/stranger",
			 arena_printf(rig->arena, "%*s", SMALL_QUOTA_BYTES / 100 * percent, ""));
}

/* A real etcd compacts more slowly than a node can delete. */
START_TEST(deleting_waits_for_compaction_near_the_quota)
{
	uint64_t start_ms;

	script_start(0, 0, SMALL_QUOTA_BYTES);
	put_file(a, "first", "");
	put_file(a, "second", "");
	fill_etcd(85);
	MUST(a, SYS_UNLINK, .path = "first");
	rig_run(rig, 50);
	start_ms = rig->now_ms;
	MUST(a, SYS_UNLINK, .path = "second");
	ck_assert_uint_ge(rig->now_ms - start_ms, 100);
}
END_TEST

/* Every node writes now and then, which adds little history. Counts the compactions. */
static unsigned trickle(unsigned rounds, uint64_t pause_ms)
{
	int64_t oldest = memory_etcd_oldest_revision(rig->etcd);
	unsigned compactions = 0;

	for (unsigned i = 0; i < rounds * RIG_NODES; i++) {
		MUST(&rig->nodes[i % RIG_NODES], SYS_MAKE, .mode = S_IFIFO,
		     .path = arena_printf(rig->arena, "%ju", (uintmax_t)rig->now_ms));
		rig_run(rig, pause_ms);
		compactions += memory_etcd_oldest_revision(rig->etcd) != oldest;
		oldest = memory_etcd_oldest_revision(rig->etcd);
	}
	return compactions;
}

/* Each compaction reads all of etcd's keys, which for a million files takes minutes. */
START_TEST(etcd_is_not_compacted_for_little_history)
{
	script_start(0, 0, SMALL_QUOTA_BYTES);
	fill_etcd(15);
	ck_assert_uint_eq(trickle(2, 60000), 0);
}
END_TEST

START_TEST(nodes_share_one_compaction_and_a_new_mount_adds_none)
{
	script_start(0, 0, SMALL_QUOTA_BYTES);
	while (memory_etcd_revision(rig->etcd) < 1024)
		memory_etcd_poke(rig->etcd, "/x", "");
	fill_etcd(22);
	ck_assert_uint_eq(trickle(1, 1100), 1);
	node_unmount(a);
	node_start(a);
	rig_run(rig, 1000);
	ck_assert_int_eq(memory_etcd_oldest_revision(rig->etcd), 1024);
	ck_assert_uint_eq(trickle(1, 1100), 0);
}
END_TEST

/* To a new mount, history looks like files. */
START_TEST(new_mount_compacts_an_etcd_that_is_nearly_full)
{
	script_start(0, 0, SMALL_QUOTA_BYTES);
	for (unsigned i = 0; i < RIG_NODES; i++)
		node_unmount(&rig->nodes[i]);
	fill_etcd(37);
	node_start(a);
	rig_run(rig, 1000);
	ck_assert_uint_lt(memory_etcd_used_bytes(rig->etcd), SMALL_QUOTA_BYTES / 2);
}
END_TEST

/* One block in each window. Zeros take no memory on the simulated disk. */
static void make_extents(uint64_t count)
{
	open_file(a, 0, "file", O_DIRECT);
	for (uint64_t i = 0; i < count; i++)
		MUST(a, SYS_WRITE, .offset = i * FS_WINDOW_BYTES, .bytes = "", .size = 1);
	MUST(a, .kind = SYS_CLOSE);
	MUST(a, .kind = SYS_SYNC);
	ck_assert_uint_eq(rig_count_keys(rig, FS_EXTENTS), count);
}

static void report(const char *what, uint64_t *since_ms, int64_t *since_revision)
{
	if (getenv("ETLM_EXTENTS"))
		printf("%s: %ju ms, %jd commits\n", what, (uintmax_t)(clock_now_ms() - *since_ms),
		       (intmax_t)(memory_etcd_revision(rig->etcd) - *since_revision));
	*since_ms = clock_now_ms();
	*since_revision = memory_etcd_revision(rig->etcd);
}

START_TEST(file_with_very_many_extents_is_truncated_and_deleted)
{
	const char *asked = getenv("ETLM_EXTENTS");
	const uint64_t count = asked ? strtoull(asked, NULL, 0) : 4000;
	uint64_t since_ms = clock_now_ms();
	int64_t since_revision = 0;

	script_start(0, 2 * count + SMALL_DISK_BLOCKS, 0);
	make_extents(count);
	report("write", &since_ms, &since_revision);
	MUST(b, SYS_SETATTR, .path = "file", .flags = FS_SET_SIZE,
	     .values.st_size = (off_t)(count / 2 * FS_WINDOW_BYTES));
	MUST(b, .kind = SYS_SYNC);
	ck_assert_uint_eq(rig_count_keys(rig, FS_EXTENTS), count / 2);
	ck_assert_uint_eq(MUST(c, SYS_STAT, .path = "file")->stat.st_blocks,
			  count / 2 * (FS_BLOCK_BYTES / S_BLKSIZE));
	report("truncate to half", &since_ms, &since_revision);
	MUST(c, SYS_UNLINK, .path = "file");
	for (int i = 0; i < 100 && rig_count_keys(rig, FS_ORPHANS); i++)
		rig_run(rig, 1000);
	ck_assert_uint_eq(rig_count_keys(rig, FS_USES), 0);
	report("delete", &since_ms, &since_revision);
	expect_clean_end(rig);
}
END_TEST

static void die_halfway_through(enum call_kind kind)
{
	struct call call = { kind, .path = "file", .flags = FS_SET_SIZE };

	make_extents(EXTENTS);
	rig_start(b, &call);
	while (rig_count_keys(rig, FS_EXTENTS) >= EXTENTS - FS_SEGMENT_WINDOWS)
		rig_advance(rig, NEVER_MS);
	node_kill(b);
	node_start(b);
	ck_assert_uint_ne(rig_count_keys(rig, FS_EXTENTS), 0);
}

/* With an odd @_i it is the deletion. */
START_TEST(death_in_a_long_truncation_brings_no_data_back)
{
	script_start(0, 0, 0);
	die_halfway_through(_i ? SYS_UNLINK : SYS_SETATTR);
	if (!_i) {
		ck_assert_uint_eq(MUST(c, SYS_STAT, .path = "file")->stat.st_size, 0);
		MUST(c, SYS_SETATTR, .path = "file", .flags = FS_SET_SIZE,
		     .values.st_size = EXTENTS * FS_WINDOW_BYTES);
		ck_assert_uint_eq(rig_count_keys(rig, FS_EXTENTS), 0);
	}
	rig_run(rig, 15000);
	expect_clean_end(rig);
}
END_TEST

static void scrub(void *node)
{
	MUST(node, .kind = SYS_SCRUB);
}

/* The rig sees a block that is freed twice when its next owner's record goes, or its data. */
START_TEST(scrubber_and_truncation_free_nothing_twice)
{
	const uint64_t offset = (EXTENTS - 1) * FS_WINDOW_BYTES;
	struct call *read;

	script_start(_i, 0, 0);
	die_halfway_through(SYS_SETATTR);
	rig_run(rig, 3000);
	node_hold_up(a, LANE_REPLIES, _i);
	a->slowness[LANE_CALLS] = 2 * (_i % 4);
	rig_spawn(rig, scrub, a);
	rig_spawn(rig, scrub, d);
	open_file(c, 0, "file", O_DIRECT);
	write_text(c, 0, offset, "new");
	MUST(c, .kind = SYS_FSYNC);
	MUST(c, .kind = SYS_CLOSE);
	rig_run(rig, 1000);

	open_file(d, 0, "file", O_DIRECT);
	read = MUST(d, SYS_READ, .offset = offset, .size = 3);
	ck_assert_str_eq(read->data, "new");
	call_fini(read);
	ck_assert_uint_eq(rig_count_keys(rig, FS_USES), 1);
	MUST(d, .kind = SYS_CLOSE);
	rig_run(rig, 10000);
	expect_clean_end(rig);
}
END_TEST

static void expect_pages(struct rig_node *node, const struct pages *pages, uint64_t size)
{
	open_file(node, 0, "file", O_DIRECT);
	for (uint64_t offset = 0; offset < size; offset += sizeof(chunk)) {
		struct call *read = MUST(node, SYS_READ, .offset = offset, .size = sizeof(chunk));

		ck_assert_uint_eq(read->data_size, MIN(sizeof(chunk), size - offset));
		pages_read(pages, offset, chunk, read->data_size);
		ck_assert_msg(!memcmp(read->data, chunk, read->data_size), "at %ju",
			      (uintmax_t)offset);
		call_fini(read);
	}
}

static void write_pages(struct pages *pages, uint64_t offset, size_t size)
{
	memset(chunk, 1 + (int)sim_below(255), size);
	MUST(a, SYS_WRITE, .offset = offset, .bytes = chunk, .size = size);
	pages_write(pages, offset, chunk, size);
}

START_TEST(stream_is_rewritten_while_it_is_published)
{
	const uint64_t size = 5 * FS_SEGMENT_BYTES;
	struct pages pages = { 0 };

	script_start(0, 0, 0);
	open_file(a, 0, "file", O_DIRECT);
	node_hold_up(a, LANE_DISK, 300);
	for (uint64_t offset = 0; offset < size; offset += sizeof(chunk)) {
		write_pages(&pages, offset, sizeof(chunk));
		write_pages(&pages, sim_below(offset + 1), 1 + sim_below(sizeof(chunk)));
	}
	expect_pages(b, &pages, size);
	pages_clear(&pages);
}
END_TEST

/* Every other block of a segment, twice: that takes more operations than one change has. */
START_TEST(segment_in_crumbs_is_rewritten)
{
	struct pages pages = { 0 };

	script_start(0, 0, 0);
	open_file(a, 0, "file", O_DIRECT);
	for (uint64_t block = 0; block < FS_SEGMENT_BLOCKS; block += 2)
		write_pages(&pages, block * FS_BLOCK_BYTES, FS_BLOCK_BYTES);
	MUST(a, .kind = SYS_FSYNC);
	for (uint64_t offset = 0; offset < FS_SEGMENT_BYTES; offset += FS_WINDOW_BYTES)
		write_pages(&pages, offset, 1);
	expect_pages(b, &pages, FS_SEGMENT_BYTES - FS_BLOCK_BYTES);
	ck_assert_uint_eq(rig_count_keys(rig, FS_EXTENTS), FS_SEGMENT_BLOCKS / 2);
	expect_sound_volume(rig);
	pages_clear(&pages);
}
END_TEST

START_TEST(long_listing_is_whole)
{
	enum { NAMES = 600 };
	struct call *list;

	script_start(0, 0, 0);
	MUST(a, SYS_MAKE, .path = "folder", .mode = S_IFDIR);
	for (unsigned i = 0; i < NAMES; i++)
		MUST(a, SYS_MAKE, .path = arena_printf(rig->arena, "folder/%04u", i),
		     .mode = S_IFREG);
	list = MUST(b, SYS_LIST, .path = "folder");
	ck_assert_uint_eq(list->data_size, NAMES * sizeof(struct call_entry));
	for (unsigned i = 0; i < NAMES; i++)
		ck_assert_uint_eq(strtoul(((struct call_entry *)list->data)[i].name, NULL, 10), i);
	call_fini(list);
}
END_TEST

START_TEST(name_with_a_ranges_number_is_damage)
{
	script_start(0, 0, 0);
	audit_free(rig->audit);
	rig->audit = NULL;
	memory_etcd_poke(rig->etcd, fs_row_key(rig->arena, rig->prefix, FS_NAMES, FS_ROOT, "name"),
			 fs_entry_value(rig->arena, (struct fs_entry){ FS_FIRST_RANGE, S_IFREG }));
	ck_assert_int_eq(SYS(a, SYS_LIST, .path = ""), -EIO);
}
END_TEST

static void make_fifo(const char *folder, unsigned number)
{
	MUST(a, SYS_MAKE, .path = arena_printf(rig->arena, "%s/%u", folder, number),
	     .mode = S_IFIFO);
}

/* The simulated kernel asks for them in every other request. */
static void list_with_attrs(void *folder)
{
	for (int i = 0; i < 10; i++)
		call_fini(MUST(b, SYS_LIST, .path = folder));
}

/* Each mount takes new inode numbers, and so leaves its files in a range of their own. */
START_TEST(listing_over_many_ranges_takes_a_lock_for_each_and_none_for_files)
{
	enum { RANGES = 300, LAST = 20, FILES_IN_EACH = 4 };
	uint64_t inodes;

	script_start(0, 0, 0);
	MUST(a, SYS_MAKE, .path = "other", .mode = S_IFDIR);
	MUST(a, SYS_MAKE, .path = "first", .mode = S_IFDIR);
	MUST(a, SYS_MAKE, .path = "last", .mode = S_IFDIR);
	for (unsigned i = 0; i < RANGES * FILES_IN_EACH; i++) {
		if (i % FILES_IN_EACH == 0) {
			node_unmount(a);
			node_start(a);
			while (!node_is_mounted(a))
				rig_run(rig, 1);
			make_fifo("other", i);
		}
		make_fifo(i / FILES_IN_EACH < RANGES - LAST ? "first" : "last", i);
	}
	node_unmount(a);
	list_with_attrs("first");
	inodes = status_of(b).inodes;
	list_with_attrs("last");
	ck_assert_uint_lt(status_of(b).lock_requests, RANGES * 11 / 10);
	/* With so many ranges in memory, it reads no neighbours of so few files. */
	ck_assert_uint_lt(status_of(b).inodes - inodes, LAST * (FILES_IN_EACH + 1) + LAST / 2);
}
END_TEST

START_TEST(listings_of_one_range_at_the_same_time_take_no_lock_for_a_file)
{
	enum { FOLDERS = 10, FILES = 200 };
	char *folders[FOLDERS];

	script_start(_i, 0, 0);
	for (unsigned i = 0; i < FOLDERS; i++)
		MUST(a, SYS_MAKE, .path = folders[i] = arena_printf(rig->arena, "%u", i),
		     .mode = S_IFDIR);
	for (unsigned i = 0; i < FILES; i++)
		make_fifo(folders[i % FOLDERS], i);
	node_unmount(a);
	for (unsigned i = 0; i < FOLDERS; i++)
		rig_spawn(rig, list_with_attrs, folders[i]);
	rig_run(rig, 2000);
	ck_assert_uint_eq(fibers_alive(rig->processes), 0);
	ck_assert_uint_lt(status_of(b).lock_requests, FOLDERS + 5);
}
END_TEST

START_TEST(listing_of_scattered_inodes_reads_no_others_and_sees_a_peers_change)
{
	enum { FILES = 20, SPACING = 20 };

	script_start(0, 0, 0);
	MUST(a, SYS_MAKE, .path = "listed", .mode = S_IFDIR);
	MUST(a, SYS_MAKE, .path = "other", .mode = S_IFDIR);
	for (unsigned i = 0; i < FILES * SPACING; i++)
		make_fifo(i % SPACING ? "other" : "listed", i);
	rig_run(rig, 2000);
	list_with_attrs("listed");
	ck_assert_uint_lt(status_of(b).inodes, FILES + 10);
	ck_assert_uint_lt(status_of(b).lock_requests, 5);
	MUST(a, SYS_SETATTR, .path = "listed/0", .flags = FS_SET_MODE, .values.st_mode = 0421);
	ck_assert_uint_eq(MUST(b, SYS_STAT, .path = "listed/0")->stat.st_mode, S_IFIFO | 0421);
}
END_TEST

/* As du and find do: first all the names, and then the attributes of each. */
START_TEST(large_folder_stays_cached_for_as_long_as_a_walk_takes)
{
	enum { FILES = 4000, FIRST_ASKED = 3500 };
	struct fs_status before;

	script_start(0, 0, 0);
	audit_free(rig->audit);
	rig->audit = NULL;
	MUST(a, SYS_MAKE, .path = "wide", .mode = S_IFDIR);
	for (unsigned i = 0; i < FILES; i++)
		make_fifo("wide", FILES + i);
	rig_run(rig, 2000);
	list_with_attrs("wide");
	rig_run(rig, 11000);
	MUST(b, SYS_STAT, .path = "wide");
	before = status_of(b);
	for (unsigned i = FIRST_ASKED; i < FILES; i++)
		MUST(b, SYS_STAT, .path = arena_printf(rig->arena, "wide/%u", FILES + i));
	ck_assert_uint_lt(status_of(b).reads - before.reads, 10);
	ck_assert_uint_eq(status_of(b).lock_requests, before.lock_requests);

	MUST(a, SYS_UNLINK, .path = "wide/7999");
	MUST(a, SYS_SETATTR, .path = "wide/7998", .flags = FS_SET_MODE, .values.st_mode = 0421);
	rig_run(rig, 100);
	ck_assert_int_eq(SYS(b, SYS_STAT, .path = "wide/7999"), -ENOENT);
	ck_assert_uint_eq(MUST(b, SYS_STAT, .path = "wide/7998")->stat.st_mode, S_IFIFO | 0421);
	rig_run(rig, 5000);
	ck_assert_uint_lt(status_of(b).locks, 5);
}
END_TEST

/* Each page of a large folder with random names wants a few inodes of every range. */
START_TEST(range_that_listings_keep_coming_back_to_is_read_whole)
{
	enum { FOLDERS = 25, FILES = 500, READ_ONE_BY_ONE = 8 };

	script_start(0, 0, 0);
	for (unsigned i = 0; i < FOLDERS; i++)
		MUST(a, SYS_MAKE, .path = arena_printf(rig->arena, "%u", i), .mode = S_IFDIR);
	for (unsigned i = 0; i < FILES; i++)
		make_fifo(arena_printf(rig->arena, "%u", i % FOLDERS), i);
	rig_run(rig, 2000);
	for (unsigned i = 0; i < READ_ONE_BY_ONE; i++)
		list_with_attrs(arena_printf(rig->arena, "%u", i));
	ck_assert_uint_gt(status_of(b).inodes, FILES * 9 / 10);
}
END_TEST

static size_t count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	size_t count = 0;

	ck_assert_ptr_nonnull(maps);
	for (int byte; (byte = getc(maps)) != EOF;)
		count += byte == '\n';
	fclose(maps);
	return count;
}

/* A fiber's stack takes two mappings, and Linux gives a process 65,530. */
START_TEST(missed_news_drops_many_names_without_a_stack_for_each)
{
	enum { FILES = 1500 };
	size_t mappings;

	script_start(0, 0, 0);
	audit_free(rig->audit);
	rig->audit = NULL;
	MUST(a, SYS_MAKE, .path = "wide", .mode = S_IFDIR);
	for (unsigned i = 0; i < FILES; i++)
		make_fifo("wide", i);
	rig_run(rig, 2000);
	list_with_attrs("wide");
	mappings = count_mappings();
	node_hold_up(b, LANE_DROPS, 3000);
	node_cut_off(b, true);
	MUST(a, SYS_UNLINK, .path = "wide/0");
	MUST(a, SYS_UNLINK, .path = "wide/1");
	node_cut_off(b, false);
	rig_run(rig, 1000);
	ck_assert_uint_ge(b->job_count, FILES / 2);
	ck_assert_uint_lt(count_mappings(), mappings + FILES / 10);
	rig_run(rig, 3000);
	ck_assert_uint_eq(b->job_count, 0);
	ck_assert_int_eq(SYS(b, SYS_STAT, .path = "wide/0"), -ENOENT);
}
END_TEST

void add_limit_cases(Suite *suite)
{
	TCase *tests = script_case(suite, "limits"), *extents = script_case(suite, "extents");

	tcase_add_test(tests, full_disk_loses_nothing_and_deleting_gets_out_of_it);
	tcase_add_test(tests, full_etcd_loses_nothing_and_deleting_gets_out_of_it);
	tcase_add_test(tests, deleting_waits_for_compaction_near_the_quota);
	tcase_add_test(tests, etcd_is_not_compacted_for_little_history);
	tcase_add_test(tests, nodes_share_one_compaction_and_a_new_mount_adds_none);
	tcase_add_test(tests, new_mount_compacts_an_etcd_that_is_nearly_full);
	tcase_add_loop_test(tests, death_in_a_long_truncation_brings_no_data_back, 0, 2);
	tcase_add_loop_test(tests, scrubber_and_truncation_free_nothing_twice, 0, 4);
	tcase_add_test(tests, stream_is_rewritten_while_it_is_published);
	tcase_add_test(tests, segment_in_crumbs_is_rewritten);
	tcase_add_test(tests, long_listing_is_whole);
	tcase_add_test(tests, name_with_a_ranges_number_is_damage);
	tcase_add_test(tests, listing_over_many_ranges_takes_a_lock_for_each_and_none_for_files);
	tcase_add_loop_test(tests, listings_of_one_range_at_the_same_time_take_no_lock_for_a_file,
			    0, 3);
	tcase_add_test(tests, listing_of_scattered_inodes_reads_no_others_and_sees_a_peers_change);
	tcase_add_test(tests, large_folder_stays_cached_for_as_long_as_a_walk_takes);
	tcase_add_test(tests, range_that_listings_keep_coming_back_to_is_read_whole);
	tcase_add_test(tests, missed_news_drops_many_names_without_a_stack_for_each);
	tcase_set_timeout(extents, 1000);
	tcase_add_test(extents, file_with_very_many_extents_is_truncated_and_deleted);
}
