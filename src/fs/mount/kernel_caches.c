// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/kernel_caches.h"

#include <errno.h>
#include <linux/fuse.h>
#include <stdatomic.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

#include "base/log.h"
#include "base/must.h"

/* Only a recall, or a write on this node, that overlaps an attempt can spoil it. */
#define REFRESH_ATTEMPTS 20

/*
 * Only a store of at least one byte moves the size whatever else happens. The kernel does that
 * before it copies the byte, so one that cannot be read leaves the pages as they are. libfuse would
 * complain of the EFAULT.
 */
static void raise_size(struct fuse_session *fuse, const struct fs_job *job)
{
	struct fuse_notify_store_out store = { .nodeid = job->inode,
					       .offset = job->size - 1,
					       .size = 1 };
	struct fuse_out_header header = { .len = sizeof(header) + sizeof(store) + store.size,
					  .error = FUSE_NOTIFY_STORE };
	const struct iovec parts[] = { { &header, sizeof(header) },
				       { &store, sizeof(store) },
				       { NULL, store.size } };

	while (writev(fuse_session_fd(fuse), parts, ARRAY_SIZE(parts)) < 0 && errno == EINTR)
		;
}

/* statx() gives what the reply said, and without a request what the kernel has kept. */
static bool kernel_takes_attrs(int fd)
{
	struct statx told, kept;

	if (statx(fd, "", AT_EMPTY_PATH | AT_STATX_FORCE_SYNC, STATX_BASIC_STATS, &told) ||
	    statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, STATX_BASIC_STATS, &kept))
		return false;
	return told.stx_size == kept.stx_size && told.stx_mode == kept.stx_mode &&
	       told.stx_uid == kept.stx_uid && told.stx_gid == kept.stx_gid;
}

/* No notice lowers a size or sets a mode, so this process has to call stat() like any other. */
static int refresh_attrs(const struct attachment *attachment, uint64_t inode)
{
	static atomic_flag has_warned = ATOMIC_FLAG_INIT;
	const int fd = attachment_open_inode(attachment, inode);
	bool taken = false;

	if (fd < 0) {
		if (fd != -ESTALE && !atomic_flag_test_and_set(&has_warned))
			log_line(LOG_WARNING, "cannot refresh the kernel's attributes error=\"%s\"",
				 strerror(-fd));
		return fd;
	}
	for (unsigned i = 0; i < REFRESH_ATTEMPTS && !taken; i++)
		taken = kernel_takes_attrs(fd);
	close(fd);
	return taken ? 0 : -EBUSY;
}

/* The notices fail only for what the kernel does not have. */
void kernel_caches_run(struct fuse_session *fuse, const struct attachment *attachment,
		       struct fs_job *job)
{
	if (job->kind == FS_JOB_RAISE_SIZE)
		raise_size(fuse, job);
	else if (job->kind == FS_JOB_REFRESH_ATTRS)
		job->error = refresh_attrs(attachment, job->inode);
	else if (job->kind == FS_JOB_DROP_NAME)
		fuse_lowlevel_notify_inval_entry(fuse, job->inode, job->name, strlen(job->name));
	else
		fuse_lowlevel_notify_inval_inode(fuse, job->inode,
						 job->kind == FS_JOB_DROP_PAGES ? 0 : -1, 0);
}
