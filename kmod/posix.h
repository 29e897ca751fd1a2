/* SPDX-License-Identifier: GPL-2.0 */
/* fcntl locks: the table decides between nodes, and the VFS between this node's processes. */
#ifndef LOCK_ETCD_POSIX_H
#define LOCK_ETCD_POSIX_H

#include <linux/fs.h>
#include <linux/version.h>
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
#include <linux/filelock.h>
#endif

#include "space.h"

void posix_init(void);
void posix_exit(void);

/* Each follows the file operation "lock", and may sleep. @number is the inode's. */
int posix_set(struct space *space, u64 number, struct file *file, int cmd, struct file_lock *fl);
int posix_test(struct space *space, u64 number, struct file *file, struct file_lock *fl);
/* @space may be NULL: the VFS has to forget the lock all the same. */
int posix_unlock(struct space *space, u64 number, struct file *file, struct file_lock *fl);
/* Withdraws one of lockd's requests, or unlocks it if that comes too late. */
int posix_cancel(struct space *space, u64 number, struct file *file, struct file_lock *fl);

#endif
