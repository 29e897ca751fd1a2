// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* Completion and blocking callbacks: one at a time for each lock, completions first. */
#include "internal.h"

static enum table_queue callback_queue(const struct table *table, const struct table_lock *lock)
{
	if (!lock->completion_due || lock->status != -DLM_EUNLOCK)
		return TABLE_PROMPT;
	if (table->journal_released && lock->by_name.key.type == ETLM_INODE)
		return TABLE_DELAYED;
	return TABLE_DEFERRED;
}

void callback_schedule(struct table *table, struct table_lock *lock)
{
	list_del_init(&lock->waiting);
	if (!lock->in_callback && (lock->completion_due || lock->blocked_due || lock->nudge_due))
		list_add_tail(&lock->waiting, &table->callbacks[callback_queue(table, lock)]);
}

void callback_complete(struct table *table, struct table_lock *lock, int status)
{
	lock->status = status;
	lock->completion_due = true;
	cancels_note_completion(table, lock);
	/* GFS2 takes a blocking callback that its lock does not block as an order to acquire. */
	lock->blocked_due &= etlm_conflicts(lock->held);
	lock->nudge_due = ETLM_NL;
	callback_schedule(table, lock);
}

static bool callback_can_block(const struct table *table, const struct table_lock *lock,
			       unsigned int mode)
{
	return lock->owned && lock->caller.bast && !lock_pinned(table, lock) &&
	       !etlm_compatible(lock->held, mode);
}

bool callback_is_news(const struct table *table, const struct table_lock *lock, unsigned int mode)
{
	return callback_can_block(table, lock, mode) &&
	       !(lock->blocked_told & (ETLM_BIT(mode) | ETLM_BIT(ETLM_EX)));
}

void callback_block(struct table *table, struct table_lock *lock, unsigned int mode, bool repeat)
{
	nudges_note_demand(lock);
	if (repeat ? !callback_can_block(table, lock, mode) : !callback_is_news(table, lock, mode))
		return;
	trace_etlm_block(&table->mount, &lock->by_name.key, mode);
	lock->blocked_told |= ETLM_BIT(mode);
	lock->blocked_due |= ETLM_BIT(mode);
	callback_schedule(table, lock);
}

static void callbacks_move(struct table *table, enum table_queue from, enum table_queue to)
{
	while (!list_empty(&table->callbacks[from])) {
		struct list_head *first = table->callbacks[from].next;

		list_del_init(first);
		list_add_tail(first, &table->callbacks[to]);
	}
}

void table_age_callbacks(struct table *table)
{
	callbacks_move(table, TABLE_AGED, TABLE_DEFERRED);
	callbacks_move(table, TABLE_DELAYED, TABLE_AGED);
}

static void callback_take_completion(struct table *table, struct table_lock *lock)
{
	lock->completion_due = false;
	lock->completed_ms = table_clock_ms();
	lock->caller.lksb->sb_status = lock->status;
	lock->caller.lksb->sb_flags = (char)lock->status_flags;
	lock->status_flags = 0;
	/* The callback frees the name for GFS2, which may ask for it again before we are back. */
	if (lock->disown_due)
		lock_disown(table, lock);
}

static struct table_lock *callback_take_lock(struct table *table, struct list_head *queue)
{
	while (!list_empty(queue)) {
		struct table_lock *lock = list_first_entry(queue, struct table_lock, waiting);

		list_del_init(&lock->waiting);
		nudges_decide(table, lock);
		if (lock->completion_due || lock->blocked_due)
			return lock;
	}
	return NULL;
}

bool table_callback_begin(struct table *table, enum table_queue queue,
			  struct table_callback *callback)
{
	struct table_lock *lock;

	if (queue == TABLE_PROMPT && table->phase != TABLE_OPEN)
		return false;
	lock = callback_take_lock(table, &table->callbacks[queue]);
	if (!lock)
		return false;
	lock->in_callback = true;
	table->callbacks_running++;

	*callback = (struct table_callback){ .lock = lock, .caller = lock->caller };
	if (lock->completion_due) {
		callback_take_completion(table, lock);
	} else {
		callback->blocked_mode = fls64(lock->blocked_due) - 1;
		lock->blocked_due &= ~ETLM_BIT(callback->blocked_mode);
	}
	return true;
}

void table_callback_run(const struct table_callback *callback)
{
	if (callback->blocked_mode)
		callback->caller.bast(callback->caller.arg, callback->blocked_mode);
	else
		callback->caller.ast(callback->caller.arg);
}

void table_callback_end(struct table *table, const struct table_callback *callback)
{
	struct table_lock *lock = callback->lock;

	table->callbacks_running--;
	lock->in_callback = false;
	callback_schedule(table, lock);
	lock_free_if_unused(table, lock);
}
