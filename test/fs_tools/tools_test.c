// SPDX-License-Identifier: Apache-2.0
/* The label, and mkfs.etlmfs and fsck.etlmfs on a file and a real etcd. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "cli/real_etcd.h"
#include "cli/workspace.h"
#include "fs/disk/device.h"
#include "fs/tools/inspection.h"

#define DISK_BYTES (64 << 20)
#define LABEL_BYTES 512
#define FS "/etlm/v/fs/"
#define MEMBER "/etlm/v/node/member/n2"

#define TOOL(name, ...) workspace_run(WORDS(name, "--config", workspace.config_path, __VA_ARGS__))
#define MKFS(...) TOOL("mkfs.etlmfs", __VA_ARGS__)
#define FSCK(...) TOOL("fsck.etlmfs", __VA_ARGS__)

static void teardown(void)
{
	real_etcd_stop();
	workspace_teardown();
}

static void expect(struct outcome outcome, int exit_code, const char *text)
{
	const char *all = arena_printf(workspace.arena, "%s%s", outcome.out, outcome.err);

	assert_contains(all, text);
	ck_assert_msg(outcome.exit_code == exit_code, "exit code %d:\n%s", outcome.exit_code, all);
}

static const char *make_disk(const char *name, off_t bytes)
{
	const char *path = arena_printf(workspace.arena, "%s/%s", workspace.folder, name);

	workspace_write(path, "");
	ck_assert_int_eq(truncate(path, bytes), 0);
	return path;
}

static void write_at(const char *path, off_t offset, const void *bytes, size_t size)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);

	ck_assert_int_eq(pwrite(fd, bytes, size, offset), size);
	close(fd);
}

static void unfinish(const char *path)
{
	struct problem problem;
	struct fs_label label;
	struct device device;

	ck_assert_int_eq(device_open(&device, path, DEVICE_OWN, &problem), 0);
	ck_assert_int_eq(device_read_label(&device, &label, &problem), 0);
	label.finished = false;
	ck_assert_int_eq(device_write_label(&device, &label, &problem), 0);
	device_close(&device);
}

START_TEST(label_notices_any_change_and_a_newer_version)
{
	const struct fs_label label = { UUID, "v", 5000, true };
	unsigned char block[FS_BLOCK_BYTES];
	struct fs_label parsed;
	unsigned version;
	uint64_t sum;

	fs_encode_label(&label, block);
	ck_assert_int_eq(fs_parse_label(block, &version, &parsed), 0);
	ck_assert(!strcmp(parsed.uuid, UUID) && !strcmp(parsed.volume, "v") &&
		  parsed.blocks == 5000 && parsed.finished);
	for (size_t i = 0; i < LABEL_BYTES; i++) {
		block[i] ^= 1;
		ck_assert_int_eq(fs_parse_label(block, &version, &parsed),
				 i < 8 ? -ENODATA : -EUCLEAN);
		block[i] ^= 1;
	}
	block[8]++;
	sum = htole64(XXH3_64bits(block, LABEL_BYTES - sizeof(sum)));
	memcpy(block + LABEL_BYTES - sizeof(sum), &sum, sizeof(sum));
	ck_assert_int_eq(fs_parse_label(block, &version, &parsed), -EPROTONOSUPPORT);
	ck_assert_uint_eq(version, FS_FORMAT_VERSION + 1);
}
END_TEST

START_TEST(mistakes_are_named_before_etcd_is_asked)
{
	const char *disk = make_disk("disk", DISK_BYTES);
	struct problem problem;
	struct device mounted;

	expect(MKFS(disk), 2, "--name");
	expect(MKFS("--name", "a/b", disk), 2, "letters, digits");
	expect(MKFS("--name", "v", workspace.folder), 1, "neither a block device nor a plain file");
	expect(FSCK("-n", "-y", disk), 16, "only one of");
	expect(FSCK(disk), 8, "holds no etlmfs volume");
	ck_assert_int_eq(device_open(&mounted, disk, DEVICE_SHARE, &problem), 0);
	expect(MKFS("--force", "--name", "v", disk), 1, "in use on this machine");
	device_close(&mounted);
}
END_TEST

START_TEST(mkfs_erases_nothing_unasked_and_finishes_what_was_cut_short)
{
	const char *disk = make_disk("disk", DISK_BYTES), *other = make_disk("other", DISK_BYTES);
	struct etcd_cluster *etcd = real_etcd_start(1);
	const char *before;

	expect(MKFS("--name", "v", make_disk("tiny", 1 << 20)), 1, "too small");
	write_at(disk, 510, "\x55\xaa", 2);
	expect(MKFS("--name", "v", disk), 1, "partition table of type dos");
	write_at(disk, 1024, "\1\0\0\0\xff\x3f", 6);
	write_at(disk, 4086, "SWAPSPACE2", 10);
	expect(MKFS("--name", "v", disk), 1, "of type swap");
	ck_assert_str_eq(real_etcd_dump(), "");
	expect(MKFS("--force", "--name", "v", disk), 0, "made volume \"v\" of 64 MiB");

	real_etcd_put(WORDS(FORMAT_KEY, FORMAT_VALUE, MEMBER, MEMBER_VALUE("b")));
	before = real_etcd_dump();
	expect(MKFS("--name", "w", disk), 1, "holds the etlmfs volume \"v\"");
	expect(MKFS("--force", "--name", "w", disk), 1, "node n2 has mounted");
	expect(MKFS("--force", "--name", "v", other), 1, "etcd has a volume \"v\"");
	expect(MKFS("--force", "--name", "c", other), 1, "etcd has a cluster \"c\"");
	ck_assert_str_eq(real_etcd_dump(), before);

	etcd_cluster_ctl(etcd, WORDS("del", MEMBER), NULL, 0);
	real_etcd_put(WORDS(FS "arena/000000000000",
			    "used=0 counted=0 node=n2 boot=b machine= generation=1"));
	expect(MKFS("--force", "--name", "w", disk), 1, "node n2 never unmounted");
	real_etcd_put(WORDS("/etlm/v/node/doomed/n2/b", "stopped=yes machine="));
	expect(MKFS("--force", "--name", "w", disk), 0, "made volume \"w\"");
	/* The disk may have been a copy. */
	assert_contains(real_etcd_dump(), FS "super");
	real_etcd_put(WORDS("/etlm/w/fs/moves", "yes"));
	expect(MKFS("--force", "--name", "w", disk), 0, "made volume \"w\"");
	assert_lacks(real_etcd_dump(), "/etlm/w/fs/moves");

	unfinish(disk);
	expect(FSCK(disk), 8, "run mkfs.etlmfs again");
	expect(MKFS("--name", "w", disk), 0, "made volume \"w\"");
	expect(FSCK(disk), 0, "w: clean");
}
END_TEST

static void put_file(const char *disk)
{
	char bytes[2 * FS_BLOCK_BYTES] = "text";
	const char *extent = arena_printf(
		workspace.arena, "block=300 count=2 generation=1 sums=%016" PRIx64 "%016" PRIx64,
		XXH3_64bits(bytes, FS_BLOCK_BYTES),
		XXH3_64bits(bytes + FS_BLOCK_BYTES, FS_BLOCK_BYTES));

	write_at(disk, 300 * FS_BLOCK_BYTES, bytes, sizeof(bytes));
	real_etcd_put(
		WORDS(FS "next-inode", "3", FS "name/000000000001/a%1bb", "file inode=2",
		      FS "extent/000000000002/000000000000f", extent, FS "used/00000000012c",
		      "count=2 inode=2 offset=15", FS "inode/000000000002/attr",
		      "file mode=1a4 uid=0 gid=0 rdev=0 size=69632 blocks=2 reach=1 a=0+0 m=0+0 "
		      "c=0+0 stamp=0 xattrs=0 whole"));
}

START_TEST(fsck_names_damage_and_repairs_it_only_while_unmounted)
{
	const char *disk = make_disk("disk", DISK_BYTES), *before;
	struct etcd_cluster *etcd = real_etcd_start(1);

	expect(MKFS("--name", "v", disk), 0, "made volume");
	put_file(disk);
	expect(FSCK("--data", disk), 0, "2 inodes, 1 extents, 2 of 16128 blocks");
	write_at(disk, 301 * FS_BLOCK_BYTES, "x", 1);
	expect(FSCK("--data", disk), 4, "/a%1bb: bytes 65536 to 69631 have a wrong checksum");

	real_etcd_put(WORDS(FS "name/000000000001/a%1bb", "rubbish", MEMBER, MEMBER_VALUE("b")));
	before = real_etcd_dump();
	expect(FSCK("-n", disk), 4, "#2: it has no name");
	expect(FSCK("-a", disk), 0, "not checked or repaired");
	expect(FSCK("-y", disk), 8, "node n2 has \"v\" mounted");
	ck_assert_str_eq(real_etcd_dump(), before);

	etcd_cluster_ctl(etcd, WORDS("del", MEMBER), NULL, 0);
	expect(FSCK("-p", disk), 4, "belongs in /lost+found; repaired");
	expect(FSCK("-y", disk), 1, "is unreadable; repaired");
	expect(FSCK("--data", disk), 4, "/lost+found/#2: bytes");

	real_etcd_put(WORDS(FS "super", "version=1 uuid=" UUID " blocks=16384 arena=1024"));
	expect(FSCK(disk), 8, "has UUID " UUID);
	ck_assert_int_eq(truncate(disk, DISK_BYTES / 2), 0);
	expect(FSCK(disk), 8, "needs 16384");
}
END_TEST

/* Counts the keys in the spans of all reads: etcd walks them whatever the limit. */
static struct {
	struct etcd_transport real;
	etcd_reply_fn *done;
	size_t keys;
} walked;

static void count_reply(void *arg, const struct etcd_reply *reply)
{
	for (size_t i = 0; i < reply->result.count; i++)
		walked.keys += reply->result.results[i].total;
	walked.done(arg, reply);
}

static void count_txn(struct etcd_transport *self, const struct etcd_txn *txn, etcd_reply_fn *done,
		      void *arg)
{
	walked.done = done;
	walked.real.txn(self, txn, count_reply, arg);
}

START_TEST(finding_a_volume_walks_none_of_its_files)
{
	struct registry registry;
	struct problem problem;
	struct client client;
	struct config config;

	real_etcd_start(1);
	expect(MKFS("--name", "v", make_disk("disk", DISK_BYTES)), 0, "made volume");
	real_etcd_put_many(FS "name/000000000001/", 100, "", "entry");
	ck_assert_int_eq(registry_connect(&client, &config, workspace.config_path, &problem), 0);
	walked.real = *client.transport;
	client.transport->txn = count_txn;

	ck_assert_int_eq(registry_read(&registry, &client, "v", &problem), 0);
	ck_assert(registry.taken && !registry.super_error);
	ck_assert_uint_eq(walked.keys, 1);
	registry_fini(&registry);
	client_fini(&client);
	config_fini(&config);
}
END_TEST

static unsigned timeouts_left;

static void time_out_reply(void *arg, const struct etcd_reply *reply)
{
	const struct etcd_reply timeout = { .status = -ETIMEDOUT, .error = "no reply in time" };

	walked.done(arg, timeouts_left ? &timeout : reply);
	timeouts_left -= timeouts_left > 0;
}

static void time_out_txn(struct etcd_transport *self, const struct etcd_txn *txn,
			 etcd_reply_fn *done, void *arg)
{
	walked.done = done;
	walked.real.txn(self, txn, time_out_reply, arg);
}

START_TEST(fsck_outlasts_a_stall_of_etcd)
{
	struct registry registry;
	struct inspection inspection = { .registry = &registry };
	struct problem problem;
	struct client client;
	struct config config;

	real_etcd_start(1);
	expect(MKFS("--name", "v", make_disk("disk", DISK_BYTES)), 0, "made volume");
	ck_assert_int_eq(registry_connect(&client, &config, workspace.config_path, &problem), 0);
	ck_assert_int_eq(registry_read(&registry, &client, "v", &problem), 0);
	walked.real = *client.transport;
	client.transport->txn = time_out_txn;
	timeouts_left = 7;

	ck_assert_int_eq(inspection_run(&inspection, &problem), 0);
	ck_assert_uint_eq(inspection.totals.inodes, 1);
	registry_fini(&registry);
	client_fini(&client);
	config_fini(&config);
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("etlmfs's tools");
	TCase *tests = workspace_add_group(suite, "tools", teardown);

	tcase_add_test(tests, label_notices_any_change_and_a_newer_version);
	tcase_add_test(tests, mistakes_are_named_before_etcd_is_asked);
	tcase_add_test(tests, mkfs_erases_nothing_unasked_and_finishes_what_was_cut_short);
	tcase_add_test(tests, fsck_names_damage_and_repairs_it_only_while_unmounted);
	tcase_add_test(tests, finding_a_volume_walks_none_of_its_files);
	tcase_add_test(tests, fsck_outlasts_a_stall_of_etcd);
	return suite;
}
