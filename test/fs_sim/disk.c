// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/disk.h"

#include <inttypes.h>
#include <stdlib.h>

#include "base/must.h"
#include "sim/trace.h"

static const char zeros[FS_BLOCK_BYTES];

void disk_init(struct disk *disk, uint64_t blocks)
{
	*disk = (struct disk){ .blocks = must_calloc(blocks, sizeof(*disk->blocks)),
			       .block_count = blocks };
}

void disk_fini(struct disk *disk)
{
	for (uint64_t i = 0; i < disk->block_count; i++) {
		free(disk->blocks[i].bytes);
		free(disk->blocks[i].durable);
	}
	free(disk->blocks);
	free(disk->cached);
}

size_t disk_job_blocks(const struct fs_job *job)
{
	size_t blocks = 0;

	for (unsigned i = 0; i < job->part_count; i++)
		blocks += job->parts[i].blocks;
	return blocks;
}

static char *job_bytes(const struct fs_job *job, size_t block)
{
	const struct fs_job_part *part = job->parts;

	for (; block >= part->blocks; part++)
		block -= part->blocks;
	return (char *)part->bytes + block * FS_BLOCK_BYTES;
}

void disk_read(const struct disk *disk, struct fs_job *job)
{
	for (size_t i = disk_job_blocks(job); i--;) {
		const char *bytes = disk->blocks[job->block + i].bytes;

		memcpy(job_bytes(job, i), bytes ? bytes : zeros, FS_BLOCK_BYTES);
	}
}

void disk_write(struct disk *disk, unsigned writer, const struct fs_job *job)
{
	for (size_t i = disk_job_blocks(job); i--;) {
		struct disk_block *block = &disk->blocks[job->block + i];
		const char *bytes = job_bytes(job, i);

		REQUIRE(!block->owner, "%c writes block %" PRIu64 ", which inode %" PRIu64 " has",
			'A' + writer, job->block + i, block->owner);
		if (block->cached) {
			free(block->bytes);
		} else {
			block->durable = block->bytes;
			*APPEND(disk->cached, disk->cached_count) = job->block + i;
		}
		block->bytes = NULL;
		if (memcmp(bytes, zeros, FS_BLOCK_BYTES) != 0)
			block->bytes =
				memcpy(must_resize(NULL, 1, FS_BLOCK_BYTES), bytes, FS_BLOCK_BYTES);
		block->cached = true;
		block->writer = writer;
		block->ended = UINT64_MAX;
	}
}

void disk_end_write(struct disk *disk, unsigned writer, const struct fs_job *job)
{
	disk->writes_ended++;
	for (size_t i = disk_job_blocks(job); i--;)
		if (disk->blocks[job->block + i].writer == writer)
			disk->blocks[job->block + i].ended = disk->writes_ended;
}

static void block_settle(struct disk_block *block, bool kept)
{
	free(kept ? block->durable : block->bytes);
	if (!kept)
		block->bytes = block->durable;
	block->durable = NULL;
	block->cached = false;
}

void disk_flush(struct disk *disk, unsigned writer, uint64_t writes_ended)
{
	size_t left = 0;

	for (size_t i = 0; i < disk->cached_count; i++) {
		struct disk_block *block = &disk->blocks[disk->cached[i]];

		if (block->writer == writer && block->ended <= writes_ended)
			block_settle(block, true);
		else
			disk->cached[left++] = disk->cached[i];
	}
	disk->cached_count = left;
}

void disk_fail_flush(struct disk *disk, unsigned writer)
{
	for (size_t i = 0; i < disk->cached_count; i++)
		if (disk->blocks[disk->cached[i]].writer == writer)
			disk->blocks[disk->cached[i]].ended = UINT64_MAX;
}

void disk_lose_power(struct disk *disk)
{
	while (disk->cached_count)
		block_settle(&disk->blocks[disk->cached[--disk->cached_count]], sim_one_in(2));
}
