/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Fails one allocation in another process, whichever library or thread makes it. A countdown is a
 * number that the two processes share. Each allocation takes 1 off, and the one that reaches 0
 * fails.
 */
#ifndef ETLM_TEST_SUPPORT_COUNTDOWN_H
#define ETLM_TEST_SUPPORT_COUNTDOWN_H

#include <stdint.h>

#define COUNTDOWN_VARIABLE "ETLM_COUNTDOWN"
#define COUNTDOWN_NEVER INT64_MAX

typedef _Atomic int64_t countdown_t;

/* Keeps it in the file @path. It applies to the programs that start until countdown_detach(). */
countdown_t *countdown_attach(const char *path);
void countdown_detach(void);

/* Seeds the simulator's dice with $ETLM_SEED, or 1. Returns $ETLM_FAILURES, or @usual. */
unsigned countdown_plan(unsigned usual);
/* The process must have ended as it does for want of memory. @status is from waitpid(). */
void countdown_check_end(const countdown_t *countdown, int status, const char *log);

#endif
