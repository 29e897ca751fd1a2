/* SPDX-License-Identifier: Apache-2.0 */
/* What a client does when the dice pick it: all that GFS2 does, in no sensible order. */
#ifndef ETLM_TEST_SIM_HABITS_H
#define ETLM_TEST_SIM_HABITS_H

#include "sim/client.h"

/* A few of each kind, close enough together to share ranges. */
struct etlm_name habit_name(void);

/* @modes is the set to pick from. */
void habit_act(struct client *client, struct sim_space *space, unsigned modes);

/* Gives way after a blocking callback, if it can. True if it did. */
bool habit_yield(struct client *client);

#endif
