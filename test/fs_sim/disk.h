/* SPDX-License-Identifier: Apache-2.0 */
/* The shared disk. It has a volatile cache, and a flush covers only the writes of its own node. */
#ifndef ETLM_TEST_FS_SIM_DISK_H
#define ETLM_TEST_FS_SIM_DISK_H

#include "fs/engine/job.h"

struct disk_block {
	char *bytes, *durable; /* NULL for zeros; the second counts only while it is cached */
	bool cached;
	unsigned writer;
	uint64_t ended; /* when the write of it was reported, by the disk's count */
	uint64_t owner; /* the inode whose extent names it, or 0 */
};

struct disk {
	struct disk_block *blocks;
	uint64_t block_count;
	uint64_t *cached; /* blocks */
	size_t cached_count;
	uint64_t writes_ended;
};

void disk_init(struct disk *disk, uint64_t blocks);
void disk_fini(struct disk *disk);

size_t disk_job_blocks(const struct fs_job *job);
void disk_read(const struct disk *disk, struct fs_job *job);
void disk_write(struct disk *disk, unsigned writer, const struct fs_job *job);
void disk_end_write(struct disk *disk, unsigned writer, const struct fs_job *job);
/* @writes_ended is as it was when the flush started. */
void disk_flush(struct disk *disk, unsigned writer, uint64_t writes_ended);
/* What the writer has in the cache never becomes durable, whatever a later flush says. */
void disk_fail_flush(struct disk *disk, unsigned writer);
/* Some of what is only in the cache is lost. */
void disk_lose_power(struct disk *disk);

#endif
