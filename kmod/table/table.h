/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/*
 * One lockspace's record of what this node holds, claims and has asked for.
 *
 * The table does no I/O and takes no lock: its owner serializes all calls, carries its records
 * and runs its callbacks. So the simulator runs this very code.
 */
#ifndef LOCK_ETCD_TABLE_H
#define LOCK_ETCD_TABLE_H

#include "table_env.h"

/* Where callbacks wait. */
enum table_queue {
	TABLE_PROMPT,	/* may run in the context that caused them */
	TABLE_DEFERRED, /* unlocks: must not run inside dlm_unlock() */
	TABLE_DELAYED,	/* unlocks for which a withdrawing GFS2 starts to wait only later */
	TABLE_AGED,	/* those that have been delayed for part of a period */
	TABLE_QUEUES
};

enum table_phase { TABLE_OPEN, TABLE_CLOSED, TABLE_ABANDONED };

/* A thread that is inside dlm_unlock(), cancelling. The caller sets .arg, its callbacks' argument.
 */
struct table_canceller {
	void *arg;
	bool done;	 /* the lock has had the callback that will wake this thread in GFS2 */
	bool answer_due; /* one of the lock's requests is being cancelled */
	struct table_canceller *next;
};

struct table {
	struct etlm_mount mount;
	enum table_phase phase;
	struct index locks_by_name, locks_by_id, ranges, files;
	struct list_head unsent_locks, unsent_ranges, unsent_files;
	struct list_head callbacks[TABLE_QUEUES];
	unsigned int callbacks_running;
	struct table_canceller *cancellers;
	/* The owner may set it. Without it, no lock is called back before a peer wants it. */
	bool (*inode_is_idle)(struct table *table, __u64 block);
	__u64 last_serial; /* of requests and versions */
	__u32 last_id;
	bool mount_unsent, sync_unsent, close_unsent;
	bool journal_released, withdrawing, fenced;
};

struct table_caller {
	struct dlm_lksb *lksb;
	void (*ast)(void *arg);
	void (*bast)(void *arg, int mode);
	void *arg;
};

struct table_callback {
	struct table_lock *lock;
	struct table_caller caller;
	int blocked_mode; /* 0 for a completion */
};

struct table_holder {
	struct etlm_extent extent;
	__u32 pid; /* 0 if the lock is no process's */
};

/* A call that locks, unlocks or tests bytes of a file. The caller sets the first group. */
struct table_plock {
	__u64 number;
	struct etlm_extent extent; /* in NL to unlock */
	const void *owner;
	__u32 pid;
	bool waits; /* for a peer's lock to go */
	/* Makes the change in the VFS, or returns why not. NULL for a test. */
	int (*apply)(struct table_plock *plock);
	/* Time for the next step. It must not call the table. */
	void (*wake)(struct table_plock *plock);

	struct table_holder holder;
	struct table_request *request;
};

/* @table is zeroed, and the names fit ETLM_SPACE_NAME_BYTES. */
void table_init(struct table *table, __u32 space, const char *cluster, const char *name);
void table_fini(struct table *table);

/* These follow dlm_lock() and dlm_unlock(), cancels aside. A conversion ignores @name. */
int table_lock(struct table *table, struct etlm_name name, int mode, __u32 flags,
	       const struct table_caller *caller);
int table_unlock(struct table *table, __u32 id, __u32 flags, struct dlm_lksb *lksb, void *arg);

/* Cancels the lock's request, and each that it makes until .done or the end. @id may be stale. */
void table_cancel_begin(struct table *table, __u32 id, struct table_canceller *canceller);
void table_cancel_end(struct table *table, struct table_canceller *canceller);

/*
 * With -EINPROGRESS, the table keeps @plock until its next step or its cancel, and wakes it once.
 * That step ends the call, as all else does: 0; -EBUSY or -EAGAIN if .holder, on this node or on
 * a peer, is in the way; -ENOLCK past a limit; -EIO after a close, fence or withdraw.
 */
int table_plock_step(struct table *table, struct table_plock *plock);
/* Returns whether it had been woken. */
bool table_plock_cancel(struct table *table, struct table_plock *plock);
/* What the call's owner holds of its file, until the table next changes. */
const struct etlm_extents *table_plock_owned(struct table *table, const struct table_plock *plock);

/* Refuses all further calls and tells the daemon. Only unlock callbacks remain to be run. */
void table_close(struct table *table);

/* Notes a valid MEMBERS record, which the owner then passes on to GFS2. Or -EPROTO. */
int table_take_members(struct table *table, const struct etlm_members *members);
/* Takes any valid record but MEMBERS, REFUSE and LEFT. -EPROTO if it contradicts the table. */
int table_receive(struct table *table, const union etlm_record *record);

bool table_has_records(const struct table *table);
/* Fills @bytes, of ETLM_MESSAGE_BYTES, and returns the size used. The owner must deliver them. */
size_t table_take_records(struct table *table, void *bytes);
/* Starts the full report that a new daemon needs. */
void table_report_all(struct table *table);

/* Reports the claims, and drops the cached bytes, that nothing has used since the last sweep. */
void table_sweep(struct table *table);

/* Call it once a period: what has been delayed for a whole one becomes merely deferred. */
void table_age_callbacks(struct table *table);
/* Between begin and end, the owner drops its lock and calls table_callback_run(). */
bool table_callback_begin(struct table *table, enum table_queue queue,
			  struct table_callback *callback);
void table_callback_run(const struct table_callback *callback);
void table_callback_end(struct table *table, const struct table_callback *callback);

#endif
