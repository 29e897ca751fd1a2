// SPDX-License-Identifier: Apache-2.0
#include "sim/locker.h"

#include "etcd/schema.h"
#include "sim/trace.h"

#define WHO "%c pid %u on %llx"
#define WHOM(locker) 'A' + (locker)->node, (locker)->pid, (unsigned long long)(locker)->file->number
#define BYTES "%s:%llu-%llu"
#define BYTES_OF(extent) schema_mode_text((extent).mode), (extent).first, (extent).last

void sim_file_init(struct sim_file *file, uint64_t number)
{
	file->number = number;
	for (unsigned i = 0; i < FILE_LOCKERS; i++)
		file->lockers[i] =
			(struct locker){ .file = file, .node = i / NODE_LOCKERS, .pid = 100 + i };
}

struct etlm_extent cells_extent(unsigned first, unsigned last, unsigned mode)
{
	return (struct etlm_extent){ first * CELL_BYTES,
				     last == FILE_CELLS - 1 ? ETLM_LAST_BYTE
							    : (last + 1) * CELL_BYTES - 1,
				     mode };
}

static bool locker_blocks(const struct locker *holder, struct etlm_extent wanted)
{
	for (unsigned cell = 0; cell < FILE_CELLS; cell++)
		if (etlm_extent_conflicts(cells_extent(cell, cell, holder->held[cell]), wanted))
			return true;
	return false;
}

static void file_note_meetings(struct sim_file *file)
{
	for (struct locker *each = file->lockers; each < file->lockers + FILE_LOCKERS; each++)
		for (unsigned other = 0; locker_busy(each) && other < FILE_LOCKERS; other++)
			if (locker_blocks(&file->lockers[other], each->plock.extent))
				each->met |= ETLM_BIT(other);
}

static void locker_check_way_is_clear(const struct locker *locker, struct etlm_extent extent)
{
	const struct locker *lockers = locker->file->lockers;

	for (const struct locker *other = lockers; other < lockers + FILE_LOCKERS; other++)
		REQUIRE(other == locker || !locker_blocks(other, extent) ||
				other->space->shut_out || locker->space->shut_out,
			WHO " was not stopped by pid %u", WHOM(locker), other->pid);
}

static int locker_apply(struct table_plock *plock)
{
	struct locker *locker = (struct locker *)plock->owner;

	locker_check_way_is_clear(locker, plock->extent);
	for (unsigned cell = 0; cell < FILE_CELLS; cell++)
		if (etlm_extent_overlaps(cells_extent(cell, cell, ETLM_NL), plock->extent))
			locker->held[cell] = plock->extent.mode;
	file_note_meetings(locker->file);
	return 0;
}

static void locker_wake(struct table_plock *plock)
{
	struct locker *locker = (struct locker *)plock->owner;

	REQUIRE(locker_busy(locker) && !locker->woken, WHO " was woken in vain", WHOM(locker));
	locker->woken = true;
}

/* A cached range that no process holds must never count. */
static void locker_check_refusal(const struct locker *locker)
{
	const struct table_plock *plock = &locker->plock;
	unsigned index = plock->holder.pid - locker->file->lockers[0].pid;
	bool local = locker->status == -EBUSY;

	REQUIRE(index < FILE_LOCKERS && locker->met & ETLM_BIT(index) &&
			plock->holder.pid != locker->pid &&
			(locker->file->lockers[index].node == locker->node) == local &&
			etlm_extent_conflicts(plock->holder.extent, plock->extent) &&
			(local || !plock->waits),
		WHO " was refused for a lock that was not in its way", WHOM(locker));
}

static void locker_step(struct locker *locker)
{
	locker->woken = false;
	locker->status = table_plock_step(&locker->space->table, &locker->plock);
	TRACE(WHO " gets %d", WHOM(locker), locker->status);
	if (!locker->status)
		locker_check_way_is_clear(locker, locker->plock.extent);
	else if (locker->status == -EBUSY || locker->status == -EAGAIN)
		locker_check_refusal(locker);
	else if (!locker_busy(locker))
		REQUIRE(locker->status == -EIO && (locker->space->table.fenced ||
						   locker->space->table.phase != TABLE_OPEN),
			WHO " failed", WHOM(locker));
}

static struct table_plock locker_plock(struct locker *locker, struct etlm_extent extent)
{
	return (struct table_plock){ .number = locker->file->number,
				     .extent = extent,
				     .owner = locker,
				     .pid = locker->pid,
				     .apply = locker_apply,
				     .wake = locker_wake };
}

void locker_call(struct locker *locker, struct sim_space *space, enum locker_call call,
		 struct etlm_extent extent)
{
	static const char *const verbs[] = { "waits for", "tries for", "tests" };

	TRACE(WHO " %s " BYTES, WHOM(locker), verbs[call], BYTES_OF(extent));
	ASSERT(!locker_busy(locker));
	locker->space = space;
	locker->plock = locker_plock(locker, extent);
	locker->plock.waits = call == LOCKER_WAITS;
	if (call == LOCKER_TESTS)
		locker->plock.apply = NULL;
	locker->status = -EINPROGRESS;
	locker->met = 0;
	file_note_meetings(locker->file);
	locker_step(locker);
}

void locker_resume(struct locker *locker)
{
	locker_step(locker);
	REQUIRE(!locker_busy(locker), WHO " lost its bytes before it could run", WHOM(locker));
}

void locker_interrupt(struct locker *locker)
{
	TRACE(WHO " is interrupted", WHOM(locker));
	ASSERT(table_plock_cancel(&locker->space->table, &locker->plock) == locker->woken);
	locker->woken = false;
	locker->status = -EINTR;
}

void locker_unlock(struct locker *locker, struct etlm_extent extent)
{
	struct table_plock plock = locker_plock(locker, extent);

	plock.extent.mode = ETLM_NL;
	TRACE(WHO " unlocks " BYTES, WHOM(locker), BYTES_OF(plock.extent));
	ASSERT(table_plock_step(&locker->space->table, &plock) == 0);
}

bool locker_close(struct locker *locker)
{
	bool holds = locker_blocks(locker, etlm_whole_file(ETLM_EX));

	if (holds)
		locker_unlock(locker, etlm_whole_file(ETLM_NL));
	return holds;
}

void locker_forget(struct locker *locker)
{
	if (locker_busy(locker) && locker->space->table.phase != TABLE_OPEN) {
		REQUIRE(locker->woken, WHO " sleeps on in a closed lockspace", WHOM(locker));
		locker_resume(locker);
	}
	memset(locker->held, ETLM_NL, sizeof(locker->held));
	locker->space = NULL;
	locker->status = -EIO;
	locker->woken = false;
}

bool locker_has_cause_to_wait(const struct locker *locker)
{
	const struct locker *lockers = locker->file->lockers;
	struct etlm_extent wanted = locker->plock.extent;

	for (const struct locker *other = lockers; other < lockers + FILE_LOCKERS; other++)
		if (other->node != locker->node &&
		    ((locker->plock.waits && locker_blocks(other, wanted)) ||
		     (locker_busy(other) && etlm_extent_conflicts(other->plock.extent, wanted))))
			return true;
	return false;
}

void locker_act(struct locker *locker, struct sim_space *space)
{
	unsigned first = sim_below(FILE_CELLS);
	unsigned last = first + (sim_one_in(2) ? 0 : sim_below(FILE_CELLS - first));
	struct etlm_extent extent = cells_extent(first, last, sim_one_in(2) ? ETLM_PR : ETLM_EX);

	if (sim_one_in(2) && locker_close(locker))
		return;
	if (locker->space && sim_one_in(6))
		locker_unlock(locker, extent);
	else if (!locker_busy(locker))
		locker_call(locker, space,
			    sim_one_in(2) ? LOCKER_WAITS : LOCKER_TRIES + sim_below(2), extent);
	else if (sim_one_in(3))
		locker_interrupt(locker);
}
