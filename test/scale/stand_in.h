/* SPDX-License-Identifier: Apache-2.0 */
/* The module's own lock table in a process of its own, with a socket in netlink's place. */
#ifndef ETLM_TEST_SCALE_STAND_IN_H
#define ETLM_TEST_SCALE_STAND_IN_H

#include "sim/kernel.h"

/* What GFS2 keeps of one lock. It starts zeroed. */
struct glock {
	struct dlm_lksb lksb;
	bool busy, blocks_a_peer;
};

/* Each daemon that connects to @path is attached. */
void stand_in_listen(const char *path);
struct sim_space *stand_in_mount(const char *cluster, const char *volume);

/* Asks for the lock, or converts it. Any outcome but a grant fails an assertion. */
void stand_in_lock(struct glock *glock, struct etlm_name name, unsigned mode);
/* Runs the callbacks that are due, and sends what the daemon's socket takes. */
void stand_in_flush(void);
/* Flushes, and takes what comes within @timeout_ms. True if @also_fd, unless -1, is readable. */
bool stand_in_turn(int timeout_ms, int also_fd);

#endif
