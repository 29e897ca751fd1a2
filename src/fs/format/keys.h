/* SPDX-License-Identifier: Apache-2.0 */
/* The keys of an etlmfs volume. All start with its @prefix. Strings come from the arena. */
#ifndef ETLM_FS_FORMAT_KEYS_H
#define ETLM_FS_FORMAT_KEYS_H

#include "etcd/scan.h"
#include "fs/format/records.h"

/* Single keys. */
#define FS_SUPER "super"
#define FS_NEXT_INODE "next-inode"
#define FS_MOVES "moves" /* rewritten whenever a folder is renamed */

/* Tables whose keys go on with an inode's number, and then with... */
#define FS_INODES "inode/"    /* one of the parts below */
#define FS_NAMES "name/"      /* a name in that folder */
#define FS_EXTENTS "extent/"  /* an offset */
#define FS_XATTRS "xattr/"    /* the attribute's name */
#define FS_OPENS "open/"      /* a node; void once that node's generation has been raised */
#define FS_LOCKS "lock/"      /* a mode and a holder */
#define FS_WAITS "news/wait/" /* a holder */
#define FS_ORPHANS "orphan/"  /* nothing: the inode has no name left */

/* The parts of an inode. */
#define FS_ATTR "attr"
#define FS_LINKS "links"
#define FS_PARENT "parent" /* a folder has it for as long as it has a name */
#define FS_STAMP "stamp"   /* when a folder's names last changed */
#define FS_TARGET "target"

/* Other tables. Every node watches all that starts with FS_NEWS. */
#define FS_USES "used/" /* by block */
#define FS_RECEIPTS "receipt/"
#define FS_NEWS "news/"
#define FS_MOVED "news/moved/"	     /* by node */
#define FS_RELEASED "news/released/" /* by node */
#define FS_SESSIONS "news/session/"  /* by lease */

/* The value of a key that says all by being there. */
#define FS_MARK "yes"

/* A volume is a cluster of its own, and has that cluster's name. */
const char *fs_prefix(struct arena *arena, const char *volume);

const char *fs_key(struct arena *arena, const char *prefix, const char *single);
struct etcd_span fs_table(struct arena *arena, const char *prefix, const char *table);
/* All that @table has of one inode. */
struct etcd_span fs_rows(struct arena *arena, const char *prefix, const char *table,
			 uint64_t inode);
/* The same for the inodes from @first to @last. */
struct etcd_span fs_many_rows(struct arena *arena, const char *prefix, const char *table,
			      uint64_t first, uint64_t last);
/* @name is a part, a file's or an xattr's name, or a node's; "" for an orphan. */
const char *fs_row_key(struct arena *arena, const char *prefix, const char *table, uint64_t inode,
		       const char *name);
bool fs_parse_row_key(const char *prefix, const char *table, const struct etcd_kv *kv,
		      uint64_t *inode, char name[FS_MAX_NAME_BYTES + 1]);

const char *fs_extent_key(struct arena *arena, const char *prefix, uint64_t inode, uint64_t offset);
const char *fs_use_key(struct arena *arena, const char *prefix, uint64_t block);

const char *fs_lock_key(struct arena *arena, const char *prefix, const struct fs_lock *lock);
struct etcd_span fs_locks_in_mode(struct arena *arena, const char *prefix, uint64_t inode,
				  enum fs_mode mode);
/* The shared locks of one session. */
struct etcd_span fs_shares_of(struct arena *arena, const char *prefix, uint64_t inode,
			      int64_t lease);
const char *fs_wait_key(struct arena *arena, const char *prefix, const struct fs_lock *wait);
const char *fs_session_key(struct arena *arena, const char *prefix, int64_t lease);

/* For the formatters and parsers of values. */

#define FS_NUMBER_DIGITS 12 /* of an inode or a block of the device, in hex */
#define FS_OFFSET_DIGITS 13

/* Printable ASCII without spaces: any other byte, and '%', becomes %xx. */
const char *fs_escape(struct arena *arena, const void *bytes, size_t size);
/* Up to a space or the end. Fails if @capacity has no room for the bytes and a NUL. */
size_t fs_scan_escaped(struct scan *scan, char *bytes, size_t capacity);
/* Reads a key up to what follows the inode's number. */
struct scan fs_scan_row(const char *prefix, const char *table, const struct etcd_kv *kv,
			uint64_t *inode);

#endif
