// SPDX-License-Identifier: Apache-2.0
#include "sim/habits.h"

#include "sim/trace.h"

struct etlm_name habit_name(void)
{
	static const struct etlm_name others[] = {
		{ ETLM_RGRP, 0x11 },
		{ ETLM_RGRP, 0x8011 },
		{ ETLM_FLOCK, 0x40 },
		{ ETLM_NONDISK, ETLM_CONTROL_LOCK },
		{ ETLM_NONDISK, ETLM_MOUNTED_LOCK },
		{ ETLM_JOURNAL, SIM_NODES },
	};
	static const unsigned blocks[] = { 0, 0x3f, 0x40, 0x41, 0x800, 0xfff, 0x1000, 0x1001 };
	struct etlm_name name = { .type = sim_one_in(4) ? ETLM_IOPEN : ETLM_INODE };

	if (sim_one_in(3))
		return others[sim_below(ARRAY_SIZE(others))];
	name.number = blocks[sim_below(ARRAY_SIZE(blocks))];
	return name;
}

static void habit_write_lvb(struct client *client)
{
	if (etlm_writes_lvb(client->held))
		for (size_t i = 0; i < 4; i++)
			client->lvb[i * 10] = (char)sim_below(256);
}

void habit_act(struct client *client, struct sim_space *space, unsigned modes)
{
	static const uint32_t tries[] = { DLM_LKF_NOQUEUE, DLM_LKF_NOQUEUE | DLM_LKF_NOQUEUEBAST };
	unsigned mode;

	if (client->busy) {
		if (!client->unlocking && sim_one_in(4))
			client_cancel(client);
		return;
	}
	if (habit_yield(client))
		return;
	habit_write_lvb(client);
	if (client->granted && sim_one_in(5)) {
		ASSERT(client_unlock(client) == 0);
		return;
	}
	do
		mode = sim_below(ETLM_MODES);
	while (!(modes & ETLM_BIT(mode)));
	/* Only a lowering writes the value block; PW to EX reads it again. */
	if (!etlm_covers(client->held, mode))
		memcpy(client->lvb, client->resource->lvb, sizeof(client->lvb));
	ASSERT(client_lock(client, space, mode, sim_one_in(5) ? tries[sim_below(2)] : 0) == 0);
}

bool habit_yield(struct client *client)
{
	bool to_shared =
		client->blocking == ETLM_BIT(ETLM_PR) && etlm_covers(client->held, ETLM_PR);

	if (client->busy || !client->granted || !client->blocking)
		return false;
	habit_write_lvb(client);
	ASSERT(client_lock(client, client->space, to_shared ? ETLM_PR : ETLM_NL, 0) == 0);
	return true;
}
