/* SPDX-License-Identifier: Apache-2.0 */
/* Which blocks of one arena its owner may take. It may hold a free block to be busy. */
#ifndef ETLM_FS_SPACE_BLOCK_MAP_H
#define ETLM_FS_SPACE_BLOCK_MAP_H

#include "fs/format/records.h"

struct block_map {
	struct fs_run all;
	uint32_t free, taken;
	uint32_t next; /* after the last that was taken, from the start of .all */
	/* A scan may have seen what a commit up to here has freed, and the block be in use again.
	 */
	int64_t scanned;
	uint64_t *busy_bits, *taken_bits;
	/* During a scan: published before it began, and since then neither seen nor taken anew. */
	uint64_t *unseen_bits;
};

/* All is busy until a scan. The arena has been this node's since @revision. */
void block_map_init(struct block_map *map, struct fs_run all, int64_t revision);
void block_map_fini(struct block_map *map);

/* The first free run with @most blocks, or the longest of those that come next; or an empty one. */
struct fs_run block_map_find(const struct block_map *map, uint32_t most);
void block_map_take(struct block_map *map, struct fs_run run);
void block_map_untake(struct block_map *map, struct fs_run run);
void block_map_publish(struct block_map *map, struct fs_run run);
/* False if the news cannot be trusted to be the latest; then only a scan frees the blocks. */
bool block_map_free(struct block_map *map, struct fs_run run, int64_t revision);

/* All else may go on during a scan, which reads each used/ record of the arena after it begins. */
void block_map_begin_scan(struct block_map *map);
void block_map_see(struct block_map *map, struct fs_run run);
/* @revision is that of the scan's last read, or 0 to give it up. */
void block_map_end_scan(struct block_map *map, int64_t revision);

#endif
