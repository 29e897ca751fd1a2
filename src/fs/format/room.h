/* SPDX-License-Identifier: Apache-2.0 */
/* The keys by which nodes share out the device. Only an arena's owner is more than a hint. */
#ifndef ETLM_FS_FORMAT_ROOM_H
#define ETLM_FS_FORMAT_ROOM_H

#include "fs/format/keys.h"

/* Tables by an arena's number. */
#define FS_ARENAS "arena/"
#define FS_DRAINS "drained/" /* blocks freed there that its record still counts */
/* Tables by node. */
#define FS_USAGES "usage/"
#define FS_WANTS "want/"

/* An arena without a record has no owner, and has never been used. */
struct fs_arena {
	uint32_t used;
	int64_t counted; /* .used allows for all that was freed up to this revision */
	bool owned;
	struct identity owner;
	uint64_t generation;
};

struct fs_usage {
	uint64_t created, reaped; /* inodes, by this node ever */
	int64_t answered;	  /* the revision of the last want that it has heeded */
};

/* What a node that is out of room asks of the others. */
enum fs_want { FS_WANT_SPARE, FS_WANT_ALL, FS_WANT_LEVELS };

/* The size of an arena on a new volume of @blocks. */
uint32_t fs_arena_blocks(uint64_t blocks);
uint64_t fs_arena_count(const struct fs_super *super);
/* The blocks of an arena that files may have. */
struct fs_run fs_arena_run(const struct fs_super *super, uint64_t number);
/* Whether all of @run is among those of one arena. */
bool fs_run_in_bounds(const struct fs_super *super, struct fs_run run);

const char *fs_arena_key(struct arena *arena, const char *prefix, const char *table,
			 uint64_t number);
bool fs_parse_arena_key(const char *prefix, const char *table, const struct etcd_kv *kv,
			uint64_t *number);
const char *fs_node_key(struct arena *arena, const char *prefix, const char *table,
			const struct node_name *node);
bool fs_parse_node_key(const char *prefix, const char *table, const struct etcd_kv *kv,
		       struct node_name *node);

const char *fs_arena_value(struct arena *arena, const struct fs_arena *record);
bool fs_parse_arena(const struct etcd_kv *kv, struct fs_arena *record);
const char *fs_usage_value(struct arena *arena, const struct fs_usage *usage);
bool fs_parse_usage(const struct etcd_kv *kv, struct fs_usage *usage);
const char *fs_want_value(enum fs_want want);
bool fs_parse_want(const struct etcd_kv *kv, enum fs_want *want);

#endif
