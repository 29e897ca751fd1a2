// SPDX-License-Identifier: Apache-2.0
#include "reactor/workload.h"

#include <check.h>

#include "sim/habits.h"
#include "sim/trace.h"

struct resource resources[NAMES];
struct sim_space *spaces[DAEMONS];

void workload_init(void)
{
	for (unsigned i = 0; i < NAMES; i++)
		resources[i].name = (struct etlm_name){ i < 5 ? ETLM_INODE : ETLM_RGRP, i * 0x600 };
}

void drain(void)
{
	for (bool busy = true; busy; turn()) {
		busy = false;
		for (unsigned i = 0; i < NAMES * DAEMONS; i++) {
			struct client *client = client_of(&resources[i / DAEMONS], i % DAEMONS);

			habit_yield(client);
			busy |= client->busy;
		}
	}
}

void work(unsigned actions)
{
	const unsigned modes = ETLM_BIT(ETLM_NL) | ETLM_BIT(ETLM_PR) | ETLM_BIT(ETLM_EX);

	while (actions--) {
		unsigned node = sim_below(DAEMONS);

		habit_act(client_of(&resources[sim_below(NAMES)], node), spaces[node], modes);
		turn();
	}
}

void check_each_lock_can_be_had(void)
{
	drain();
	for (unsigned i = 0; i < NAMES; i++) {
		struct client *client = client_of(&resources[i], i % DAEMONS);

		ck_assert_int_eq(client_lock(client, spaces[i % DAEMONS], ETLM_EX, 0), 0);
		drain();
		ck_assert_uint_eq(client->held, ETLM_EX);
	}
}
