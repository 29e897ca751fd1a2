/* SPDX-License-Identifier: Apache-2.0 */
/* Runs the file system's jobs on threads: those of the device, and those of the kernel's caches. */
#ifndef ETLM_FS_MOUNT_HOST_H
#define ETLM_FS_MOUNT_HOST_H

#include <stdatomic.h>

#include "fs/disk/device.h"
#include "fs/engine/fs.h"
#include "fs/mount/crew.h"

/* Belongs to the loop's thread. */
struct mount_host {
	struct fs_host host;
	uv_loop_t *loop;
	const struct device *device;
	/* These two are to be set before the first job. */
	struct fuse_session *fuse;
	const struct attachment *attachment;
	/* On clock_boot_ms(). No write to the device starts from then on. */
	_Atomic(uint64_t) writes_until_ms;
	struct crew attrs, others; /* of the caches */
	size_t job_count;
};

/* Call it while there is one thread. */
void mount_host_prepare_process(void);

/* Its memory must last until the loop has drained after mount_host_close(). */
void mount_host_init(struct mount_host *host, uv_loop_t *loop, const struct device *device);
/* Starts a job for the kernel's caches, whose end nobody waits for. */
void mount_host_drop(struct mount_host *host, enum fs_job_kind kind, uint64_t inode);
/* .job_count is 0. */
void mount_host_close(struct mount_host *host);

#endif
