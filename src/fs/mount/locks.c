// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/locks.h"

#include <utlist.h>

#include "base/clock.h"
#include "base/fiber.h"

/* Each keeps a fiber, whose mappings the kernel limits. */
#define MAX_WAITING 4096

/* Its address is its name in the table. */
struct lock_owner {
	uint64_t id;
	const void *handle; /* of its latest lock */
	pid_t pid;	    /* likewise */
	unsigned calls;
	struct lock_owner *next;
};

/* It exists while some owner holds a lock or makes a call. */
struct locked_file {
	uint64_t number;
	struct lock_owner *owners;
	struct fiber_queue changed;
	UT_hash_handle hh;
};

static struct locked_file *file_find(const struct locks *locks, uint64_t number)
{
	struct locked_file *file;

	HASH_FIND(hh, locks->files, &number, sizeof(number), file);
	return file;
}

static struct locked_file *file_get(struct locks *locks, uint64_t number)
{
	struct locked_file *file = file_find(locks, number);

	if (!file) {
		file = must_calloc(1, sizeof(*file));
		file->number = number;
		HASH_ADD(hh, locks->files, number, sizeof(file->number), file);
	}
	return file;
}

static struct lock_owner *owner_get(struct locked_file *file, uint64_t id)
{
	struct lock_owner *owner;

	LL_SEARCH_SCALAR(file->owners, owner, id, id);
	if (!owner) {
		owner = must_calloc(1, sizeof(*owner));
		owner->id = id;
		LL_PREPEND(file->owners, owner);
	}
	return owner;
}

static void owner_tidy(struct locks *locks, struct locked_file *file, struct lock_owner *owner)
{
	const struct table_plock asker = { .number = file->number, .owner = owner };

	if (owner->calls || table_plock_owned(&locks->link->table, &asker)->count)
		return;
	LL_DELETE(file->owners, owner);
	free(owner);
}

static void file_tidy(struct locks *locks, struct locked_file *file)
{
	if (file->owners)
		return;
	HASH_DEL(locks->files, file);
	free(file);
}

static void call_wake(struct table_plock *plock)
{
	fiber_wake(&((struct lock_call *)plock)->file->changed);
}

/* Any change may have made room for a local waiter. */
static int call_apply(struct table_plock *plock)
{
	call_wake(plock);
	return 0;
}

static void owner_unlock(struct locks *locks, struct locked_file *file, struct lock_owner *owner)
{
	struct lock_call call = { .plock = { .number = file->number,
					     .extent = etlm_whole_file(ETLM_NL),
					     .owner = owner,
					     .apply = call_apply },
				  .file = file };

	ASSERT(table_plock_step(&locks->link->table, &call.plock) == 0);
	own_link_report(locks->link);
}

static int call_run(struct locks *locks, struct lock_call *call)
{
	struct table *table = &locks->link->table;
	struct table_plock *plock = &call->plock;
	const bool blocks = plock->waits && plock->extent.mode != ETLM_NL;

	while (!locks->stopped) {
		int status = table_plock_step(table, plock);

		own_link_report(locks->link);
		if (status != -EINPROGRESS && (status != -EBUSY || !plock->waits))
			return status;
		if (call->interrupted || (blocks && locks->waiting == MAX_WAITING))
			break;
		locks->waiting += blocks;
		fiber_wait(&call->file->changed, FIBER_FOREVER);
		locks->waiting -= blocks;
	}
	if (plock->request)
		table_plock_cancel(table, plock);
	own_link_report(locks->link);
	if (locks->stopped)
		return -EIO;
	return call->interrupted ? -EINTR : -ENOLCK;
}

int locks_call(struct locks *locks, struct lock_call *call)
{
	struct table_plock *plock = &call->plock;
	struct locked_file *file = file_get(locks, plock->number);
	struct lock_owner *owner = owner_get(file, call->owner);
	const struct etlm_extents *held;
	int status;

	call->file = file;
	plock->owner = owner;
	plock->apply = call->only_tests ? NULL : call_apply;
	plock->wake = call_wake;
	owner->calls++;
	held = table_plock_owned(&locks->link->table, plock);
	/* As in Linux: two that raise a shared flock would otherwise wait for each other. */
	if (plock->number & MOUNT_FLOCK_BIT && plock->waits && held->count &&
	    !etlm_extents_cover(held, plock->extent))
		owner_unlock(locks, file, owner);
	call->since_ms = clock_now_ms();
	LL_APPEND(locks->calls, call);
	status = call_run(locks, call);
	LL_DELETE(locks->calls, call);
	if (!status && !call->only_tests && plock->extent.mode != ETLM_NL)
		owner->pid = (pid_t)plock->pid;
	if (!status && !call->only_tests)
		owner->handle = call->handle;
	owner->calls--;
	call->file = NULL;
	owner_tidy(locks, file, owner);
	file_tidy(locks, file);
	return status;
}

void locks_interrupt(struct lock_call *call)
{
	call->interrupted = true;
	if (call->file)
		call_wake(&call->plock);
}

/* Unlocks for the owner @id, or if there is a @handle for all that last locked by it. */
static void locks_drop(struct locks *locks, uint64_t number, uint64_t id, const void *handle)
{
	struct locked_file *file = file_find(locks, number);
	struct lock_owner *owner, *next;

	if (!file)
		return;
	LL_FOREACH_SAFE(file->owners, owner, next) {
		if (handle ? owner->handle != handle : owner->id != id)
			continue;
		owner_unlock(locks, file, owner);
		owner_tidy(locks, file, owner);
	}
	file_tidy(locks, file);
}

void locks_drop_owner(struct locks *locks, uint64_t inode, uint64_t owner)
{
	locks_drop(locks, inode, owner, NULL);
}

/* A process that locked by this handle has closed it since, and so is no longer among the owners.
 */
void locks_drop_handle(struct locks *locks, uint64_t inode, const void *handle)
{
	locks_drop(locks, inode, 0, handle);
	locks_drop(locks, inode | MOUNT_FLOCK_BIT, 0, handle);
}

void locks_visit(const struct locks *locks, bool (*visit)(void *arg, const struct lock_user *user),
		 void *arg)
{
	for (const struct lock_call *call = locks->calls; call; call = call->next)
		if (!visit(arg, &(struct lock_user){ call->plock.number, call->plock.extent,
						     call->thread, call->since_ms }))
			return;
	for (const struct locked_file *file = locks->files; file; file = file->hh.next) {
		for (const struct lock_owner *owner = file->owners; owner; owner = owner->next) {
			const struct table_plock asker = { .number = file->number, .owner = owner };
			const struct etlm_extents *held =
				table_plock_owned(&locks->link->table, &asker);

			etlm_for_each_extent(extent, held)
				if (!visit(arg, &(struct lock_user){ file->number, *extent,
								     owner->pid, 0 }))
					return;
		}
	}
}

void locks_stop(struct locks *locks)
{
	locks->stopped = true;
	for (struct locked_file *file = locks->files; file; file = file->hh.next)
		fiber_wake(&file->changed);
}

void locks_fini(struct locks *locks)
{
	struct locked_file *file = locks->files, *next_file;
	struct lock_owner *owner, *next;

	HASH_CLEAR(hh, locks->files);
	for (; file; file = next_file) {
		next_file = file->hh.next;
		LL_FOREACH_SAFE(file->owners, owner, next)
			free(owner);
		free(file);
	}
}
