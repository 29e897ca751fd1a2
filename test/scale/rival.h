/* SPDX-License-Identifier: Apache-2.0 */
/* One node's part in the fight for a hot lock: it gives way when called back, and asks again. */
#ifndef ETLM_TEST_SCALE_RIVAL_H
#define ETLM_TEST_SCALE_RIVAL_H

#include "scale/stand_in.h"

/* On CLOCK_MONOTONIC. */
struct turn {
	uint64_t granted_ns, released_ns;
};

/* The user zeroes it and sets the first group. */
struct rival {
	struct etlm_name name;
	unsigned hold_ms; /* at least */
	bool wants_more;

	struct glock glock;
	bool has_asked, holds;
	struct turn *turns;
	size_t turn_count;
};

/* Does what is due. Returns how long it may be until the next call; -1 for no limit. */
int rival_poll(struct rival *rival);

#endif
