// SPDX-License-Identifier: Apache-2.0
/* Damaged blocks and keys give EIO, and harm nothing else. */
#include "fs_sim/audit.h"
#include "fs_sim/script.h"
#include "sim/trace.h"

START_TEST(checksum_mismatch_gives_eio_and_names_the_file)
{
	uint64_t inode;

	script_start(0, 0, 0);
	MUST(a, SYS_MAKE, .path = "folder", .mode = S_IFDIR);
	put_file(a, "folder/my file", "text");
	put_file(a, "other", "sound");
	inode = inode_of(a, "folder/my file");
	for (uint64_t block = 0; block < rig->disk.block_count; block++)
		if (rig->disk.blocks[block].owner == inode)
			rig->disk.blocks[block].bytes[2] ^= 1;

	ck_assert_str_eq(get_file(b, "folder/my file"), "EIO");
	ck_assert_ptr_nonnull(strstr(rig->last_error, "checksum mismatch"));
	ck_assert_ptr_nonnull(strstr(rig->last_error, "path=/folder/my%20file"));
	ck_assert_str_eq(get_file(b, "other"), "sound");
	open_file(b, 0, "folder/my file", 0);
	ck_assert_int_eq(SYS(b, SYS_WRITE, .bytes = "T", .size = 1), -EIO);
	put_file(b, "folder/my file", "mended");
	ck_assert_str_eq(get_file(c, "folder/my file"), "mended");
}
END_TEST

static void make_one_of_each(void)
{
	MUST(a, SYS_MAKE, .path = "folder", .mode = S_IFDIR);
	MUST(a, SYS_MAKE, .path = "folder/inner", .mode = S_IFDIR);
	put_file(a, "folder/file", "text");
	MUST(a, SYS_LINK, .path = "folder/file", .other = "folder/link");
	MUST(a, SYS_SETXATTR, .path = "folder/file", .other = "user.x", .bytes = "1", .size = 1);
	MUST(a, SYS_SYMLINK, .path = "folder/symlink", .other = "file");
	node_unmount(a);
	audit_free(rig->audit);
	rig->audit = NULL;
}

/* Returns how many calls gave EIO. */
static unsigned use_one_of_each(void)
{
	struct call calls[] = {
		{ SYS_LIST, .path = "" },
		{ SYS_LIST, .path = "folder" },
		{ SYS_LIST, .path = "folder/inner" },
		{ SYS_STAT, .path = "folder/link" },
		{ SYS_READLINK, .path = "folder/symlink" },
		{ SYS_GETXATTR, .path = "folder/file", .other = "user.x" },
		{ SYS_SETXATTR, .path = "folder/file", .other = "user.x", .bytes = "" },
		{ SYS_OPEN, .path = "folder/file", .flags = O_RDWR },
		{ SYS_READ, .size = 4 },
		{ SYS_WRITE, .bytes = "T", .size = 1 },
		{ .kind = SYS_FSYNC },
		{ .kind = SYS_CLOSE },
		{ SYS_MAKE, .path = "new", .mode = S_IFDIR },
		{ SYS_RENAME, .path = "new", .other = "folder/inner/new" },
		{ SYS_UNLINK, .path = "folder/link" },
		{ SYS_UNLINK, .path = "folder/file" },
		{ SYS_UNLINK, .path = "folder/symlink" },
		{ .kind = SYS_STATFS },
	};
	unsigned failures = 0;

	for (size_t i = 0; i < ARRAY_SIZE(calls); i++) {
		failures += rig_call(b, &calls[i]) == -EIO;
		call_fini(&calls[i]);
	}
	rig_run(rig, 1000);
	SYS(b, .kind = SYS_UNMOUNT);
	return failures;
}

/* Number @index of the volume's keys, or NULL. It lives as long as the rig. */
static const struct etcd_kv *key_number(size_t index)
{
	const struct etcd_kv *kvs;

	return index < memory_etcd_peek(rig->etcd, fs_table(rig->arena, rig->prefix, ""), &kvs)
		       ? (struct etcd_kv *)arena_copy(rig->arena, &kvs[index], sizeof(*kvs))
		       : NULL;
}

static bool is_read_by_some_call(const char *key)
{
	static const char *const tables[] = { FS_INODES, FS_NAMES, FS_EXTENTS, FS_XATTRS,
					      FS_NEXT_INODE };

	for (size_t i = 0; i < ARRAY_SIZE(tables); i++)
		if (!strncmp(key + strlen(rig->prefix), tables[i], strlen(tables[i])))
			return true;
	return false;
}

/* With an odd @_i the key is deleted, which need not show. */
START_TEST(damage_to_any_key_gives_eio_and_no_crash)
{
	for (size_t index = 0;; index++) {
		const struct etcd_kv *kv;

		script_start(index, 0, 0);
		make_one_of_each();
		kv = key_number(index);
		if (!kv) {
			ck_assert_uint_gt(index, 15);
			ck_assert_uint_eq(use_one_of_each(), 0);
			return;
		}
		TRACE("%s is damaged", kv->key);
		memory_etcd_poke(rig->etcd, kv->key, _i ? NULL : "what is % this");
		if (!use_one_of_each())
			ck_assert_msg(_i || !is_read_by_some_call(kv->key), "%s", kv->key);
		else if (!_i)
			ck_assert_msg(strstr(rig->last_error, kv->key), "%s: %s", kv->key,
				      rig->last_error);
		rig_free(rig);
	}
}
END_TEST

void add_damage_cases(Suite *suite)
{
	TCase *tests = script_case(suite, "damage");

	tcase_add_test(tests, checksum_mismatch_gives_eio_and_names_the_file);
	tcase_add_loop_test(tests, damage_to_any_key_gives_eio_and_no_crash, 0, 2);
}
