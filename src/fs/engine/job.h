/* SPDX-License-Identifier: Apache-2.0 */
/* What the file system asks of the device and of the kernel's caches. Many jobs run at once. */
#ifndef ETLM_FS_ENGINE_JOB_H
#define ETLM_FS_ENGINE_JOB_H

#include "base/fiber.h"
#include "fs/format/records.h"

#define FS_JOB_MAX_PARTS 64

enum fs_job_kind {
	FS_JOB_READ,  /* .parts, one after the other from .block on; then fs_job_sum() */
	FS_JOB_WRITE, /* the same */
	FS_JOB_FLUSH, /* makes the writes that have ended durable */
	/* Has the kernel forget the attributes of .inode. It never waits behind another job. */
	FS_JOB_DROP_ATTRS,
	/* Its attributes and pages, after writing the dirty ones. It may wait for requests. */
	FS_JOB_DROP_PAGES,
	/* The name .name in the folder .inode. It may wait for requests. */
	FS_JOB_DROP_NAME,
	/* Raises the size that the kernel has of .inode to .size. It may wait for requests. */
	FS_JOB_RAISE_SIZE,
	/* Has the kernel ask for the attributes of .inode until it takes them in, or -EBUSY. */
	FS_JOB_REFRESH_ATTRS,
};

struct fs_job_part {
	void *bytes; /* aligned to a block */
	uint32_t blocks;
	uint64_t sum;
};

struct fs_job {
	enum fs_job_kind kind;
	uint64_t block;
	struct fs_job_part *parts;
	unsigned part_count;
	uint64_t inode, size;
	const char *name;
	int error; /* a negative errno, from the host; dropping cannot fail */

	/* The rest is the file system's. */
	bool ended;
	struct fiber_queue waiter;
	void (*on_end)(struct fs_job *job); /* or NULL. It may free the job. */
};

/* Any thread. Sets the sum of each part. */
void fs_job_sum(struct fs_job *job);
/* The file system's thread. Call fs_poll() after it. Every job ends, even after a failure. */
void fs_job_end(struct fs_job *job);

#endif
