/* SPDX-License-Identifier: Apache-2.0 */
/* Freeing memory can need a lock, and so the daemon. The daemon must never wait for that. */
#ifndef ETLM_DAEMON_RECLAIM_H
#define ETLM_DAEMON_RECLAIM_H

/* Call it before any thread starts. Returns NULL, or what could not be done, with errno set. */
const char *reclaim_keep_clear(void);

/* The one part of that which a forked child does not inherit. Returns 0, or -1 with errno set. */
int reclaim_lock_memory(void);

#endif
