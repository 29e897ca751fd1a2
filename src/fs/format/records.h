/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The values that an etlmfs volume keeps in etcd, as docs/etlmfs-format.md describes them. A parser
 * accepts exactly what the matching formatter writes. Strings come from the arena.
 */
#ifndef ETLM_FS_FORMAT_RECORDS_H
#define ETLM_FS_FORMAT_RECORDS_H

#include <time.h>

#include "cluster/identity.h"
#include "etcd/txn.h"

#define FS_FORMAT_VERSION 1

#define FS_BLOCK_BYTES 4096
/* Of a file, aligned: what a write replaces, and the most that one checksum covers. */
#define FS_WINDOW_BLOCKS 16
#define FS_WINDOW_BYTES ((uint64_t)FS_WINDOW_BLOCKS * FS_BLOCK_BYTES)
/* Of a file, aligned: no extent leaves it. An arena's size is a multiple of it. */
#define FS_SEGMENT_BLOCKS 1024
#define FS_SEGMENT_WINDOWS (FS_SEGMENT_BLOCKS / FS_WINDOW_BLOCKS)
#define FS_SEGMENT_BYTES ((uint64_t)FS_SEGMENT_BLOCKS * FS_BLOCK_BYTES)

#define FS_ROOT 1
#define FS_MAX_INODE ((1ULL << 48) - 1)
/* Numbers from here on are no inodes. Each stands, in locks only, for a range of them. */
#define FS_FIRST_RANGE (1ULL << 47)
#define FS_RANGE_INODES 512
#define FS_MAX_BLOCKS (1ULL << 48)
#define FS_MAX_FILE_BYTES (1ULL << 62)
#define FS_MAX_NAME_BYTES 255
#define FS_MAX_LINKS 65000

static inline bool fs_is_range(uint64_t number)
{
	return number >= FS_FIRST_RANGE;
}

static inline uint64_t fs_range_of(uint64_t inode)
{
	return FS_FIRST_RANGE + inode / FS_RANGE_INODES;
}

static inline uint64_t fs_range_start(uint64_t range)
{
	return (range - FS_FIRST_RANGE) * FS_RANGE_INODES;
}

/* Blocks of the device. */
struct fs_run {
	uint64_t block;
	uint32_t count;
};

struct fs_super {
	char uuid[UUID_TEXT_BYTES];
	uint64_t blocks; /* of the device, the label's included */
	uint32_t arena_blocks;
};

enum fs_state {
	FS_WHOLE,
	FS_TRIMMING, /* extents in segments that start at or past the size are dead */
	FS_REAPING,  /* the inode is dead, with all its extents */
	FS_STATES,
};

/* Changed only under the exclusive lock, and along with every change of extents or xattrs. */
struct fs_attr {
	uint32_t mode, uid, gid;
	uint64_t rdev, size;
	uint64_t blocks; /* in its extents */
	uint64_t reach;	 /* it has no extent in this segment or a later one */
	struct timespec atime, mtime, ctime;
	int64_t stamp; /* a folder's times allow for its stamp key up to this revision */
	uint32_t xattr_bytes;
	enum fs_state state;
};

/* An inode without this record has one name. */
struct fs_links {
	uint32_t count;
	struct timespec changed;
};

/* What a name leads to. */
struct fs_entry {
	uint64_t inode;
	uint32_t type; /* the S_IFMT bits */
};

struct fs_extent {
	uint64_t inode, offset; /* in blocks of the file */
	struct fs_run run;
	uint64_t generation; /* of the node that wrote it */
	bool zeros;	     /* allocated and never written; it has no sums */
	/* XXH3 of what it has of each window that it touches, in order. */
	uint64_t sums[FS_SEGMENT_WINDOWS];
};

/* The reverse of an extent, written and deleted along with it. All other blocks are free. */
struct fs_use {
	struct fs_run run;
	uint64_t inode, offset;
};

enum fs_mode { FS_UNLOCKED, FS_SHARED, FS_EXCLUSIVE };

struct fs_holder {
	int64_t lease;
	uint64_t serial;
};

/* A lock that is held, or one that is waited for. */
struct fs_lock {
	uint64_t inode;
	struct fs_holder holder;
	enum fs_mode mode;
	struct node_name node;
	uint32_t pid;	   /* whose request it was first for, or 0 */
	uint64_t since_ms; /* Unix time, by that node's clock */
};

/* A name has been removed, replaced or added to an inode that had one already. */
struct fs_move {
	uint64_t folder, inode;
	char name[FS_MAX_NAME_BYTES + 1];
};

const char *fs_super_value(struct arena *arena, const struct fs_super *super);
/* 0; -EPROTONOSUPPORT for a newer version; -EINVAL. @version is set unless -EINVAL. */
int fs_parse_super(const struct etcd_kv *kv, unsigned *version, struct fs_super *super);

const char *fs_attr_value(struct arena *arena, const struct fs_attr *attr);
bool fs_parse_attr(const struct etcd_kv *kv, struct fs_attr *attr);
const char *fs_links_value(struct arena *arena, const struct fs_links *links);
bool fs_parse_links(const struct etcd_kv *kv, struct fs_links *links);
const char *fs_stamp_value(struct arena *arena, struct timespec time);
bool fs_parse_stamp(const struct etcd_kv *kv, struct timespec *time);

/* For next-inode, a parent (inode numbers) and an open reference (the node's generation). */
const char *fs_number_value(struct arena *arena, uint64_t number);
bool fs_parse_number(const struct etcd_kv *kv, uint64_t *number);
/* For a link's target and an xattr. The bytes gain a NUL; NULL if unreadable. */
const char *fs_bytes_value(struct arena *arena, const void *bytes, size_t size);
const char *fs_parse_bytes(struct arena *arena, const struct etcd_kv *kv, size_t *size);

const char *fs_entry_value(struct arena *arena, struct fs_entry entry);
bool fs_parse_entry(const struct etcd_kv *kv, struct fs_entry *entry);

/* These parsers read the key too, which starts with the volume's @prefix. */

unsigned fs_extent_windows(const struct fs_extent *extent);
const char *fs_extent_value(struct arena *arena, const struct fs_extent *extent);
bool fs_parse_extent(const char *prefix, const struct etcd_kv *kv, struct fs_extent *extent);
const char *fs_use_value(struct arena *arena, const struct fs_extent *extent);
bool fs_parse_use(const char *prefix, const struct etcd_kv *kv, struct fs_use *use);

const char *fs_mode_text(enum fs_mode mode);
const char *fs_lock_value(struct arena *arena, const struct fs_lock *lock);
bool fs_parse_lock(const char *prefix, const struct etcd_kv *kv, struct fs_lock *lock);
/* Sets .inode and .holder even for a deletion, which has no value. */
bool fs_parse_wait(const char *prefix, const struct etcd_kv *kv, struct fs_lock *wait);

/* A notice is its items, one after the other. */
struct scan;
const char *fs_move_item(struct arena *arena, uint64_t folder, const char *name, uint64_t inode);
bool fs_scan_move(struct scan *scan, struct fs_move *move);
const char *fs_release_item(struct arena *arena, uint64_t inode);
bool fs_scan_release(struct scan *scan, uint64_t *inode);

/* Adds the keys of an empty volume to @branch. */
void fs_put_new_volume(struct etcd_branch *branch, const char *prefix, const struct fs_super *super,
		       const struct fs_attr *root);

#endif
