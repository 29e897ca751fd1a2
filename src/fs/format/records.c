// SPDX-License-Identifier: Apache-2.0
#include "fs/format/records.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <sys/stat.h>

#include "base/must.h"
#include "fs/format/keys.h"

#define NANOSECONDS 1000000000
#define TIME "%" PRId64 "+%ld"
#define TIME_OF(time) (int64_t)(time).tv_sec, (time).tv_nsec
#define SUM_DIGITS 16

static const char *const type_words[] = { "file",   "folder", "link", "fifo",
					  "socket", "char",   "block" };
static const uint32_t type_bits[] = {
	S_IFREG, S_IFDIR, S_IFLNK, S_IFIFO, S_IFSOCK, S_IFCHR, S_IFBLK
};
static const char *const state_words[FS_STATES] = { "whole", "trimming", "reaping" };
static const char *const mode_words[] = { [FS_SHARED] = "PR", [FS_EXCLUSIVE] = "EX" };

static const char *type_text(uint32_t mode)
{
	size_t i = 0;

	while (type_bits[i] != (mode & S_IFMT))
		ASSERT(++i < ARRAY_SIZE(type_bits));
	return type_words[i];
}

static uint32_t scan_type(struct scan *scan)
{
	return type_bits[scan_choice(scan, type_words, ARRAY_SIZE(type_words))];
}

static uint64_t scan_inode(struct scan *scan, const char *label)
{
	uint64_t inode = scan_number(scan, label, FS_MAX_INODE);

	scan->failed |= !inode;
	return inode;
}

static struct timespec scan_time(struct scan *scan, const char *label)
{
	uint64_t seconds;
	bool negative;

	scan_expect(scan, label);
	negative = scan_accept(scan, "-");
	seconds = scan_decimal(scan, (uint64_t)INT64_MAX + negative);
	scan->failed |= negative && !seconds;
	return (struct timespec){ (time_t)(negative ? -seconds : seconds),
				  (long)scan_number(scan, "+", NANOSECONDS - 1) };
}

const char *fs_super_value(struct arena *arena, const struct fs_super *super)
{
	return arena_printf(arena, "version=%d uuid=%s blocks=%" PRIu64 " arena=%" PRIu32,
			    FS_FORMAT_VERSION, super->uuid, super->blocks, super->arena_blocks);
}

int fs_parse_super(const struct etcd_kv *kv, unsigned *version, struct fs_super *super)
{
	struct scan scan = scan_value(kv);

	*version = scan_number(&scan, "version=", UINT_MAX);
	if (*version > FS_FORMAT_VERSION)
		return -EPROTONOSUPPORT;
	scan_expect(&scan, " uuid=");
	scan_name(&scan, super->uuid, sizeof(super->uuid));
	super->blocks = scan_number(&scan, " blocks=", FS_MAX_BLOCKS);
	super->arena_blocks = scan_number(&scan, " arena=", UINT32_MAX);
	if (!*version || !super->arena_blocks || super->arena_blocks % FS_SEGMENT_BLOCKS)
		return -EINVAL;
	return scan_finished(&scan) ? 0 : -EINVAL;
}

const char *fs_attr_value(struct arena *arena, const struct fs_attr *attr)
{
	return arena_printf(arena,
			    "%s mode=%03" PRIx32 " uid=%" PRIu32 " gid=%" PRIu32 " rdev=%" PRIu64
			    " size=%" PRIu64 " blocks=%" PRIu64 " reach=%" PRIu64 " a=" TIME
			    " m=" TIME " c=" TIME " stamp=%" PRId64 " xattrs=%" PRIu32 " %s",
			    type_text(attr->mode), attr->mode & ALLPERMS, attr->uid, attr->gid,
			    attr->rdev, attr->size, attr->blocks, attr->reach, TIME_OF(attr->atime),
			    TIME_OF(attr->mtime), TIME_OF(attr->ctime), attr->stamp,
			    attr->xattr_bytes, state_words[attr->state]);
}

bool fs_parse_attr(const struct etcd_kv *kv, struct fs_attr *attr)
{
	struct scan scan = scan_value(kv);

	attr->mode = scan_type(&scan);
	scan_expect(&scan, " mode=");
	attr->mode |= scan_hex(&scan, 3);
	attr->uid = scan_number(&scan, " uid=", UINT32_MAX);
	attr->gid = scan_number(&scan, " gid=", UINT32_MAX);
	attr->rdev = scan_number(&scan, " rdev=", UINT64_MAX);
	attr->size = scan_number(&scan, " size=", FS_MAX_FILE_BYTES);
	attr->blocks = scan_number(&scan, " blocks=", FS_MAX_BLOCKS);
	attr->reach = scan_number(&scan, " reach=", FS_MAX_FILE_BYTES / FS_SEGMENT_BYTES);
	attr->atime = scan_time(&scan, " a=");
	attr->mtime = scan_time(&scan, " m=");
	attr->ctime = scan_time(&scan, " c=");
	attr->stamp = (int64_t)scan_number(&scan, " stamp=", INT64_MAX);
	attr->xattr_bytes = scan_number(&scan, " xattrs=", UINT32_MAX);
	scan_expect(&scan, " ");
	attr->state = scan_choice(&scan, state_words, FS_STATES);
	return scan_finished(&scan);
}

const char *fs_links_value(struct arena *arena, const struct fs_links *links)
{
	return arena_printf(arena, "count=%" PRIu32 " c=" TIME, links->count,
			    TIME_OF(links->changed));
}

bool fs_parse_links(const struct etcd_kv *kv, struct fs_links *links)
{
	struct scan scan = scan_value(kv);

	links->count = scan_number(&scan, "count=", FS_MAX_LINKS);
	links->changed = scan_time(&scan, " c=");
	return scan_finished(&scan);
}

const char *fs_stamp_value(struct arena *arena, struct timespec time)
{
	return arena_printf(arena, "m=" TIME, TIME_OF(time));
}

bool fs_parse_stamp(const struct etcd_kv *kv, struct timespec *time)
{
	struct scan scan = scan_value(kv);

	*time = scan_time(&scan, "m=");
	return scan_finished(&scan);
}

const char *fs_number_value(struct arena *arena, uint64_t number)
{
	return arena_printf(arena, "%" PRIu64, number);
}

bool fs_parse_number(const struct etcd_kv *kv, uint64_t *number)
{
	struct scan scan = scan_value(kv);

	*number = scan_decimal(&scan, INT64_MAX);
	return scan_finished(&scan);
}

const char *fs_bytes_value(struct arena *arena, const void *bytes, size_t size)
{
	return fs_escape(arena, bytes, size);
}

const char *fs_parse_bytes(struct arena *arena, const struct etcd_kv *kv, size_t *size)
{
	struct scan scan = scan_value(kv);
	char *bytes = arena_alloc(arena, kv->value_size + 1);

	*size = fs_scan_escaped(&scan, bytes, kv->value_size + 1);
	return scan_finished(&scan) ? bytes : NULL;
}

const char *fs_entry_value(struct arena *arena, struct fs_entry entry)
{
	return arena_printf(arena, "%s inode=%" PRIu64, type_text(entry.type), entry.inode);
}

bool fs_parse_entry(const struct etcd_kv *kv, struct fs_entry *entry)
{
	struct scan scan = scan_value(kv);

	entry->type = scan_type(&scan);
	entry->inode = scan_inode(&scan, " inode=");
	return scan_finished(&scan) && !fs_is_range(entry->inode);
}

unsigned fs_extent_windows(const struct fs_extent *extent)
{
	return (extent->offset + extent->run.count - 1) / FS_WINDOW_BLOCKS -
	       extent->offset / FS_WINDOW_BLOCKS + 1;
}

const char *fs_extent_value(struct arena *arena, const struct fs_extent *extent)
{
	char sums[FS_SEGMENT_WINDOWS * SUM_DIGITS + 1] = "none";

	for (unsigned i = 0; !extent->zeros && i < fs_extent_windows(extent); i++)
		snprintf(sums + i * SUM_DIGITS, SUM_DIGITS + 1, "%016" PRIx64, extent->sums[i]);
	return arena_printf(arena,
			    "block=%" PRIu64 " count=%" PRIu32 " generation=%" PRIu64 " sums=%s",
			    extent->run.block, extent->run.count, extent->generation, sums);
}

static bool fits_a_segment(uint64_t offset, uint32_t count)
{
	return count && offset < FS_MAX_FILE_BYTES / FS_BLOCK_BYTES &&
	       offset % FS_SEGMENT_BLOCKS + count <= FS_SEGMENT_BLOCKS;
}

bool fs_parse_extent(const char *prefix, const struct etcd_kv *kv, struct fs_extent *extent)
{
	struct scan key = fs_scan_row(prefix, FS_EXTENTS, kv, &extent->inode);
	struct scan scan = scan_value(kv);

	extent->offset = scan_hex(&key, FS_OFFSET_DIGITS);
	extent->run.block = scan_number(&scan, "block=", FS_MAX_BLOCKS - 1);
	extent->run.count = scan_number(&scan, " count=", FS_SEGMENT_BLOCKS);
	extent->generation = scan_number(&scan, " generation=", INT64_MAX);
	scan_expect(&scan, " sums=");
	extent->zeros = scan_accept(&scan, "none");
	if (!scan_finished(&key) || !fits_a_segment(extent->offset, extent->run.count))
		return false;
	for (unsigned i = 0; i < fs_extent_windows(extent); i++)
		extent->sums[i] = extent->zeros ? 0 : scan_hex(&scan, SUM_DIGITS);
	return scan_finished(&scan);
}

const char *fs_use_value(struct arena *arena, const struct fs_extent *extent)
{
	return arena_printf(arena, "count=%" PRIu32 " inode=%" PRIu64 " offset=%" PRIu64,
			    extent->run.count, extent->inode, extent->offset);
}

bool fs_parse_use(const char *prefix, const struct etcd_kv *kv, struct fs_use *use)
{
	struct scan key = scan_key(kv, prefix);
	struct scan scan = scan_value(kv);

	scan_expect(&key, FS_USES);
	use->run.block = scan_hex(&key, FS_NUMBER_DIGITS);
	use->run.count = scan_number(&scan, "count=", FS_SEGMENT_BLOCKS);
	use->inode = scan_inode(&scan, " inode=");
	use->offset = scan_number(&scan, " offset=", UINT64_MAX);
	return scan_finished(&key) && scan_finished(&scan) &&
	       fits_a_segment(use->offset, use->run.count);
}

const char *fs_mode_text(enum fs_mode mode)
{
	return mode_words[mode];
}

const char *fs_lock_value(struct arena *arena, const struct fs_lock *lock)
{
	return arena_printf(arena, "mode=%s node=%s pid=%" PRIu32 " since=%" PRIu64,
			    fs_mode_text(lock->mode), lock->node.text, lock->pid, lock->since_ms);
}

static enum fs_mode scan_mode(struct scan *scan)
{
	return scan_choice(scan, mode_words, ARRAY_SIZE(mode_words));
}

/* @key has been read up to the holder. */
static bool parse_holding(struct scan *key, const struct etcd_kv *kv, struct fs_lock *lock)
{
	struct scan scan = scan_value(kv);

	lock->holder.lease = (int64_t)scan_hex(key, 16);
	lock->holder.serial = scan_number(key, "-", UINT64_MAX);
	if (kv->deleted)
		return scan_finished(key);
	scan_expect(&scan, "mode=");
	lock->mode = scan_mode(&scan);
	scan_expect(&scan, " node=");
	scan_name(&scan, lock->node.text, sizeof(lock->node.text));
	lock->pid = scan_number(&scan, " pid=", UINT32_MAX);
	lock->since_ms = scan_number(&scan, " since=", UINT64_MAX);
	return scan_finished(key) && scan_finished(&scan);
}

bool fs_parse_lock(const char *prefix, const struct etcd_kv *kv, struct fs_lock *lock)
{
	struct scan key = fs_scan_row(prefix, FS_LOCKS, kv, &lock->inode);
	enum fs_mode mode = lock->mode = scan_mode(&key);

	scan_expect(&key, "/");
	return parse_holding(&key, kv, lock) && lock->mode == mode;
}

bool fs_parse_wait(const char *prefix, const struct etcd_kv *kv, struct fs_lock *wait)
{
	struct scan key = fs_scan_row(prefix, FS_WAITS, kv, &wait->inode);

	return parse_holding(&key, kv, wait);
}

const char *fs_move_item(struct arena *arena, uint64_t folder, const char *name, uint64_t inode)
{
	const char *escaped = fs_escape(arena, name, strlen(name));

	return arena_printf(arena, "%" PRIu64 ":%" PRIu64 "/%s ", inode, folder, escaped);
}

bool fs_scan_move(struct scan *scan, struct fs_move *move)
{
	size_t size;

	move->inode = scan_inode(scan, "");
	move->folder = scan_inode(scan, ":");
	scan_expect(scan, "/");
	size = fs_scan_escaped(scan, move->name, sizeof(move->name));
	scan->failed |= strlen(move->name) != size;
	scan_expect(scan, " ");
	return !scan->failed;
}

const char *fs_release_item(struct arena *arena, uint64_t inode)
{
	return arena_printf(arena, "%" PRIu64 " ", inode);
}

bool fs_scan_release(struct scan *scan, uint64_t *inode)
{
	*inode = scan_inode(scan, "");
	scan_expect(scan, " ");
	return !scan->failed;
}

void fs_put_new_volume(struct etcd_branch *branch, const char *prefix, const struct fs_super *super,
		       const struct fs_attr *root)
{
	struct arena *arena = branch->arena;

	etcd_put(branch, fs_key(arena, prefix, FS_SUPER), fs_super_value(arena, super));
	etcd_put(branch, fs_key(arena, prefix, FS_NEXT_INODE), fs_number_value(arena, FS_ROOT + 1));
	etcd_put(branch, fs_row_key(arena, prefix, FS_INODES, FS_ROOT, FS_ATTR),
		 fs_attr_value(arena, root));
	etcd_put(branch, fs_row_key(arena, prefix, FS_INODES, FS_ROOT, FS_PARENT),
		 fs_number_value(arena, FS_ROOT));
}
