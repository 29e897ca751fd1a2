// SPDX-License-Identifier: Apache-2.0
/* etlmfs's keys and values: each is written as documented, and a parser accepts nothing else. */
#include <errno.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/must.h"
#include "fs/format/keys.h"
#include "support/suite.h"

#define PREFIX "/etlm/v/fs/"
#define SUM "0123456789abcdef"
#define HOLDER "00000000000000ff-7"

static struct arena *arena;

/* Each of these parses a record and writes it again. The value is NULL if it is unreadable. */
struct record {
	const char *key, *value;
};

#define REWRITTEN(reads, value) ((struct record){ kv->key, (reads) ? (value) : NULL })

static struct record super_again(const struct etcd_kv *kv)
{
	struct fs_super super;
	unsigned version;

	return REWRITTEN(!fs_parse_super(kv, &version, &super), fs_super_value(arena, &super));
}

static struct record attr_again(const struct etcd_kv *kv)
{
	struct fs_attr attr;

	return REWRITTEN(fs_parse_attr(kv, &attr), fs_attr_value(arena, &attr));
}

static struct record links_again(const struct etcd_kv *kv)
{
	struct fs_links links;

	return REWRITTEN(fs_parse_links(kv, &links), fs_links_value(arena, &links));
}

static struct record stamp_again(const struct etcd_kv *kv)
{
	struct timespec time;

	return REWRITTEN(fs_parse_stamp(kv, &time), fs_stamp_value(arena, time));
}

static struct record number_again(const struct etcd_kv *kv)
{
	uint64_t number;

	return REWRITTEN(fs_parse_number(kv, &number), fs_number_value(arena, number));
}

static struct record bytes_again(const struct etcd_kv *kv)
{
	size_t size;
	const char *bytes = fs_parse_bytes(arena, kv, &size);

	return REWRITTEN(bytes, fs_bytes_value(arena, bytes, size));
}

static struct record name_again(const struct etcd_kv *kv)
{
	char name[FS_MAX_NAME_BYTES + 1];
	struct fs_entry entry;
	uint64_t folder;

	if (!fs_parse_row_key(PREFIX, FS_NAMES, kv, &folder, name) || !fs_parse_entry(kv, &entry))
		return (struct record){ 0 };
	return (struct record){ fs_row_key(arena, PREFIX, FS_NAMES, folder, name),
				fs_entry_value(arena, entry) };
}

static struct record extent_again(const struct etcd_kv *kv)
{
	struct fs_extent extent;

	if (!fs_parse_extent(PREFIX, kv, &extent))
		return (struct record){ 0 };
	return (struct record){ fs_extent_key(arena, PREFIX, extent.inode, extent.offset),
				fs_extent_value(arena, &extent) };
}

static struct record use_again(const struct etcd_kv *kv)
{
	struct fs_use use;

	if (!fs_parse_use(PREFIX, kv, &use))
		return (struct record){ 0 };
	return (struct record){ fs_use_key(arena, PREFIX, use.run.block),
				fs_use_value(arena, &(struct fs_extent){ use.inode, use.offset,
									 .run = use.run }) };
}

static struct record lock_again(const struct etcd_kv *kv)
{
	struct fs_lock lock;

	if (fs_parse_lock(PREFIX, kv, &lock))
		return (struct record){ fs_lock_key(arena, PREFIX, &lock),
					fs_lock_value(arena, &lock) };
	if (fs_parse_wait(PREFIX, kv, &lock))
		return (struct record){ fs_wait_key(arena, PREFIX, &lock),
					fs_lock_value(arena, &lock) };
	return (struct record){ 0 };
}

static struct record notice_again(const struct etcd_kv *kv, bool moved)
{
	struct scan scan = scan_value(kv);
	const char *items = "";
	struct fs_move move;

	while (!scan_finished(&scan)) {
		if (!(moved ? fs_scan_move(&scan, &move) : fs_scan_release(&scan, &move.inode)))
			return (struct record){ 0 };
		items = arena_printf(arena, "%s%s", items,
				     moved ? fs_move_item(arena, move.folder, move.name, move.inode)
					   : fs_release_item(arena, move.inode));
	}
	return (struct record){ kv->key, items };
}

static struct record moves_again(const struct etcd_kv *kv)
{
	return notice_again(kv, true);
}

static struct record releases_again(const struct etcd_kv *kv)
{
	return notice_again(kv, false);
}

struct sample {
	struct record (*again)(const struct etcd_kv *kv);
	const char *key, *value; /* no key if the parser reads none */
};

static const struct sample sound[] = {
	{ super_again, NULL, "version=1 uuid=1b-c blocks=281474976710656 arena=262144" },
	{ attr_again, NULL,
	  "file mode=1a4 uid=0 gid=1 rdev=0 size=5 blocks=1 reach=1 a=0+0 m=-1+999999999 "
	  "c=1800000000+5 stamp=0 xattrs=0 whole" },
	{ attr_again, NULL,
	  "block mode=fff uid=4294967295 gid=4294967295 rdev=18446744073709551615 "
	  "size=4611686018427387904 blocks=0 reach=1099511627776 a=9223372036854775807+0 "
	  "m=-9223372036854775808+0 c=0+1 stamp=9223372036854775807 xattrs=4294967295 reaping" },
	{ links_again, NULL, "count=65000 c=1+2" },
	{ stamp_again, NULL, "m=1+2" },
	{ number_again, NULL, "4098" },
	{ bytes_again, NULL, "a%00%20%25%ff/" },
	{ name_again, PREFIX "name/00000000002a/a%20%25%0a%e9", "folder inode=140737488355327" },
	{ extent_again, PREFIX "extent/00000000002a/000000000000f",
	  "block=256 count=2 generation=3 sums=" SUM SUM },
	{ extent_again, PREFIX "extent/00000000002a/3fffffffffc00",
	  "block=1024 count=1024 generation=3 sums=none" },
	{ use_again, PREFIX "used/000000000100", "count=2 inode=42 offset=15" },
	{ lock_again, PREFIX "lock/00000000002a/EX/" HOLDER,
	  "mode=EX node=n1 pid=12 since=1800000000000" },
	{ lock_again, PREFIX "news/wait/00000000002a/" HOLDER, "mode=PR node=n1 pid=0 since=0" },
	{ moves_again, NULL, "42:1/a%20b 43:42/c%01 " },
	{ releases_again, NULL, "42 43 " },
};

static const struct sample unsound[] = {
	{ super_again, NULL, "version=1 uuid=1 blocks=4096 arena=1000" },
	{ super_again, NULL, "version=0 uuid=1 blocks=4096 arena=1024" },
	{ links_again, NULL, "count=65001 c=1+2" },
	{ stamp_again, NULL, "m=1+1000000000" },
	{ stamp_again, NULL, "m=9223372036854775808+0" },
	{ name_again, PREFIX "name/00000000002a/a%00b", "file inode=2" },
	{ name_again, PREFIX "name/00000000002a/a", "file inode=0" },
	{ extent_again, PREFIX "extent/00000000002a/00000000003ff",
	  "block=256 count=2 generation=3 sums=none" },
	{ extent_again, PREFIX "extent/00000000002a/4000000000000",
	  "block=256 count=1 generation=3 sums=none" },
	{ extent_again, PREFIX "extent/00000000002a/0000000000000",
	  "block=256 count=0 generation=3 sums=none" },
	{ extent_again, PREFIX "extent/00000000002a/000000000000f",
	  "block=256 count=2 generation=3 sums=" SUM },
	{ use_again, PREFIX "used/000000000100", "count=2 inode=42 offset=1023" },
	{ lock_again, PREFIX "lock/00000000002a/EX/" HOLDER, "mode=PR node=n1 pid=12 since=1" },
};

/* Whatever is accepted must be written back the same. The copies let a sanitizer see overruns. */
static bool is_accepted(const struct sample *sample, const char *key, size_t key_size,
			const char *value, size_t value_size)
{
	char *own_key = memcpy(must_calloc(1, key_size + 1), key, key_size);
	char *own_value = memcpy(must_calloc(1, value_size + 1), value, value_size);
	const struct record again = sample->again(
		&(struct etcd_kv){ own_key, own_value, key_size, .value_size = value_size });

	if (again.value &&
	    (strlen(again.key) != key_size || memcmp(again.key, key, key_size) != 0 ||
	     strlen(again.value) != value_size || memcmp(again.value, value, value_size) != 0))
		ck_abort_msg("%s = %s is read as %s = %s", own_key, own_value, again.key,
			     again.value);
	free(own_key);
	free(own_value);
	return again.value;
}

static bool is_text_accepted(const struct sample *sample, bool of_key, const char *text,
			     size_t size)
{
	const char *key = sample->key ? sample->key : "";

	return of_key ? is_accepted(sample, text, size, sample->value, strlen(sample->value))
		      : is_accepted(sample, key, strlen(key), text, size);
}

/* Cuts the text short at each place, and there drops, replaces and inserts a byte. */
static unsigned count_refused_mutants(const struct sample *sample, bool of_key)
{
	static const char bytes[] = "\0 %/-+019aAfg=\x7f\xff";
	const char *text = of_key ? sample->key : sample->value;
	const size_t size = strlen(text);
	char *mutant = arena_alloc(arena, size + 2);
	unsigned refused = 0;

	for (size_t at = 0; at <= size; at++) {
		memcpy(mutant, text, at);
		refused += !is_text_accepted(sample, of_key, mutant, at);
		for (size_t dropped = 0; dropped <= (at < size); dropped++) {
			memcpy(mutant + at, text + at + dropped, size - at - dropped);
			refused += !is_text_accepted(sample, of_key, mutant, size - dropped);
			memcpy(mutant + at + 1, text + at + dropped, size - at - dropped);
			for (size_t i = 0; i < sizeof(bytes) - 1; i++) {
				mutant[at] = bytes[i];
				refused += !is_text_accepted(sample, of_key, mutant,
							     size + 1 - dropped);
			}
		}
	}
	return refused;
}

START_TEST(parser_accepts_exactly_what_is_written)
{
	const struct sample *sample = &sound[_i];

	ck_assert(is_text_accepted(sample, false, sample->value, strlen(sample->value)));
	ck_assert_uint_gt(count_refused_mutants(sample, false), 0);
	if (sample->key)
		ck_assert_uint_gt(count_refused_mutants(sample, true), 0);
}
END_TEST

START_TEST(values_out_of_range_are_refused)
{
	ck_assert(!is_text_accepted(&unsound[_i], false, unsound[_i].value,
				    strlen(unsound[_i].value)));
}
END_TEST

static struct etcd_kv kv_of(const char *key, const char *value)
{
	return (struct etcd_kv){ key, value, strlen(key), .value_size = strlen(value) };
}

START_TEST(name_may_have_any_bytes_up_to_its_limit)
{
	char name[FS_MAX_NAME_BYTES + 2] = "", read[FS_MAX_NAME_BYTES + 1];
	const struct etcd_span rows = fs_rows(arena, PREFIX, FS_NAMES, 42);
	struct etcd_kv kv;
	uint64_t folder;

	for (int byte = 1; byte <= UINT8_MAX; byte++) {
		kv = kv_of(fs_row_key(arena, PREFIX, FS_NAMES, 42,
				      memset(name, byte, FS_MAX_NAME_BYTES)),
			   "");
		ck_assert(fs_parse_row_key(PREFIX, FS_NAMES, &kv, &folder, read));
		ck_assert_str_eq(read, name);
		ck_assert(folder == 42 && strcmp(rows.key, kv.key) < 0 &&
			  strcmp(kv.key, rows.end) < 0);
	}
	kv = kv_of(fs_row_key(arena, PREFIX, FS_NAMES, 42, memset(name, 'a', sizeof(name) - 1)),
		   "");
	ck_assert(!fs_parse_row_key(PREFIX, FS_NAMES, &kv, &folder, read));
}
END_TEST

START_TEST(newer_version_is_told_from_damage)
{
	const struct etcd_kv kv = kv_of("", "version=2 and then anything");
	struct fs_super super;
	unsigned version;

	ck_assert_int_eq(fs_parse_super(&kv, &version, &super), -EPROTONOSUPPORT);
	ck_assert_uint_eq(version, 2);
}
END_TEST

START_TEST(deleted_wait_names_its_holder)
{
	struct etcd_kv kv = kv_of(PREFIX "news/wait/00000000002a/" HOLDER, "");
	struct fs_lock wait;

	ck_assert(!fs_parse_wait(PREFIX, &kv, &wait));
	kv.deleted = true;
	ck_assert(fs_parse_wait(PREFIX, &kv, &wait));
	ck_assert(wait.inode == 42 && wait.holder.lease == 255 && wait.holder.serial == 7);
}
END_TEST

static void setup(void)
{
	arena = arena_new();
}

static void teardown(void)
{
	arena_free(arena);
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("etlmfs records");
	TCase *tests = tcase_create("records");

	tcase_add_checked_fixture(tests, setup, teardown);
	tcase_add_loop_test(tests, parser_accepts_exactly_what_is_written, 0, ARRAY_SIZE(sound));
	tcase_add_loop_test(tests, values_out_of_range_are_refused, 0, ARRAY_SIZE(unsound));
	tcase_add_test(tests, name_may_have_any_bytes_up_to_its_limit);
	tcase_add_test(tests, newer_version_is_told_from_damage);
	tcase_add_test(tests, deleted_wait_names_its_holder);
	suite_add_tcase(suite, tests);
	return suite;
}
