/* SPDX-License-Identifier: Apache-2.0 */
/* Processes that lock bytes. They keep their own account of who holds what, and check by it. */
#ifndef ETLM_TEST_SIM_LOCKER_H
#define ETLM_TEST_SIM_LOCKER_H

#include "sim/client.h"

#define NODE_LOCKERS 2
#define FILE_LOCKERS (SIM_NODES * NODE_LOCKERS)
/* Locks begin and end at the edges of cells. The last cell reaches to the end of the file. */
#define FILE_CELLS 12
#define CELL_BYTES 10

enum locker_call { LOCKER_WAITS, LOCKER_TRIES, LOCKER_TESTS };

struct locker {
	struct sim_file *file;
	unsigned node;
	uint32_t pid;
	struct sim_space *space; /* of its last call; NULL once that is gone */
	uint8_t held[FILE_CELLS];

	struct table_plock plock;
	int status; /* of its last call that locks or tests */
	bool woken;
	unsigned met; /* the lockers that have been in that call's way, as a bit set */
};

struct sim_file {
	uint64_t number;
	struct locker lockers[FILE_LOCKERS];
};

void sim_file_init(struct sim_file *file, uint64_t number);

static inline struct locker *locker_of(struct sim_file *file, unsigned node, unsigned which)
{
	return &file->lockers[node * NODE_LOCKERS + which];
}

static inline bool locker_busy(const struct locker *locker)
{
	return locker->status == -EINPROGRESS;
}

struct etlm_extent cells_extent(unsigned first, unsigned last, unsigned mode);

void locker_call(struct locker *locker, struct sim_space *space, enum locker_call call,
		 struct etlm_extent extent);
/* It has been woken, and gets to run. */
void locker_resume(struct locker *locker);
void locker_interrupt(struct locker *locker);
/* These work while it is busy too, as from another thread. The second says if it held any. */
void locker_unlock(struct locker *locker, struct etlm_extent extent);
bool locker_close(struct locker *locker);
/* Its machine has crashed, or its lockspace has been released. */
void locker_forget(struct locker *locker);

/* Whether a lock is in the way of its wait, or a peer's wait may have first call on its bytes. */
bool locker_has_cause_to_wait(const struct locker *locker);

/* Does something at random. */
void locker_act(struct locker *locker, struct sim_space *space);

#endif
