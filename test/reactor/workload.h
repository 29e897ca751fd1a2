/* SPDX-License-Identifier: Apache-2.0 */
/* Three nodes that fight over a few locks. The clients check exclusion and value blocks. */
#ifndef ETLM_TEST_REACTOR_WORKLOAD_H
#define ETLM_TEST_REACTOR_WORKLOAD_H

#include "sim/client.h"

#define DAEMONS 3
#define NAMES 8

extern struct resource resources[NAMES];
/* For the test to fill. */
extern struct sim_space *spaces[DAEMONS];

/* The test supplies this, which lets the kernels and the daemons move. */
void turn(void);

void workload_init(void);
void work(unsigned actions);
/* Holders give way, until no request is left. */
void drain(void);
void check_each_lock_can_be_had(void);

#endif
