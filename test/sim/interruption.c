// SPDX-License-Identifier: Apache-2.0
#include "sim/interruption.h"

#include "sim/trace.h"
#include "sim/world.h"

#define NODE_KEYS "/etlm/" SIM_CLUSTER "/node/"
#define VICTIM 0
#define SEEDS 4
/* No recovery takes more. */
#define STEPS 250

static struct client *acquire(struct world *world, unsigned machine, struct etlm_name name,
			      unsigned mode)
{
	struct client *client = &world_resource(world, 0, name)->clients[machine];

	ASSERT(client_lock(client, world->machines[machine].mounts[0], mode, 0) == 0);
	for (unsigned seconds = 0; world_settle(world), client->busy; seconds++) {
		REQUIRE(seconds < 40, "%c waits for ever", 'A' + machine);
		world_run(world, 1000);
	}
	return client;
}

static unsigned fencer_of_victim(const struct world *world)
{
	const struct etcd_kv *kv;

	return memory_etcd_peek(world->etcd, etcd_key(NODE_KEYS "fence/A"), &kv)
		       ? kv->value[kv->value_size - 1] - 'A'
		       : 1;
}

/* Runs up to the moment at which the survivors start on the victim, and then @steps more. */
static void lose_victim(struct world *world, unsigned steps)
{
	world_crash(world, VICTIM);
	while (world_count_keys(world, "node/member/A"))
		world_run(world, 10);
	world_set_time(world, world->now_ms + 200);
	for (unsigned step = 0; step < steps && world_step(world); step++)
		REQUIRE(step + 2 < STEPS, "a recovery takes more steps than are tried");
}

static void interrupt(enum interruption interruption, unsigned steps)
{
	const struct etlm_name control = { ETLM_NONDISK, ETLM_CONTROL_LOCK };
	unsigned fencer, other;
	struct client *writer;
	struct world *world;

	world = world_new(3, 1);
	world_resource(world, 0, control);
	for (unsigned machine = 0; machine < 3; machine++) {
		world_mount(world, machine, 0);
		world_settle(world);
		acquire(world, machine, (struct etlm_name){ ETLM_JOURNAL, machine }, ETLM_EX);
	}
	acquire(world, VICTIM, control, ETLM_EX);
	lose_victim(world, steps);

	fencer = fencer_of_victim(world);
	other = 3 - fencer;
	if (interruption == FENCER_CRASHES) {
		world_crash(world, fencer);
	} else if (interruption == FENCER_RESTARTS_DAEMON) {
		world_kill_daemon(world, fencer);
		world_start_daemon(world, fencer);
	} else if (interruption == FENCER_LAGS) {
		world->leases_last = true;
		world_cut_off(world, fencer, true);
		world_settle(world);
		memory_etcd_poke(world->etcd, NODE_KEYS "fence/A", NULL);
	} else {
		memory_etcd_poke(world->etcd, NODE_KEYS "doomed/A/boot-A1",
				 "stopped=yes machine=a");
	}

	writer = acquire(world, other, control, ETLM_EX);
	REQUIRE(world->machines[other].mounts[0]->failed[0] & ETLM_BIT(VICTIM),
		"the victim's journal is never replayed");
	writer->lvb[0] = 'X';
	acquire(world, other, control, ETLM_NL);
	world_cut_off(world, fencer, false);
	world_run(world, 4000);
	REQUIRE(acquire(world, other, control, ETLM_PR)->lvb[0] == 'X',
		"a late purge undid a write");
	REQUIRE(!world_keys_of(world, VICTIM), "the victim has left keys behind");
	world_free(world);
}

void interruption_run(enum interruption interruption)
{
	for (unsigned run = 0; run < SEEDS * STEPS; run++) {
		sim_seed(run / STEPS);
		interrupt(interruption, run % STEPS);
	}
}
