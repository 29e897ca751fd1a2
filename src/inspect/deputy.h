/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Has a child process do the daemon's gather(). Reading /proc can leave the reader with the last
 * close of another's file, which waits for GFS2's locks. A thread stuck like that would keep a dead
 * daemon from ending, and so from being replaced by one that grants them.
 */
#ifndef ETLM_INSPECT_DEPUTY_H
#define ETLM_INSPECT_DEPUTY_H

#include <stdatomic.h>

#include "base/child.h"
#include "inspect/gather.h"

#define DEPUTY_MAX_STUCK 4

/* Starts zeroed, and belongs to one thread. */
struct deputies {
	struct child children[DEPUTY_MAX_STUCK];
	atomic_bool dismissed; /* any thread may set it, to have deputy_gather() return soon */
};

/* Fills @evidence, if only with a complaint, soon after the question's budget. */
void deputy_gather(struct deputies *deputies, const struct scene *scene,
		   const struct question *question, struct evidence *evidence);

#endif
