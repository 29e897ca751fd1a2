/* SPDX-License-Identifier: Apache-2.0 */
/* What the keeper's process does: listen to the daemon, and renew the lease in its silence. */
#ifndef ETLM_DAEMON_KEEPER_LOOP_H
#define ETLM_DAEMON_KEEPER_LOOP_H

#include "config/config.h"

/* A keeper whose daemon has gone ends early once this many later ones are in the same state. */
#define KEEPER_MAX_ORPHANS 4

/*
 * Each message on @socket is a lease. Returns once the socket has closed and there is no lease
 * to keep. It cleans nothing up: the process must then end.
 */
void keeper_loop_run(const struct config *config, unsigned limit_ms, int socket);

#endif
