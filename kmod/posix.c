// SPDX-License-Identifier: GPL-2.0
#include "posix.h"

#include <linux/completion.h>
#include <linux/file.h>
#include <linux/hrtimer.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>

#include "link.h"

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 9, 0)
#define FL(lock, field) ((lock)->c.flc_##field)
#else
#define FL(lock, field) ((lock)->fl_##field)
#endif

/* A lock often follows an unlock at once. Reported together, the two share a commit. */
#define UNLOCK_REPORT_DELAY_NS (250 * NSEC_PER_USEC)

static struct hrtimer report_timer;

struct call {
	struct table_plock plock;
	struct space *space;
	struct file *file;
	struct file_lock *fl;
	struct completion woken;
};

/* lockd has one thread, which must not wait. It is called back, with a copy of its lock. */
struct deferred_call {
	struct call call;
	struct file_lock fl;
	struct work_struct work;
	struct list_head in_space;
	bool cancelled;
};

static enum hrtimer_restart report_timer_fire(struct hrtimer *timer)
{
	link_wake();
	return HRTIMER_NORESTART;
}

void __init posix_init(void)
{
	hrtimer_init(&report_timer, CLOCK_MONOTONIC, HRTIMER_MODE_REL);
	report_timer.function = report_timer_fire;
}

void posix_exit(void)
{
	hrtimer_cancel(&report_timer);
}

static bool is_lockds(const struct file_lock *fl)
{
	return fl->fl_lmops && fl->fl_lmops->lm_grant;
}

/* The table has found no local conflict, so this calls back no lock manager that could sleep. */
static int call_apply(struct table_plock *plock)
{
	struct call *call = container_of(plock, struct call, plock);
	struct file_lock *fl = call->fl;
	unsigned int flags = FL(fl, flags);
	/* Reclaim can need the mutex that we hold. */
	unsigned int scope = memalloc_nofs_save();
	int error;

	FL(fl, flags) &= ~FL_SLEEP;
	error = posix_lock_file(call->file, fl, NULL);
	memalloc_nofs_restore(scope);
	FL(fl, flags) = flags;
	/* A merge widens them, and lockd knows its requests by them. */
	fl->fl_start = plock->extent.first;
	fl->fl_end = plock->extent.last;
	return error;
}

static void call_wake(struct table_plock *plock)
{
	complete(&container_of(plock, struct call, plock)->woken);
}

static int call_init(struct call *call, struct space *space, u64 number, struct file *file,
		     struct file_lock *fl)
{
	unsigned int mode = FL(fl, type) == F_WRLCK ? ETLM_EX : ETLM_PR;
	bool has_pid = !(FL(fl, flags) & FL_OFDLCK) && (int)FL(fl, pid) > 0;

	*call = (struct call){
		.plock = { .number = number,
			   .extent = { fl->fl_start, fl->fl_end, mode },
			   .owner = FL(fl, owner),
			   .pid = has_pid ? FL(fl, pid) : 0,
			   .apply = call_apply,
			   .wake = call_wake },
		.space = space,
		.file = file,
		.fl = fl,
	};
	init_completion(&call->woken);
	if (!etlm_extent_valid(call->plock.extent))
		return -EINVAL;
	if (FL(fl, type) == F_UNLCK)
		call->plock.extent.mode = ETLM_NL;
	return 0;
}

static int call_step(struct call *call)
{
	int status;

	mutex_lock(&call->space->mutex);
	status = table_plock_step(&call->space->table, &call->plock);
	space_unlock(call->space);
	return status;
}

/* An unlock causes no callback, so it can do without space_unlock(). */
static int call_unlock(struct call *call)
{
	struct space *space = call->space;
	int error;

	mutex_lock(&space->mutex);
	error = table_plock_step(&space->table, &call->plock);
	if (table_has_records(&space->table) && !hrtimer_is_queued(&report_timer))
		hrtimer_start(&report_timer, UNLOCK_REPORT_DELAY_NS, HRTIMER_MODE_REL);
	mutex_unlock(&space->mutex);
	return error;
}

/* As table_plock_step(), but waits for the daemon. Only F_SETLKW heeds a signal that is caught. */
static int call_run(struct call *call)
{
	int status;

	while ((status = call_step(call)) == -EINPROGRESS) {
		/* Local waiters that the VFS has queued behind this one must not wait for a peer.
		 */
		locks_delete_block(call->fl);
		if (call->plock.waits ? wait_for_completion_interruptible(&call->woken)
				      : wait_for_completion_killable(&call->woken)) {
			mutex_lock(&call->space->mutex);
			table_plock_cancel(&call->space->table, &call->plock);
			space_unlock(call->space);
			return -ERESTARTSYS;
		}
	}
	return status;
}

/*
 * Puts a local conflict to the VFS, which refuses the lock, finds a deadlock, or queues it and has
 * the caller come again. -EBUSY if the conflict has gone meanwhile.
 */
static int call_meet_local_holder(struct call *call)
{
	int status;

	FL(call->fl, flags) |= FL_ACCESS;
	status = posix_lock_file(call->file, call->fl, NULL);
	FL(call->fl, flags) &= ~FL_ACCESS;
	return status ?: -EBUSY;
}

static void deferred_wake(struct table_plock *plock)
{
	queue_work(etlm_workqueue, &container_of(plock, struct deferred_call, call.plock)->work);
}

static void deferred_free(struct deferred_call *deferred)
{
	locks_release_private(&deferred->fl);
	fput(deferred->call.file);
	space_put(deferred->call.space);
	table_free(deferred);
}

static int call_undo(struct call *call)
{
	unsigned char type = FL(call->fl, type);
	int error;

	FL(call->fl, type) = F_UNLCK;
	call->plock.extent.mode = ETLM_NL;
	error = table_plock_step(&call->space->table, &call->plock);
	FL(call->fl, type) = type;
	return error;
}

/* lm_grant() only marks the request and wakes lockd, so it may run under the mutex. */
static void deferred_report(struct call *call)
{
	struct table *table = &call->space->table;
	struct etlm_extent any = { call->plock.extent.first, call->plock.extent.last, ETLM_EX };
	bool had_some = etlm_extents_conflict(table_plock_owned(table, &call->plock), any);
	int status = table_plock_step(table, &call->plock);

	/* Refused a lock that it waits for, lockd asks again, and then queues in the VFS. */
	if (status == -EBUSY)
		status = -EAGAIN;
	/* lockd may have given up on it. An unlock would also take what its client still holds. */
	if (call->fl->fl_lmops->lm_grant(call->fl, status) && !status && !had_some)
		call_undo(call);
}

/* Runs once: when the table wakes the call, or when it is cancelled before that. */
static void deferred_finish(struct work_struct *work)
{
	struct deferred_call *deferred = container_of(work, struct deferred_call, work);
	struct space *space = deferred->call.space;

	mutex_lock(&space->mutex);
	list_del_init(&deferred->in_space);
	if (!deferred->cancelled)
		deferred_report(&deferred->call);
	space_unlock(space);
	deferred_free(deferred);
}

static int call_defer(const struct call *call)
{
	struct deferred_call *deferred = table_alloc(sizeof(*deferred));
	struct space *space = call->space;
	int status;

	locks_init_lock(&deferred->fl);
	locks_copy_lock(&deferred->fl, call->fl);
	INIT_WORK(&deferred->work, deferred_finish);
	kref_get(&space->refs);
	deferred->call = (struct call){ .plock = call->plock,
					.space = space,
					.file = get_file(call->file),
					.fl = &deferred->fl };
	deferred->call.plock.wake = deferred_wake;

	mutex_lock(&space->mutex);
	status = table_plock_step(&space->table, &deferred->call.plock);
	if (status == -EINPROGRESS)
		list_add(&deferred->in_space, &space->deferred_calls);
	space_unlock(space);
	if (status == -EINPROGRESS)
		return FILE_LOCK_DEFERRED;
	deferred_free(deferred);
	return status;
}

static bool deferred_cancel(struct space *space, u64 number, struct file_lock *fl)
{
	struct deferred_call *deferred;
	bool found = false;

	mutex_lock(&space->mutex);
	list_for_each_entry(deferred, &space->deferred_calls, in_space) {
		struct table_plock *plock = &deferred->call.plock;

		if (deferred->cancelled || plock->number != number ||
		    plock->owner != FL(fl, owner) || plock->extent.first != fl->fl_start ||
		    plock->extent.last != fl->fl_end)
			continue;
		if (!table_plock_cancel(&space->table, plock))
			deferred_wake(plock);
		deferred->cancelled = found = true;
	}
	space_unlock(space);
	return found;
}

int posix_set(struct space *space, u64 number, struct file *file, int cmd, struct file_lock *fl)
{
	struct call call;
	int status = call_init(&call, space, number, file, fl);

	if (status)
		return status;
	/* nfsd sets FL_SLEEP too, but cannot be called back. Its clients poll. */
	call.plock.waits = IS_SETLKW(cmd) || (is_lockds(fl) && FL(fl, flags) & FL_SLEEP);
	for (;;) {
		status = is_lockds(fl) ? call_defer(&call) : call_run(&call);
		if (status == -EBUSY)
			status = call_meet_local_holder(&call);
		if (status != -EBUSY)
			return status;
		if (fatal_signal_pending(current))
			return -ERESTARTSYS;
		cond_resched();
	}
}

int posix_test(struct space *space, u64 number, struct file *file, struct file_lock *fl)
{
	unsigned char type = FL(fl, type);
	const struct table_holder *holder;
	struct call call;
	int status = call_init(&call, space, number, file, fl);

	if (status)
		return status;
	call.plock.apply = NULL;
	do {
		FL(fl, type) = type;
		posix_test_lock(file, fl);
		/* A test for F_UNLCK asks about the caller's own locks. */
		if (FL(fl, type) != F_UNLCK || type == F_UNLCK)
			return 0;
		cond_resched();
		status = call_run(&call);
	} while (status == -EBUSY);
	if (status != -EAGAIN)
		return status;

	holder = &call.plock.holder;
	FL(fl, type) = holder->extent.mode == ETLM_EX ? F_WRLCK : F_RDLCK;
	FL(fl, flags) = FL_POSIX;
	FL(fl, pid) = holder->pid ? -holder->pid : -1;
	fl->fl_start = holder->extent.first;
	fl->fl_end = holder->extent.last;
	return 0;
}

int posix_unlock(struct space *space, u64 number, struct file *file, struct file_lock *fl)
{
	struct call call;
	int error = call_init(&call, space, number, file, fl);

	if (error)
		return error;
	if (!space)
		return call_apply(&call.plock);
	/* This is all that GFS2 makes of a cancel in Linux 6.1. */
	if (is_lockds(fl))
		deferred_cancel(space, number, fl);
	return call_unlock(&call);
}

int posix_cancel(struct space *space, u64 number, struct file *file, struct file_lock *fl)
{
	struct call call;
	int error = call_init(&call, space, number, file, fl);

	/* lockd itself takes a request out of the VFS's queue. */
	if (error || READ_ONCE(FL(fl, blocker)) || deferred_cancel(space, number, fl))
		return error;
	mutex_lock(&space->mutex);
	/* Only if the grant has won the race. Otherwise the owner keeps what it had. */
	if (call.plock.extent.mode != ETLM_NL &&
	    etlm_extents_cover(table_plock_owned(&space->table, &call.plock), call.plock.extent))
		error = call_undo(&call);
	space_unlock(space);
	return error;
}
