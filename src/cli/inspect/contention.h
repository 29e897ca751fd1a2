/* SPDX-License-Identifier: Apache-2.0 */
/* Tallies each lock's hand-offs and waiting time from the changes to its waits. No I/O. */
#ifndef ETLM_CLI_INSPECT_CONTENTION_H
#define ETLM_CLI_INSPECT_CONTENTION_H

#include "inspect/lock_id.h"

/* In one interval. */
#define CONTENTION_MAX_LOCKS 65536

/* Zeroed, it is empty. Time never goes back. */
struct contention {
	struct contended *locks;
	bool overflowed;
};

void contention_fini(struct contention *contention);

/* A wait has been written or deleted. */
void contention_change(struct contention *contention, const char *volume,
		       const struct lock_wait *wait, uint64_t now_ms);
/* These are all of the volume's waits: any other has ended unseen. */
void contention_relist(struct contention *contention, const char *volume,
		       const struct lock_wait *waits, size_t count, uint64_t now_ms);

/*
 * Ends an interval. Returns its totals and the @limit locks with the most waiting time, as
 * docs/stuck.md describes them.
 */
json_t *contention_close(struct contention *contention, size_t limit, uint64_t now_ms);

#endif
