// SPDX-License-Identifier: Apache-2.0
#include "fs/format/keys.h"

#include <inttypes.h>

#include "etcd/schema.h"

#define NUMBER "%012" PRIx64
#define HOLDER "%016" PRIx64 "-%" PRIu64

const char *fs_prefix(struct arena *arena, const char *volume)
{
	return arena_printf(arena, "%sfs/", schema_cluster_prefix(arena, volume));
}

const char *fs_key(struct arena *arena, const char *prefix, const char *single)
{
	return arena_printf(arena, "%s%s", prefix, single);
}

struct etcd_span fs_table(struct arena *arena, const char *prefix, const char *table)
{
	return etcd_prefix(arena, fs_key(arena, prefix, table));
}

struct etcd_span fs_rows(struct arena *arena, const char *prefix, const char *table, uint64_t inode)
{
	return etcd_prefix(arena, fs_row_key(arena, prefix, table, inode, ""));
}

struct etcd_span fs_many_rows(struct arena *arena, const char *prefix, const char *table,
			      uint64_t first, uint64_t last)
{
	return (struct etcd_span){ fs_row_key(arena, prefix, table, first, ""),
				   fs_rows(arena, prefix, table, last).end };
}

const char *fs_row_key(struct arena *arena, const char *prefix, const char *table, uint64_t inode,
		       const char *name)
{
	const char *escaped = fs_escape(arena, name, strlen(name));

	return arena_printf(arena, "%s%s" NUMBER "/%s", prefix, table, inode, escaped);
}

struct scan fs_scan_row(const char *prefix, const char *table, const struct etcd_kv *kv,
			uint64_t *inode)
{
	struct scan scan = scan_key(kv, prefix);

	scan_expect(&scan, table);
	*inode = scan_hex(&scan, FS_NUMBER_DIGITS);
	scan_expect(&scan, "/");
	return scan;
}

bool fs_parse_row_key(const char *prefix, const char *table, const struct etcd_kv *kv,
		      uint64_t *inode, char name[FS_MAX_NAME_BYTES + 1])
{
	struct scan scan = fs_scan_row(prefix, table, kv, inode);
	size_t size = fs_scan_escaped(&scan, name, FS_MAX_NAME_BYTES + 1);

	return scan_finished(&scan) && strlen(name) == size;
}

const char *fs_extent_key(struct arena *arena, const char *prefix, uint64_t inode, uint64_t offset)
{
	return arena_printf(arena, "%s" FS_EXTENTS NUMBER "/%013" PRIx64, prefix, inode, offset);
}

const char *fs_use_key(struct arena *arena, const char *prefix, uint64_t block)
{
	return arena_printf(arena, "%s" FS_USES NUMBER, prefix, block);
}

const char *fs_lock_key(struct arena *arena, const char *prefix, const struct fs_lock *lock)
{
	return arena_printf(arena, "%s" FS_LOCKS NUMBER "/%s/" HOLDER, prefix, lock->inode,
			    fs_mode_text(lock->mode), lock->holder.lease, lock->holder.serial);
}

struct etcd_span fs_locks_in_mode(struct arena *arena, const char *prefix, uint64_t inode,
				  enum fs_mode mode)
{
	return etcd_prefix(arena, arena_printf(arena, "%s" FS_LOCKS NUMBER "/%s/", prefix, inode,
					       fs_mode_text(mode)));
}

struct etcd_span fs_shares_of(struct arena *arena, const char *prefix, uint64_t inode,
			      int64_t lease)
{
	const char *shares = fs_locks_in_mode(arena, prefix, inode, FS_SHARED).key;

	return etcd_prefix(arena, arena_printf(arena, "%s%016" PRIx64 "-", shares, lease));
}

const char *fs_wait_key(struct arena *arena, const char *prefix, const struct fs_lock *wait)
{
	return arena_printf(arena, "%s" FS_WAITS NUMBER "/" HOLDER, prefix, wait->inode,
			    wait->holder.lease, wait->holder.serial);
}

const char *fs_session_key(struct arena *arena, const char *prefix, int64_t lease)
{
	return arena_printf(arena, "%s" FS_SESSIONS "%016" PRIx64, prefix, lease);
}

static bool is_plain(unsigned char byte)
{
	return byte > ' ' && byte <= '~' && byte != '%';
}

const char *fs_escape(struct arena *arena, const void *bytes, size_t size)
{
	static const char digits[] = "0123456789abcdef";
	const unsigned char *from = bytes;
	size_t escapes = 0;
	char *text, *to;

	for (size_t i = 0; i < size; i++)
		escapes += !is_plain(from[i]);
	text = to = arena_alloc(arena, size + 2 * escapes + 1);
	for (size_t i = 0; i < size; i++) {
		if (is_plain(from[i])) {
			*to++ = (char)from[i];
			continue;
		}
		*to++ = '%';
		*to++ = digits[from[i] >> 4];
		*to++ = digits[from[i] & 15];
	}
	return text;
}

size_t fs_scan_escaped(struct scan *scan, char *bytes, size_t capacity)
{
	size_t size = 0;

	while (!scan->failed && scan->next < scan->end && *scan->next != ' ') {
		unsigned char byte = *scan->next++;
		bool escaped = byte == '%';

		if (escaped)
			byte = scan_hex(scan, 2);
		scan->failed |= escaped == is_plain(byte) || size + 1 == capacity;
		if (!scan->failed)
			bytes[size++] = (char)byte;
	}
	bytes[size] = '\0';
	return size;
}
