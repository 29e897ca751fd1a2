/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The callers' fcntl and flock locks, in the link's table. FUSE keeps no record of them, so this
 * also does the VFS's part: it queues behind local holders, and unlocks at a close.
 */
#ifndef ETLM_FS_MOUNT_LOCKS_H
#define ETLM_FS_MOUNT_LOCKS_H

#include "fs/mount/link.h"
#include "fs/mount/protocol.h"

/* Belongs to the loop's thread. Starts zeroed but for .link. */
struct locks {
	struct own_link *link;
	struct locked_file *files;
	struct lock_call *calls;
	unsigned waiting; /* calls that may wait for a holder, and are asleep */
	bool stopped;
};

/* The caller sets the first group. */
struct lock_call {
	/* But for the owner and the callbacks. The number is the inode's, or with MOUNT_FLOCK_BIT.
	 */
	struct table_plock plock;
	uint64_t owner;
	const void *handle; /* the open file by which it asks */
	bool only_tests;
	pid_t thread;

	struct locked_file *file;
	bool interrupted;
	uint64_t since_ms;
	struct lock_call *next;
};

/*
 * On a fiber. 0; -EBUSY or -EAGAIN if .plock.holder, here or on a peer, is in the way; -EINTR;
 * -ENOLCK; -EIO.
 */
int locks_call(struct locks *locks, struct lock_call *call);
void locks_interrupt(struct lock_call *call);

/* For a close, which ends the fcntl locks of its process. */
void locks_drop_owner(struct locks *locks, uint64_t inode, uint64_t owner);
/* For the last close, which ends those of the open file itself: its flock and its OFD locks. */
void locks_drop_handle(struct locks *locks, uint64_t inode, const void *handle);

struct lock_user {
	uint64_t number;
	struct etlm_extent extent;
	pid_t thread;
	uint64_t since_ms; /* of a wait, on clock_now_ms(); 0 for a holder */
};

/* Goes on while @visit returns true. The calls that wait come first. */
void locks_visit(const struct locks *locks, bool (*visit)(void *arg, const struct lock_user *user),
		 void *arg);

/* All calls, those that wait too, give -EIO from now on. The locks stay. */
void locks_stop(struct locks *locks);
/* No call is under way. */
void locks_fini(struct locks *locks);

#endif
