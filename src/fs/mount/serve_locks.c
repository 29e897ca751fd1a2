// SPDX-License-Identifier: Apache-2.0
/* The requests of fcntl() and flock(). */
#include <sys/file.h>

#include "fs/mount/operations.h"

static struct lock_call call_of(uint64_t number, const struct fuse_file_info *info,
				struct etlm_extent extent, pid_t pid)
{
	return (struct lock_call){ .plock = { .number = number, .extent = extent, .pid = pid },
				   .owner = info->lock_owner,
				   .handle = opened_in(info) };
}

static struct etlm_extent extent_of(const struct flock *range)
{
	struct etlm_extent extent = { range->l_start, ETLM_LAST_BYTE, ETLM_NL };

	if (range->l_len)
		extent.last = extent.first + range->l_len - 1;
	if (range->l_type != F_UNLCK)
		extent.mode = range->l_type == F_WRLCK ? ETLM_EX : ETLM_PR;
	return extent;
}

static void interrupt(fuse_req_t request, void *call)
{
	(void)request;
	locks_interrupt(call);
}

/* A call that does not wait for a holder expects no EINTR. A peer answers it, or is fenced. */
static void reply_set(fuse_req_t request, struct lock_call *call, bool waits)
{
	const uint64_t number = call->plock.number;
	int status;

	call->plock.waits = waits;
	call->thread = fuse_req_ctx(request)->pid;
	if (waits)
		fuse_req_interrupt_func(request, interrupt, call);
	status = locks_call(channel_of(request)->locks, call);
	fuse_req_interrupt_func(request, NULL, NULL);
	/* A mapping asks for nothing before it is read. */
	if (!status && call->plock.extent.mode != ETLM_NL)
		fs_await_pages(fs_of(request), number & ~MOUNT_FLOCK_BIT);
	fuse_reply_err(request, status == -EBUSY ? EAGAIN : -status);
}

static void serve_setlk(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info,
			struct flock *range, int waits)
{
	struct lock_call call = call_of(inode, info, extent_of(range), range->l_pid);

	reply_set(request, &call, waits);
}

static void serve_flock(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info,
			int operation)
{
	struct lock_call call = call_of(inode | MOUNT_FLOCK_BIT, info, etlm_whole_file(ETLM_NL),
					fuse_req_ctx(request)->pid);

	if (!(operation & LOCK_UN))
		call.plock.extent.mode = operation & LOCK_EX ? ETLM_EX : ETLM_PR;
	reply_set(request, &call, !(operation & LOCK_NB));
}

static void serve_getlk(fuse_req_t request, fuse_ino_t inode, struct fuse_file_info *info,
			struct flock *range)
{
	struct lock_call call = call_of(inode, info, extent_of(range), fuse_req_ctx(request)->pid);
	const struct table_holder *holder = &call.plock.holder;
	struct flock found = { .l_type = F_UNLCK };
	int status = -EINVAL;

	call.only_tests = true;
	if (range->l_type != F_UNLCK)
		status = locks_call(channel_of(request)->locks, &call);
	if (status == -EBUSY || status == -EAGAIN) {
		found.l_type = holder->extent.mode == ETLM_EX ? F_WRLCK : F_RDLCK;
		found.l_start = (off_t)holder->extent.first;
		if (holder->extent.last != ETLM_LAST_BYTE)
			found.l_len = (off_t)(holder->extent.last - holder->extent.first + 1);
		/* The kernel would take a peer's id for that of some process here. */
		found.l_pid = status == -EBUSY ? (pid_t)holder->pid : 0;
	} else if (refused(request, status)) {
		return;
	}
	fuse_reply_lock(request, &found);
}

void operations_add_locks(struct fuse_lowlevel_ops *operations)
{
	operations->setlk = serve_setlk;
	operations->flock = serve_flock;
	operations->getlk = serve_getlk;
}
