// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/contention.h"

#include <stdlib.h>
#include <sys/param.h>
#include <uthash.h>

#include "base/must.h"

struct waiter {
	struct node_name node;
	uint64_t request;
	bool queued;
	bool listed; /* in the latest list */
	uint64_t began_ms, counted_ms;
};

struct figures {
	json_int_t handoffs, refusals, waited_ms, longest_ms, waiters;
};

struct contended {
	struct lock_id id;
	struct waiter *waiters;
	size_t waiter_count;
	struct figures figures; /* of this interval */
	UT_hash_handle hh;
};

static void contended_free(struct contention *contention, struct contended *lock)
{
	HASH_DEL(contention->locks, lock);
	free(lock->waiters);
	free(lock);
}

void contention_fini(struct contention *contention)
{
	while (contention->locks)
		contended_free(contention, contention->locks);
}

static void contended_count(struct contended *lock, struct waiter *waiter, uint64_t now_ms)
{
	lock->figures.waited_ms += (json_int_t)(now_ms - waiter->counted_ms);
	lock->figures.longest_ms =
		MAX(lock->figures.longest_ms, (json_int_t)(now_ms - waiter->began_ms));
	waiter->counted_ms = now_ms;
}

/* A node that takes a lock itself, as after a claim has been lowered, just deletes its wait. */
static void contended_end(struct contended *lock, struct waiter *waiter, enum wait_state how,
			  uint64_t now_ms)
{
	const struct waiter *end = lock->waiters + --lock->waiter_count;

	contended_count(lock, waiter, now_ms);
	lock->figures.handoffs += how == WAIT_GRANTED || (how == WAIT_DELETED && waiter->queued);
	lock->figures.refusals += how == WAIT_REFUSED;
	memmove(waiter, waiter + 1, (end - waiter) * sizeof(*waiter));
}

/* A node has one key for a whole name, and one for each request on a file. */
static struct waiter *contended_find(const struct contended *lock, const struct lock_wait *wait)
{
	for (size_t i = 0; i < lock->waiter_count; i++)
		if (node_is(&lock->waiters[i].node, &wait->node) &&
		    (wait->name.type != ETLM_PLOCK || lock->waiters[i].request == wait->request))
			return &lock->waiters[i];
	return NULL;
}

static struct contended *contention_add(struct contention *contention, const struct lock_id *id)
{
	struct contended *lock;

	if (HASH_COUNT(contention->locks) == CONTENTION_MAX_LOCKS) {
		contention->overflowed = true;
		return NULL;
	}
	lock = must_calloc(1, sizeof(*lock));
	lock->id = *id;
	HASH_ADD(hh, contention->locks, id, sizeof(lock->id), lock);
	return lock;
}

void contention_change(struct contention *contention, const char *volume,
		       const struct lock_wait *wait, uint64_t now_ms)
{
	const struct lock_id id = lock_id_make(volume, wait->name);
	bool live = wait_is_live(wait);
	struct contended *lock;
	struct waiter *waiter;

	HASH_FIND(hh, contention->locks, &id, sizeof(id), lock);
	if (!lock && live)
		lock = contention_add(contention, &id);
	if (!lock)
		return;
	waiter = contended_find(lock, wait);
	if (waiter && (!live || waiter->request != wait->request)) {
		contended_end(lock, waiter, live ? WAIT_DELETED : wait->state, now_ms);
		waiter = NULL;
	}
	if (!live)
		return;
	if (!waiter) {
		waiter = APPEND(lock->waiters, lock->waiter_count);
		*waiter = (struct waiter){ .node = wait->node,
					   .request = wait->request,
					   .began_ms = now_ms,
					   .counted_ms = now_ms };
	}
	waiter->queued = wait->state == WAIT_QUEUED;
	waiter->listed = true;
}

void contention_relist(struct contention *contention, const char *volume,
		       const struct lock_wait *waits, size_t count, uint64_t now_ms)
{
	struct contended *lock;

	for (lock = contention->locks; lock; lock = lock->hh.next)
		for (size_t i = 0; i < lock->waiter_count; i++)
			lock->waiters[i].listed = strcmp(lock->id.volume, volume) != 0;
	for (size_t i = 0; i < count; i++)
		contention_change(contention, volume, &waits[i], now_ms);
	for (lock = contention->locks; lock; lock = lock->hh.next)
		for (size_t i = lock->waiter_count; i--;)
			if (!lock->waiters[i].listed)
				contended_end(lock, &lock->waiters[i], WAIT_DELETED, now_ms);
}

static int contended_order(const void *left, const void *right)
{
	const struct contended *a = *(struct contended *const *)left;
	const struct contended *b = *(struct contended *const *)right;

	if (a->figures.waited_ms != b->figures.waited_ms)
		return a->figures.waited_ms > b->figures.waited_ms ? -1 : 1;
	if (a->figures.handoffs != b->figures.handoffs)
		return a->figures.handoffs > b->figures.handoffs ? -1 : 1;
	return lock_id_compare(&a->id, &b->id);
}

static json_t *figures_describe(const struct figures *figures)
{
	return json_pack("{sI sI sI sI sI}", "handoffs", figures->handoffs, "refusals",
			 figures->refusals, "waited_ms", figures->waited_ms, "longest_ms",
			 figures->longest_ms, "waiters", figures->waiters);
}

static void figures_add(struct figures *total, const struct figures *part)
{
	total->handoffs += part->handoffs;
	total->refusals += part->refusals;
	total->waited_ms += part->waited_ms;
	total->longest_ms = MAX(total->longest_ms, part->longest_ms);
	total->waiters += part->waiters;
}

static json_t *contended_describe(const struct contended *lock)
{
	json_t *row = json_pack("{ss so}", "volume", lock->id.volume, "lock",
				lock_name_to_json(lock->id.name));

	json_object_update_new(row, figures_describe(&lock->figures));
	return row;
}

json_t *contention_close(struct contention *contention, size_t limit, uint64_t now_ms)
{
	struct contended **locks = must_calloc(HASH_COUNT(contention->locks), sizeof(*locks));
	struct figures total = { 0 };
	json_t *rows = json_array();
	size_t count = 0;

	for (struct contended *lock = contention->locks; lock; lock = lock->hh.next) {
		for (size_t i = 0; i < lock->waiter_count; i++)
			contended_count(lock, &lock->waiters[i], now_ms);
		lock->figures.waiters = (json_int_t)lock->waiter_count;
		figures_add(&total, &lock->figures);
		locks[count++] = lock;
	}
	qsort(locks, count, sizeof(*locks), contended_order);
	for (size_t i = 0; i < count; i++) {
		if (i < limit)
			json_array_append_new(rows, contended_describe(locks[i]));
		locks[i]->figures = (struct figures){ 0 };
		if (!locks[i]->waiter_count)
			contended_free(contention, locks[i]);
	}
	free(locks);
	contention->overflowed = false;
	return json_pack("{sI so so}", "contended", (json_int_t)count, "total",
			 figures_describe(&total), "locks", rows);
}
