/* SPDX-License-Identifier: Apache-2.0 */
/* The kernel's mount of a FUSE connection: making it, tuning it and ending it. */
#ifndef ETLM_FS_MOUNT_ATTACHMENT_H
#define ETLM_FS_MOUNT_ATTACHMENT_H

#include "base/child.h"
#include "fs/mount/options.h"

struct attachment {
	const char *mount_point;
	dev_t number;
	int abort_fd;
	struct child guard;
};

/* Checks the mount point, and clears it of a dead mount that an earlier process has left. */
bool attachment_prepare(const char *mount_point, struct problem *problem);
/* On the main thread. Mounts the connection of @fuse_fd. After a failure there is nothing to undo.
 */
bool attachment_make(struct attachment *attachment, int fuse_fd,
		     const struct mount_options *options, struct problem *problem);
/* After the kernel has had the reply to its first request. */
void attachment_tune(const struct attachment *attachment);
/* Any thread but the one that answers requests. Writes back mapped pages and unmounts, lazily. */
void attachment_detach(const struct attachment *attachment);
/*
 * The same, and the thread loses its working directory. An O_PATH descriptor of an inode that the
 * kernel has, whatever its names; or a negative errno.
 */
int attachment_open_inode(const struct attachment *attachment, uint64_t inode);
/* Fails every request, now and later. */
void attachment_abort(const struct attachment *attachment);
void attachment_fini(struct attachment *attachment);

#endif
