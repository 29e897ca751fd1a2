/* SPDX-License-Identifier: Apache-2.0 */
/* Reads the kernel's requests, and has libfuse serve each on a fiber of its own. */
#ifndef ETLM_FS_MOUNT_CHANNEL_H
#define ETLM_FS_MOUNT_CHANNEL_H

#include "fs/mount/attachment.h"
#include "fs/mount/host.h"
#include "fs/mount/locks.h"

/* Belongs to the loop's thread. The user sets the first group, and .fs before the loop goes on. */
struct channel {
	struct mount_host *host;
	struct locks *locks;
	struct fs *fs;

	struct fuse_session *fuse; /* NULL unless it is open */
	struct attachment attachment;
	uv_poll_t readable;
	bool has_negotiated;
	bool has_ended; /* unmounted or aborted: no request follows */
	size_t request_count;
	unsigned write_backs;	  /* of mapped pages, under way */
	uint64_t written_back_ms; /* when the last ended, on clock_boot_ms() */
	struct request *spare;
	unsigned spare_count;
	struct handle *handles; /* the open files */
};

/* Mounts. Its memory must last until the loop has drained after channel_close(). */
bool channel_open(struct channel *channel, const struct mount_options *options,
		  struct problem *problem);
/* No mapped page has come for a while, nor since @since_ms, and no request is queued. */
bool channel_is_quiet(const struct channel *channel, uint64_t since_ms);
/* No request and no job is under way. */
void channel_close(struct channel *channel);

#endif
