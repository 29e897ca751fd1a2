/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Writes the log from a thread of its own, so that no other thread blocks: to the journal if
 * standard error leads there, and else to standard error.
 */
#ifndef ETLM_DAEMON_LOGGER_H
#define ETLM_DAEMON_LOGGER_H

#include "base/log.h"

/* Lines that find the queue full are dropped and counted. */
void logger_start(enum log_level limit);
/* Writes what is queued. No other thread logs any more. */
void logger_stop(void);

#endif
