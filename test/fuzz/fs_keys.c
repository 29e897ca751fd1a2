// SPDX-License-Identifier: Apache-2.0
/* Gives each key and value, and a device's label, to every parser of fs/format/. */
#include <endian.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "fs/format/label.h"
#include "fs/format/room.h"
#include "fuzz/fuzz.h"

#define PREFIX "/etlm/v/fs/"
#define SECTOR_BYTES 512

static void try_values(struct arena *arena, const struct etcd_kv *kv)
{
	struct timespec stamp;
	struct fs_links links;
	struct fs_entry entry;
	struct fs_attr attr;
	const char *bytes;
	uint64_t number;
	size_t size;

	if (fs_parse_attr(kv, &attr))
		SAME_VALUE(kv, fs_attr_value(arena, &attr));
	if (fs_parse_links(kv, &links))
		SAME_VALUE(kv, fs_links_value(arena, &links));
	if (fs_parse_stamp(kv, &stamp))
		SAME_VALUE(kv, fs_stamp_value(arena, stamp));
	if (fs_parse_number(kv, &number))
		SAME_VALUE(kv, fs_number_value(arena, number));
	if (fs_parse_entry(kv, &entry))
		SAME_VALUE(kv, fs_entry_value(arena, entry));
	bytes = fs_parse_bytes(arena, kv, &size);
	if (bytes)
		SAME_VALUE(kv, fs_bytes_value(arena, bytes, size));
}

static void try_rows(struct arena *arena, const struct etcd_kv *kv)
{
	char name[FS_MAX_NAME_BYTES + 1];
	struct fs_extent extent;
	struct fs_lock lock;
	struct fs_use use;
	uint64_t inode;

	if (fs_parse_row_key(PREFIX, FS_NAMES, kv, &inode, name))
		SAME_KEY(kv, fs_row_key(arena, PREFIX, FS_NAMES, inode, name));
	if (fs_parse_extent(PREFIX, kv, &extent)) {
		SAME_KEY(kv, fs_extent_key(arena, PREFIX, extent.inode, extent.offset));
		SAME_VALUE(kv, fs_extent_value(arena, &extent));
	}
	if (fs_parse_use(PREFIX, kv, &use)) {
		extent = (struct fs_extent){ .inode = use.inode,
					     .offset = use.offset,
					     .run = use.run };
		SAME_KEY(kv, fs_use_key(arena, PREFIX, use.run.block));
		SAME_VALUE(kv, fs_use_value(arena, &extent));
	}
	if (fs_parse_lock(PREFIX, kv, &lock))
		SAME_KEY(kv, fs_lock_key(arena, PREFIX, &lock));
	else if (fs_parse_wait(PREFIX, kv, &lock))
		SAME_KEY(kv, fs_wait_key(arena, PREFIX, &lock));
	else
		return;
	if (!kv->deleted)
		SAME_VALUE(kv, fs_lock_value(arena, &lock));
}

static void try_notices(struct arena *arena, const struct etcd_kv *kv)
{
	struct scan scan = scan_value(kv);
	struct fs_move move;
	uint64_t inode;

	for (const char *item = scan.next; fs_scan_move(&scan, &move); item = scan.next)
		fuzz_same(fs_move_item(arena, move.folder, move.name, move.inode), item,
			  scan.next - item);
	scan = scan_value(kv);
	for (const char *item = scan.next; fs_scan_release(&scan, &inode); item = scan.next)
		fuzz_same(fs_release_item(arena, inode), item, scan.next - item);
}

static void try_room(struct arena *arena, const struct etcd_kv *kv)
{
	struct node_name node;
	struct fs_arena record;
	struct fs_super super;
	struct fs_usage usage;
	enum fs_want want;
	unsigned version;
	uint64_t number;

	if (fs_parse_super(kv, &version, &super) == 0)
		SAME_VALUE(kv, fs_super_value(arena, &super));
	if (fs_parse_arena_key(PREFIX, FS_ARENAS, kv, &number))
		SAME_KEY(kv, fs_arena_key(arena, PREFIX, FS_ARENAS, number));
	if (fs_parse_node_key(PREFIX, FS_USAGES, kv, &node))
		SAME_KEY(kv, fs_node_key(arena, PREFIX, FS_USAGES, &node));
	if (fs_parse_arena(kv, &record))
		SAME_VALUE(kv, fs_arena_value(arena, &record));
	if (fs_parse_usage(kv, &usage))
		SAME_VALUE(kv, fs_usage_value(arena, &usage));
	if (fs_parse_want(kv, &want))
		SAME_VALUE(kv, fs_want_value(want));
}

static void try_all(struct arena *arena, const struct etcd_kv *kv)
{
	try_values(arena, kv);
	try_rows(arena, kv);
	try_notices(arena, kv);
	try_room(arena, kv);
}

void fuzz_fs_keys(struct arena *arena, const char *input, size_t size)
{
	fuzz_each_kv(arena, PREFIX, input, size, try_all);
}

static void try_label(const unsigned char block[FS_BLOCK_BYTES])
{
	unsigned char again[FS_BLOCK_BYTES];
	struct fs_label label;
	unsigned version;

	if (fs_parse_label(block, &version, &label))
		return;
	ASSERT(fs_volume_name_valid(label.volume));
	fs_encode_label(&label, again);
	ASSERT(memcmp(again, block, SECTOR_BYTES) == 0);
}

/* Also with the right checksum, which no mutation would hit on. */
void fuzz_label(struct arena *arena, const char *input, size_t size)
{
	unsigned char block[FS_BLOCK_BYTES] = { 0 };
	uint64_t sum;

	(void)arena;
	memcpy(block, input, MIN(size, sizeof(block)));
	try_label(block);
	sum = htole64(XXH3_64bits(block, SECTOR_BYTES - sizeof(sum)));
	memcpy(block + SECTOR_BYTES - sizeof(sum), &sum, sizeof(sum));
	try_label(block);
}
