/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Lockspaces: a table each, with the mutex, the callbacks and the membership around it.
 *
 * Lock order: command_mutex, link_mutex, space->mutex. Callbacks run without the last two.
 */
#ifndef LOCK_ETCD_SPACE_H
#define LOCK_ETCD_SPACE_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/wait.h>
#include <linux/workqueue.h>

#include "table/table.h"

struct space {
	struct kref refs;
	struct rcu_head rcu;
	struct mutex mutex; /* for all below */
	struct table table;
	const struct dlm_lockspace_ops *ops;
	void *ops_arg;
	struct super_block *superblock; /* may be NULL */
	int refusal;			/* why the join failed */
	bool joined;
	bool left;
	wait_queue_head_t changed;
	struct list_head deferred_calls; /* lockd's; see posix.c */
	struct work_struct deferred_work;
	struct delayed_work delayed_work, sweep_work;
};

/* Its work items run on the way to freeing memory. */
extern struct workqueue_struct *etlm_workqueue;

/* Both sleep until the daemon has answered, or a fatal signal arrives. */
int space_join(const char *cluster, const char *name, const struct dlm_lockspace_ops *ops,
	       void *ops_arg, u32 *id);
void space_leave(struct space *space);

/* These return a reference, or NULL. space_next() finds the first space from @id on. */
struct space *space_find(unsigned long id);
struct space *space_next(unsigned long id);
void space_put(struct space *space);

static inline u32 space_id(const struct space *space)
{
	return space->table.mount.head.space;
}

/* Ends a change to the table: runs or schedules what it caused, and drops space->mutex. */
void space_unlock(struct space *space);

/* Sleeps until GFS2 is sure to wake the caller; see table/cancels.c. */
void space_cancel(struct space *space, u32 id, void *arg);

/* Takes a valid record from the daemon. Calls are serialized. */
int space_receive(const union etlm_record *record);

#endif
