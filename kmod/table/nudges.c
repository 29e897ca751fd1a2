// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/*
 * Blocking callbacks that no peer has asked for yet, on the inodes around one that it has. GFS2
 * then writes them out together, and the peer finds them free.
 */
#include "internal.h"

/*
 * A wrong guess costs GFS2 its cache. So a lock that comes straight back earns no further nudge,
 * unless a peer really asks for it.
 */
#define STRAIGHT_BACK_MS 2000
#define NUDGES_PER_DEMAND 4
/* GFS2 may put off a callback on a lock that is less than 200 ms old, and meet a delete by then. */
#define HOLD_TIME_MS 250

void nudges_note_raise(struct table_lock *lock)
{
	if (!lock->nudges_left && (!(lock->request_flags & ETLM_CONVERTS) ||
				   table_clock_ms() - lock->completed_ms > STRAIGHT_BACK_MS))
		lock->nudges_left = 1;
}

void nudges_note_demand(struct table_lock *lock)
{
	lock->nudges_left = NUDGES_PER_DEMAND;
}

static bool lock_takes_nudge(const struct table *table, const struct table_lock *lock,
			     unsigned int mode)
{
	return lock->nudges_left && !lock->request &&
	       table_clock_ms() - lock->completed_ms > HOLD_TIME_MS &&
	       callback_is_news(table, lock, mode);
}

static void nudge_one(struct table *table, struct etlm_name name, unsigned int mode)
{
	struct table_lock *lock = lock_at(index_find(&table->locks_by_name, name));

	if (!lock || !lock_takes_nudge(table, lock, mode))
		return;
	lock->nudge_due = mode;
	callback_schedule(table, lock);
}

void nudges_spread(struct table *table, const struct etlm_note *order)
{
	unsigned int offset = etlm_range_offset(order->name);
	struct etlm_name above = order->name, below = order->name;

	if (!table->inode_is_idle || !index_find(&table->locks_by_name, order->name))
		return;
	/* Nearest first. */
	for (unsigned int distance = 1; distance <= order->serial; distance++) {
		above.number++;
		below.number--;
		if (offset + distance < ETLM_RANGE_NAMES)
			nudge_one(table, above, order->mode);
		if (distance <= offset)
			nudge_one(table, below, order->mode);
	}
}

/*
 * Asked at the last moment. GFS2 gives up deleting a file whose lock is called back, and leaves
 * that to the caller, who here is nobody.
 */
void nudges_decide(struct table *table, struct table_lock *lock)
{
	unsigned int mode = lock->nudge_due;

	lock->nudge_due = ETLM_NL;
	if (mode == ETLM_NL || !lock_takes_nudge(table, lock, mode) ||
	    !table->inode_is_idle(table, lock->by_name.key.number))
		return;
	lock->nudges_left--;
	lock->blocked_told |= ETLM_BIT(mode);
	lock->blocked_due |= ETLM_BIT(mode);
}
