// SPDX-License-Identifier: Apache-2.0
#include "trace/hot_locks.h"

#include <stdio.h>
#include <sys/param.h>
#include <uthash.h>

#include "base/log.h"
#include "base/must.h"
#include "inspect/lock_id.h"
#include "trace/histogram.h"

struct hot_lock {
	struct lock_key {
		struct etlm_name name;
		uint64_t space;
	} key;
	char volume[ETLM_SPACE_NAME_BYTES];
	uint64_t requests, total_ns, holder_ns, max_ns;
	UT_hash_handle hh;
};

static int hotter_first(const struct hot_lock *a, const struct hot_lock *b)
{
	return (a->total_ns < b->total_ns) - (a->total_ns > b->total_ns);
}

static void hot_locks_keep_first(struct hot_locks *locks, unsigned count)
{
	struct hot_lock *lock = locks->table;

	HASH_CLEAR(hh, locks->table);
	for (struct hot_lock *next; lock; lock = next) {
		next = lock->hh.next;
		if (HASH_COUNT(locks->table) < count)
			HASH_ADD(hh, locks->table, key, sizeof(lock->key), lock);
		else
			free(lock);
	}
}

void hot_locks_fini(struct hot_locks *locks)
{
	hot_locks_keep_first(locks, 0);
}

static struct hot_lock *hot_locks_get(struct hot_locks *locks, const struct latency_event *event)
{
	struct hot_lock *lock;
	struct lock_key key;

	/* It is hashed byte by byte. */
	memset(&key, 0, sizeof(key));
	key.name = event->name;
	key.space = event->space;
	HASH_FIND(hh, locks->table, &key, sizeof(key), lock);
	if (lock)
		return lock;
	if (HASH_COUNT(locks->table) == HOT_LOCKS_KEPT) {
		HASH_SORT(locks->table, hotter_first);
		hot_locks_keep_first(locks, HOT_LOCKS_KEPT / 2);
	}
	lock = must_calloc(1, sizeof(*lock));
	lock->key = key;
	memcpy(lock->volume, event->volume, sizeof(lock->volume) - 1);
	log_make_printable(lock->volume);
	HASH_ADD(hh, locks->table, key, sizeof(key), lock);
	return lock;
}

void hot_locks_add(struct hot_locks *locks, const struct latency_event *event)
{
	struct hot_lock *lock = hot_locks_get(locks, event);

	lock->requests++;
	lock->total_ns += event->total_ns;
	lock->holder_ns += event->stage_ns[STAGE_HOLDER];
	lock->max_ns = MAX(lock->max_ns, event->total_ns);
}

static json_t *hot_lock_describe(const struct hot_lock *lock)
{
	return json_pack("{ss so sI sI sI sI}", "volume", lock->volume, "lock",
			 lock_name_to_json(lock->key.name), "requests", (json_int_t)lock->requests,
			 "total_us", (json_int_t)(lock->total_ns / NS_PER_US), "holder_us",
			 (json_int_t)(lock->holder_ns / NS_PER_US), "max_us",
			 (json_int_t)(lock->max_ns / NS_PER_US));
}

json_t *hot_locks_describe(struct hot_locks *locks)
{
	json_t *hottest = json_array();

	HASH_SORT(locks->table, hotter_first);
	for (const struct hot_lock *lock = locks->table;
	     lock && json_array_size(hottest) < HOT_LOCKS_SHOWN; lock = lock->hh.next)
		json_array_append_new(hottest, hot_lock_describe(lock));
	return hottest;
}
