// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/*
 * Cancels that GFS2 can count on.
 *
 * GFS2 cancels once, and then sleeps until its holder is granted or cancelled. If the lock is
 * between two requests just then, as it is during a demotion or after EDEADLK, that cancel would
 * miss, and a rename would sleep for ever with its other locks held. So the canceller stays in
 * the call, and each request that the lock makes meanwhile is cancelled.
 *
 * That hits no bystander, which ECANCEL would wake without its lock: while the canceller is with
 * us its holder is either the first waiter, or granted, and then GFS2 makes no request.
 */
#include "internal.h"

/* GFS2 waits at least twice as long for a lock before it cancels. */
#define JUST_GRANTED_MS 20

static void lock_cancel(struct table *table, struct table_lock *lock)
{
	if (!lock->request || lock->cancelled)
		return;
	lock->cancelled = true;
	lock->cancel_unsent = true;
	report_lock(table, lock);
}

static bool lock_ends_cancel(const struct table_lock *lock)
{
	return lock->status == -DLM_ECANCEL || (!lock->status && lock->held == ETLM_EX);
}

/* Otherwise a lock that is idle in EX may be flushing, on its way down and up again. */
static bool lock_is_about_to_wake(const struct table_lock *lock)
{
	if (lock->request)
		return false;
	if (lock->completion_due)
		return lock_ends_cancel(lock);
	return lock->held == ETLM_EX && table_clock_ms() - lock->completed_ms < JUST_GRANTED_MS;
}

void table_cancel_begin(struct table *table, __u32 id, struct table_canceller *canceller)
{
	struct table_lock *lock = lock_by_id(table, id);

	canceller->done = table->phase != TABLE_OPEN || (lock && lock_is_about_to_wake(lock));
	canceller->answer_due = lock && lock->request;
	canceller->next = table->cancellers;
	table->cancellers = canceller;
	if (lock && !canceller->done)
		lock_cancel(table, lock);
}

void table_cancel_end(struct table *table, struct table_canceller *canceller)
{
	struct table_canceller **link = &table->cancellers;

	while (*link != canceller)
		link = &(*link)->next;
	*link = canceller->next;
}

void cancels_note_request(struct table *table, struct table_lock *lock)
{
	for (struct table_canceller *each = table->cancellers; each; each = each->next) {
		if (each->arg == lock->caller.arg && !each->done) {
			each->answer_due = true;
			lock_cancel(table, lock);
		}
	}
}

void cancels_note_completion(struct table *table, const struct table_lock *lock)
{
	for (struct table_canceller *each = table->cancellers; each; each = each->next) {
		if (each->arg == lock->caller.arg) {
			each->answer_due = false;
			each->done |= lock_ends_cancel(lock);
		}
	}
}
