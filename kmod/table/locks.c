// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* The life of a lock: request, conversion, cancel and unlock. */
#include "internal.h"

static const struct etlm_lvb absent_lvb = { .state = ETLM_LVB_ABSENT };

static struct etlm_name id_key(__u32 id)
{
	return (struct etlm_name){ .number = id };
}

struct table_lock *lock_by_id(struct table *table, __u32 id)
{
	struct index_node *node = index_find(&table->locks_by_id, id_key(id));

	return node ? container_of(node, struct table_lock, by_id) : NULL;
}

static struct table_lock *lock_new(struct table *table, struct etlm_name name)
{
	struct table_lock *lock = table_alloc(sizeof(*lock));

	INIT_LIST_HEAD(&lock->unsent);
	INIT_LIST_HEAD(&lock->waiting);
	lock->by_name.key = name;
	index_add(&table->locks_by_name, &lock->by_name);
	return lock;
}

void lock_free_if_unused(struct table *table, struct table_lock *lock)
{
	if (lock->owned || lock->exact || lock->in_callback || lock->held != ETLM_NL)
		return;
	list_del_init(&lock->unsent);
	index_remove(&table->locks_by_name, &lock->by_name);
	table_free(lock);
}

static void lock_own(struct table *table, struct table_lock *lock, struct dlm_lksb *lksb)
{
	/* Ids go round, so that a late cancel does not hit another lock. */
	do
		table->last_id++;
	while (!table->last_id || lock_by_id(table, table->last_id));
	lock->by_id.key = id_key(table->last_id);
	index_add(&table->locks_by_id, &lock->by_id);
	lock->owned = true;
	lksb->sb_lkid = table->last_id;
}

void lock_disown(struct table *table, struct table_lock *lock)
{
	index_remove(&table->locks_by_id, &lock->by_id);
	lock->owned = false;
	lock->disown_due = false;
}

static bool lock_busy(const struct table_lock *lock)
{
	return lock->request || lock->completion_due;
}

static void lock_changed(struct table *table, struct table_lock *lock)
{
	lock->version = ++table->last_serial;
	lock->state_unsent = true;
	report_lock(table, lock);
}

void lock_make_exact(struct table *table, struct table_lock *lock)
{
	if (!lock->exact && lock->held != ETLM_NL)
		claim_try_hold(table, lock->by_name.key, ETLM_NL);
	lock->exact = true;
	lock_changed(table, lock);
}

static void lock_set_mode(struct table_lock *lock, unsigned int mode)
{
	lock->held = mode;
	lock->blocked_told = 0;
}

static void lock_grant(struct table *table, struct table_lock *lock, const struct etlm_lvb *lvb)
{
	char *buffer = lock->caller.lksb->sb_lvbptr;

	if (lock->reads_lvb) {
		if (lvb->state != ETLM_LVB_ABSENT)
			memcpy(buffer, lvb->bytes, ETLM_LVB_BYTES);
		else if (lock->held == ETLM_NL)
			memset(buffer, 0, ETLM_LVB_BYTES);
		if (lvb->state == ETLM_LVB_INVALID)
			lock->status_flags = DLM_SBF_VALNOTVALID;
	}
	lock->written.state = ETLM_LVB_ABSENT;
	lock_set_mode(lock, lock->wanted);
	callback_complete(table, lock, 0);
}

static void lock_give_up(struct table *table, struct table_lock *lock, unsigned int mode)
{
	trace_etlm_lower(&table->mount, &lock->by_name.key, mode);
	lock_set_mode(lock, mode);
	if (lock->exact)
		lock_changed(table, lock);
	else
		claim_try_hold(table, lock->by_name.key, mode);
}

void lock_unpin(struct table *table, struct table_lock *lock)
{
	if (lock->let_go)
		lock_give_up(table, lock, ETLM_NL);
}

/* Needs nobody's consent, so it is done at once and committed behind. */
static void lock_lower(struct table *table, struct table_lock *lock, unsigned int mode, bool valblk)
{
	struct etlm_name name = lock->by_name.key;
	bool writes =
		valblk && etlm_writes_lvb(lock->held) && etlm_shares_lvb(name) && !lock->let_go;

	if (writes && lock->exact) {
		lock->written.state = ETLM_LVB_VALID;
		memcpy(lock->written.bytes, lock->caller.lksb->sb_lvbptr, ETLM_LVB_BYTES);
	}
	if (lock_pinned(table, lock)) {
		lock->let_go = mode != ETLM_EX;
		lock->blocked_due = 0;
		return;
	}
	if (mode == lock->held && !writes)
		return;
	if (name.type == ETLM_JOURNAL && name.number + 1 == table->mount.slot)
		table->journal_released = true;
	lock_give_up(table, lock, mode);
}

static unsigned int request_flags(__u32 flags)
{
	unsigned int result = flags & DLM_LKF_CONVERT ? ETLM_CONVERTS : 0;

	if (flags & DLM_LKF_NOQUEUE)
		result |= flags & DLM_LKF_NOQUEUEBAST ? ETLM_TRIES | ETLM_NOTIFIES : ETLM_TRIES;
	return result;
}

/* The one use that GFS2 has for this try is to have its peers replay its journal. */
static bool lock_signals_withdraw(const struct table_lock *lock)
{
	return lock->by_name.key.type == ETLM_NONDISK &&
	       lock->by_name.key.number == ETLM_LIVE_LOCK && lock->request_flags & ETLM_NOTIFIES;
}

/*
 * Given the live lock, GFS2 takes itself for the last mounter and ends its withdraw at once. All
 * other requests go on waiting: GFS2 would repeat a failed one without end, and fails their
 * waiters itself.
 */
void lock_answer_fenced(struct table *table, struct table_lock *lock)
{
	if (!lock->request || !lock_signals_withdraw(lock))
		return;
	trace_etlm_answer(&table->mount, lock->request, &lock->by_name.key, ETLM_GRANTED);
	lock->request = 0;
	lock->cancel_unsent = false;
	lock_grant(table, lock, &absent_lvb);
}

static void lock_raise(struct table *table, struct table_lock *lock, unsigned int mode, __u32 flags)
{
	lock->wanted = mode;
	lock->request_flags = request_flags(flags);
	nudges_note_raise(lock);
	table->withdrawing |= lock_signals_withdraw(lock);
	if (!table->fenced && !lock->exact && claim_try_hold(table, lock->by_name.key, mode)) {
		trace_etlm_local_grant(&table->mount, &lock->by_name.key, mode);
		lock_grant(table, lock, &absent_lvb);
		return;
	}
	lock->request = ++table->last_serial;
	trace_etlm_request(&table->mount, lock->request, &lock->by_name.key, mode);
	lock->cancelled = false;
	lock_make_exact(table, lock);
	cancels_note_request(table, lock);
	if (table->fenced)
		lock_answer_fenced(table, lock);
}

int table_lock(struct table *table, struct etlm_name name, int mode, __u32 flags,
	       const struct table_caller *caller)
{
	bool valblk = flags & DLM_LKF_VALBLK;
	struct table_lock *lock;

	if (table->phase != TABLE_OPEN || mode < 0 || mode >= ETLM_MODES ||
	    (valblk && !caller->lksb->sb_lvbptr))
		return -EINVAL;

	if (flags & DLM_LKF_CONVERT) {
		lock = lock_by_id(table, caller->lksb->sb_lkid);
		if (!lock)
			return -ENOENT;
		if (lock_busy(lock))
			return -EBUSY;
	} else {
		if (!etlm_type_valid(name.type))
			return -EINVAL;
		lock = lock_at(index_find(&table->locks_by_name, name));
		if (!lock)
			lock = lock_new(table, name);
		else if (lock->owned)
			return lock->disown_due ? -EBUSY : -EEXIST;
		lock_own(table, lock, caller->lksb);
	}

	lock->caller = *caller;
	/* An NL lock keeps no writer out, so even NL to NL has to fetch the value block. */
	lock->reads_lvb = valblk && (lock->held == ETLM_NL || !etlm_covers(lock->held, mode));
	if (!etlm_covers(lock->held, mode) || lock->reads_lvb) {
		lock_raise(table, lock, mode, flags);
	} else {
		lock_lower(table, lock, mode, valblk);
		callback_complete(table, lock, 0);
	}
	return 0;
}

int table_unlock(struct table *table, __u32 id, __u32 flags, struct dlm_lksb *lksb, void *arg)
{
	struct table_lock *lock;

	if (table->phase != TABLE_OPEN)
		return -ENODEV;
	lock = lock_by_id(table, id);
	if (!lock)
		return -ENOENT;
	if (lock_busy(lock))
		return -EBUSY;

	if (lksb)
		lock->caller.lksb = lksb;
	lock->caller.arg = arg;
	lock_lower(table, lock, ETLM_NL, flags & DLM_LKF_VALBLK && lock->caller.lksb->sb_lvbptr);
	lock->disown_due = true;
	callback_complete(table, lock, -DLM_EUNLOCK);
	return 0;
}

int lock_answer(struct table *table, struct table_lock *lock, const struct etlm_answer *answer)
{
	static const int refusals[ETLM_VERDICTS] = {
		[ETLM_REFUSED] = -EAGAIN,
		[ETLM_DEADLOCKED] = -EDEADLK,
		[ETLM_CANCELLED] = -DLM_ECANCEL,
	};

	if (!lock || lock->request != answer->request)
		return -EPROTO;
	if (answer->verdict == ETLM_GRANTED_BY_CLAIM) {
		if (!claim_try_hold(table, answer->name, lock->wanted))
			return -EPROTO;
		lock->exact = false;
	}
	trace_etlm_answer(&table->mount, lock->request, &lock->by_name.key, answer->verdict);
	lock->request = 0;
	lock->cancel_unsent = false;
	if (refusals[answer->verdict]) {
		lock->disown_due = !(lock->request_flags & ETLM_CONVERTS);
		callback_complete(table, lock, refusals[answer->verdict]);
	} else {
		lock_grant(table, lock, &answer->lvb);
	}
	return 0;
}

void lock_acknowledge(struct table *table, struct table_lock *lock, __u64 version)
{
	if (lock->version != version || lock->request)
		return;
	lock->written.state = ETLM_LVB_ABSENT;
	if (lock->held != ETLM_NL)
		return;
	lock->exact = false;
	lock_free_if_unused(table, lock);
}
