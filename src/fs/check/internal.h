/* SPDX-License-Identifier: Apache-2.0 */
/* What an audit keeps of each key, and how its checks state a finding. */
#ifndef ETLM_FS_CHECK_INTERNAL_H
#define ETLM_FS_CHECK_INTERNAL_H

#include <uthash.h>

#include "base/must.h"
#include "fs/check/audit.h"
#include "fs/format/room.h"

/* A revision is 0 where there is no such key. */

struct seen_inode {
	uint64_t number;
	int64_t attr_revision, links_revision, parent_revision;
	uint64_t size, blocks, reach, parent;
	size_t first_extent, extent_count;
	const struct seen_name *name; /* the best of its names */
	uint32_t type;		      /* 0 unless its attributes are readable */
	uint32_t links, names;
	uint32_t xattr_bytes, xattr_bytes_seen;
	uint8_t state;
	bool has_target, has_children, is_orphan;
	bool is_repaired; /* .attr_revision is that of a repair */
	bool is_murky;	  /* one of its keys is unreadable */
	enum { PLACE_UNKNOWN, PLACE_ON_THE_WAY, PLACE_KNOWN } place : 8;
	UT_hash_handle hh;
};

struct seen_name {
	uint64_t folder, inode;
	int64_t revision;
	const char *text;
	uint32_t type;
};

/* Blocks, as an extent or a used/ record has them. */
struct seen_run {
	uint64_t block, inode, offset;
	int64_t revision;
	uint16_t count;
	bool zeros;
	bool is_paired;	   /* the two records agree */
	bool is_contested; /* another record has some of the blocks */
	bool is_dropped;
};

struct seen_key {
	const char *key;
	int64_t revision;
	uint64_t inode, number;
	struct node_name *node;
};

struct seen_keys {
	struct seen_key *list;
	size_t count;
};

struct seen_node {
	struct node_name name;
	uint64_t generation; /* 0 if it is unreadable */
	int64_t revision;
	UT_hash_handle hh;
};

struct fs_audit {
	struct arena *arena;
	const char *volume, *prefix, *generations;
	struct fs_super super;
	int64_t began;

	struct seen_inode *inodes;
	struct seen_name *names;
	struct seen_run *extents, *uses;
	size_t name_count, extent_count, use_count;
	struct seen_keys unreadable, opens;
	struct seen_keys strays; /* of inodes without attributes */
	struct seen_node *nodes;
	uint64_t next_inode, last_inode;
	int64_t next_inode_revision;
	int64_t inodes_counted; /* by the nodes' usage keys */
	struct seen_key usage;	/* any one of those */
	bool names_changed;	/* since .began, so that they cannot be counted */
	bool names_dropped;	/* by repairs, so that the next audit has to count them */
	struct fs_audit_totals totals;

	struct fs_audit_host *host;
	int error;
	unsigned steps;
	uint64_t lost_and_found;
};

#define CLAIM_MAX_RUNS 10

/* A finding in the making. */
struct claim {
	struct fs_audit *audit;
	struct etcd_txn *txn;
	struct arena *arena;
	struct seen_inode *inode; /* may be NULL */
	struct finding finding;
	bool counts_names, puts_attr;
	struct fs_run runs[CLAIM_MAX_RUNS];
	size_t run_count;
};

/* intake.c */

struct seen_inode *audit_find(const struct fs_audit *audit, uint64_t number);

/* claim.c */

/* False once the host has failed. */
bool audit_goes_on(struct fs_audit *audit);
/* Whether none of its own keys has been written since the audit began. */
bool inode_is_quiet(const struct fs_audit *audit, const struct seen_inode *inode);

/* It compares the inode's own keys. Its repair @needs that licence. */
struct claim claim_begin(struct fs_audit *audit, struct seen_inode *inode, enum licence needs);
const char *claim_key(const struct claim *claim, const char *table, const char *name);
void claim_if_inode_unchanged(struct claim *claim, const struct seen_inode *inode);
void claim_if_name_unchanged(struct claim *claim, const struct seen_name *name);
void claim_delete(struct claim *claim, const char *key, int64_t revision);
/* Whether its repair will be tried. */
bool claim_is_licensed(const struct claim *claim);
/* Reads a key for the repair; false if there will be none. */
bool claim_get(struct claim *claim, const char *key, struct etcd_result *found);
void claim_if_unlocked(struct claim *claim);
/* The inode's attributes, for a repair to change; false if there will be no repair. */
bool claim_get_attr(struct claim *claim, struct fs_attr *attr);
/* Those who hold the inode's lock know by this key's revision that their extents are stale. */
void claim_put_attr(struct claim *claim, const struct fs_attr *attr);
/* Reports it if it is true. Returns the revision of its repair, or 0. */
int64_t claim_end(struct claim *claim, const char *format, ...)
	__attribute__((format(printf, 2, 3)));

/* The checks, in the order that they run. */

void count_names(struct fs_audit *audit);  /* names.c */
void check_keys(struct fs_audit *audit);   /* inodes.c */
void check_blocks(struct fs_audit *audit); /* blocks.c */
void check_inodes(struct fs_audit *audit); /* inodes.c */
void check_names(struct fs_audit *audit);  /* names.c */

/* It has a name and other keys, or is the root, so that its attributes are worth making anew. */
bool inode_is_salvageable(const struct seen_inode *inode);

#endif
