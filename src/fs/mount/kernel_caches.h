/* SPDX-License-Identifier: Apache-2.0 */
/* The ways to change what the kernel has cached of a mount. */
#ifndef ETLM_FS_MOUNT_KERNEL_CACHES_H
#define ETLM_FS_MOUNT_KERNEL_CACHES_H

#include <fuse_lowlevel.h>

#include "fs/engine/job.h"
#include "fs/mount/attachment.h"

/* On a thread that may wait for requests to be answered, and needs no working directory. */
void kernel_caches_run(struct fuse_session *fuse, const struct attachment *attachment,
		       struct fs_job *job);

#endif
