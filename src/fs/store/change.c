// SPDX-License-Identifier: Apache-2.0
/* Building a change, and waiting for its outcome. */
#include <errno.h>
#include <utlist.h>

#include "base/must.h"
#include "fs/store/store.h"

#define LAZY_MS 100
/* So many lazy changes are worth a commit of their own, unless another is about to go. */
#define CROWD 32
#define CROWD_MS 3

struct change *change_new(void)
{
	struct arena *arena = arena_new();
	struct change *change = arena_alloc(arena, sizeof(*change));

	change->arena = arena;
	change->txn = etcd_txn_new(arena);
	return change;
}

void change_free(struct change *change)
{
	if (!change)
		return;
	ASSERT(change->state != CHANGE_WAITING);
	if (change->state == CHANGE_SENT)
		change->abandoned = true;
	else
		arena_free(change->arena);
}

void change_about(struct change *change, uint64_t subject)
{
	for (unsigned i = 0; i < change->subject_count; i++)
		if (change->subjects[i] == subject)
			return;
	ASSERT(change->subject_count < CHANGE_MAX_SUBJECTS);
	change->subjects[change->subject_count++] = subject;
}

struct etcd_branch *change_room(struct change *change, size_t ops)
{
	struct etcd_branch *then = &change->txn->then;
	struct etcd_txn *room = then->last ? then->last->nested : NULL;

	ASSERT(ops <= CHANGE_MAX_NESTED_OPS);
	if (room && !room->compares && room->then.count + ops <= CHANGE_MAX_NESTED_OPS)
		return &room->then;
	if (then->count == CHANGE_MAX_OPS)
		return NULL;
	room = etcd_txn_new(change->arena);
	etcd_nest(then, room);
	return &room->then;
}

void store_submit(struct store *store, struct change *change)
{
	const struct etcd_txn *txn = change->txn;

	/* etcd would refuse the whole commit, every time. */
	ASSERT(txn->compare_count <= CHANGE_MAX_OPS && txn->then.count <= CHANGE_MAX_OPS &&
	       txn->otherwise.count <= CHANGE_MAX_OPS && change->state == CHANGE_NEW);
	if (change->lazy)
		change->due_ms = fibers_now_ms(store->fibers) +
				 (store->waiting_count < CROWD ? LAZY_MS : CROWD_MS);
	change->state = CHANGE_WAITING;
	DL_APPEND(store->waiting, change);
	store->waiting_count++;
	if (change->due_ms < store->due_ms)
		fiber_wake(&store->work);
}

int store_await(struct store *store, struct change *change)
{
	while (change->state != CHANGE_DONE && !store->failed)
		fiber_wait(&change->done, FIBER_FOREVER);
	if (change->state == CHANGE_WAITING) {
		/* NOLINTNEXTLINE(clang-analyzer-core.NullDereference): the list is sound. */
		DL_DELETE(store->waiting, change);
		change->state = CHANGE_NEW;
	}
	return change->state == CHANGE_DONE ? 0 : -EIO;
}

int store_commit(struct store *store, struct change *change)
{
	store_submit(store, change);
	return store_await(store, change);
}

void store_hurry(struct store *store)
{
	struct change *change;

	DL_FOREACH(store->waiting, change)
		change->due_ms = 0;
	fiber_wake(&store->work);
}
