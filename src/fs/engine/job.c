// SPDX-License-Identifier: Apache-2.0
#include "fs/engine/job.h"

#include <xxhash.h>

#include "fs/engine/internal.h"

#define JOB_BLOCKS (FS_MAX_IO_BYTES / FS_BLOCK_BYTES)

void fs_job_sum(struct fs_job *job)
{
	for (struct fs_job_part *part = job->parts; part < job->parts + job->part_count; part++)
		part->sum = XXH3_64bits(part->bytes, (size_t)part->blocks * FS_BLOCK_BYTES);
}

void fs_job_end(struct fs_job *job)
{
	job->ended = true;
	fiber_wake(&job->waiter);
	if (job->on_end)
		job->on_end(job);
}

void job_start(struct fs *fs, struct fs_job *job)
{
	if (fs_has_failed(fs)) {
		job->error = -EIO;
		fs_job_end(job);
	} else {
		fs->host->start(fs->host, job);
	}
}

int job_await(struct fs_job *job)
{
	while (!job->ended)
		fiber_wait(&job->waiter, FIBER_FOREVER);
	return job->error;
}

int job_run(struct fs *fs, struct fs_job *job)
{
	job_start(fs, job);
	return job_await(job);
}

/* All who ask while one flush is under way share the next. */
int device_flush(struct fs *fs, uint64_t flushes_before)
{
	const uint64_t needed = fs->flushes_started + 1;

	while (fs->flushes_ended < needed) {
		struct fs_job job = { .kind = FS_JOB_FLUSH };

		if (fs->flushes_started > fs->flushes_ended) {
			fiber_wait(&fs->flushed, FIBER_FOREVER);
			continue;
		}
		fs->flushes_started++;
		if (job_run(fs, &job))
			fs->flush_failed = fs->flushes_started;
		fs->flushes_ended++;
		fiber_wake(&fs->flushed);
	}
	/* Any flush since they began may have been the one to report that these writes failed. */
	return fs->flush_failed > flushes_before ? -EIO : 0;
}

void transfer_add(struct transfer *transfer, struct piece *piece, void *bytes)
{
	*APPEND(transfer->items, transfer->count) = (struct transfer_item){ piece, bytes };
}

/* Returns how many jobs the items make. */
static size_t transfer_plan(const struct transfer *transfer, struct fs_job *jobs,
			    struct fs_job_part *parts)
{
	struct fs_job *job = NULL;
	uint64_t end = 0;

	for (size_t i = 0; i < transfer->count; i++) {
		const struct piece *piece = transfer->items[i].piece;

		if (!job || piece->block != end || job->part_count == FS_JOB_MAX_PARTS ||
		    end - job->block >= JOB_BLOCKS) {
			job = job ? job + 1 : jobs;
			*job = (struct fs_job){ .kind = transfer->kind,
						.block = piece->block,
						.parts = &parts[i] };
		}
		parts[i] = (struct fs_job_part){ transfer->items[i].bytes, piece->count, 0 };
		job->part_count++;
		end = piece->block + piece->count;
	}
	return job ? (size_t)(job - jobs) + 1 : 0;
}

int transfer_run(struct transfer *transfer, struct piece *bad)
{
	struct fs_job_part *parts = must_calloc(transfer->count + 1, sizeof(*parts));
	struct fs_job *jobs = must_calloc(transfer->count + 1, sizeof(*jobs));
	const size_t job_count = transfer_plan(transfer, jobs, parts);
	const bool writes = transfer->kind == FS_JOB_WRITE;
	struct fs_status *status = &transfer->fs->status;
	int error = 0;

	for (size_t i = 0; i < job_count; i++)
		job_start(transfer->fs, &jobs[i]);
	for (size_t i = 0; i < job_count; i++)
		if (job_await(&jobs[i]))
			error = -EIO;
	for (size_t i = 0; i < transfer->count && !error; i++) {
		struct piece *piece = transfer->items[i].piece;

		*(writes ? &status->written_bytes : &status->read_bytes) +=
			(uint64_t)piece->count * FS_BLOCK_BYTES;
		if (writes) {
			piece->sum = parts[i].sum;
		} else if (piece->sum != parts[i].sum) {
			*bad = *piece;
			error = -EBADMSG;
		}
	}
	free(jobs);
	free(parts);
	free(transfer->items);
	return error;
}
