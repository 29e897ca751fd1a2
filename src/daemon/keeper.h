/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A small process that renews the membership lease whenever the daemon does not, so that a crash,
 * a restart or a stall of the daemon does not get the node fenced. One thread owns a keeper.
 */
#ifndef ETLM_DAEMON_KEEPER_H
#define ETLM_DAEMON_KEEPER_H

#include <stdint.h>

#include "config/config.h"

/* Long enough for an upgrade. A daemon that stays away longer holds up its peers' locks. */
#define KEEPER_LIMIT_MS 30000

struct keeper;

/*
 * Forks, so call it before any thread or use of gRPC. The lease is kept for at most @limit_ms
 * after the last keeper_tell(). Returns NULL with errno set if there can be no new process.
 */
struct keeper *keeper_start(const struct config *config, unsigned limit_ms);

/* Says that @lease has just been granted or renewed; 0 is nothing to keep. It never blocks. */
void keeper_tell(struct keeper *keeper, int64_t lease);

/* Frees @keeper. The process goes on with the last lease it was told, as after a crash. */
void keeper_stop(struct keeper *keeper);

#endif
