/* SPDX-License-Identifier: Apache-2.0 */
/* What the handlers of FUSE's requests share. Each runs on a fiber, and replies before it returns.
 */
#ifndef ETLM_FS_MOUNT_OPERATIONS_H
#define ETLM_FS_MOUNT_OPERATIONS_H

#include <fuse_lowlevel.h>

#include "fs/mount/channel.h"

void operations_add_inodes(struct fuse_lowlevel_ops *operations);
void operations_add_names(struct fuse_lowlevel_ops *operations);
void operations_add_files(struct fuse_lowlevel_ops *operations);
void operations_add_locks(struct fuse_lowlevel_ops *operations);

/* Those that the kernel never released. */
void handles_free(struct channel *channel);

static inline struct channel *channel_of(fuse_req_t request)
{
	return fuse_req_userdata(request);
}

static inline struct fs *fs_of(fuse_req_t request)
{
	return channel_of(request)->fs;
}

/* What an open has put there. */
static inline void *opened_in(const struct fuse_file_info *info)
{
	return (void *)(uintptr_t)info->fh; /* NOLINT(performance-no-int-to-ptr) */
}

/* Replies, and returns true, if there is an @error. */
static inline bool refused(fuse_req_t request, int error)
{
	if (error)
		fuse_reply_err(request, -error);
	return error;
}

static inline struct fuse_entry_param entry_of(const struct fs_stat *found)
{
	return (struct fuse_entry_param){ .ino = found->stat.st_ino,
					  .attr = found->stat,
					  .attr_timeout = found->attr_ms / 1e3,
					  .entry_timeout = found->entry_ms / 1e3 };
}

#endif
