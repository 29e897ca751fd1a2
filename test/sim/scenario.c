// SPDX-License-Identifier: Apache-2.0
#include "sim/scenario.h"

#include "etcd/schema.h"
#include "sim/habits.h"
#include "sim/trace.h"
#include "sim/world.h"

#define ACTIONS 250
/* Longer than any pause of the product's. */
#define PATIENCE_MS 90000

struct scenario {
	struct world *world;
	unsigned volumes, modes, steps_per_action;
	unsigned files; /* whose bytes are locked, in each volume */
	bool faults, orders;
};

#define for_each_client(client, world)                                                             \
	for (struct sim_volume *volume = (world)->volumes;                                         \
	     volume < (world)->volumes + SIM_VOLUMES; volume++)                                    \
		for (size_t index = 0; index < volume->resource_count; index++)                    \
			for (struct client * (client) = volume->resources[index]->clients;         \
			     (client) < volume->resources[index]->clients + SIM_NODES; (client)++)

#define for_each_locker(locker, world)                                                             \
	for (unsigned slot = 0; slot < SIM_VOLUMES * SIM_FILES; slot++)                            \
		for (struct locker *first =                                                        \
			     (world)->volumes[slot / SIM_FILES].files[slot % SIM_FILES].lockers,   \
				   *(locker) = first;                                              \
		     (locker) < first + FILE_LOCKERS; (locker)++)

/* A planned stop, which may be cut short at any step. */
static void scenario_warn_daemon(struct world *world, unsigned index)
{
	for (unsigned steps = sim_below(100); steps && world->machines[index].node; steps--)
		if (world_warn_daemon(world, index) || !world_step(world))
			break;
}

static void scenario_fault(const struct scenario *scenario, unsigned index)
{
	struct world *world = scenario->world;
	struct machine *machine = &world->machines[index];

	switch (sim_below(9)) {
	case 0:
		if (scenario->orders)
			scenario_warn_daemon(world, index);
		if (machine->node)
			world_kill_daemon(world, index);
		break;
	case 1:
		world_cut_off(world, index, true);
		break;
	case 2:
		memory_etcd_compact(world->etcd);
		break;
	case 3:
		/* Every lease may go, as when etcd's leader stalls. */
		world_set_time(world, world->now_ms + sim_below(4000));
		break;
	case 4:
		world_crash(world, index);
		break;
	case 5:
		TRACE("%c is paused", 'A' + index);
		machine->paused = true;
		break;
	case 6:
	case 7:
		/* Long enough, at times, for a fence to begin; but it is left unfinished. */
		world_run(world, sim_below(sim_one_in(3) ? 20000 : 3000));
		for (unsigned turns = sim_below(20); turns; turns--) {
			world_set_time(world, world->now_ms + sim_below(400));
			for (unsigned steps = sim_below(150); steps && world_step(world);)
				steps--;
		}
		break;
	default:
		machine->slowness = 1 + sim_below(20);
	}
}

static bool machine_is_fenced(const struct machine *machine)
{
	const char *problem = machine->node ? node_status(machine->node).problem : NULL;

	REQUIRE(!problem || !strstr(problem, "locking has stopped"), "a node has halted");
	return problem && strstr(problem, "fenced");
}

/* True if the machine had to be started. */
static bool scenario_mend(struct world *world, unsigned index)
{
	struct machine *machine = &world->machines[index];
	bool starts = machine->down || machine_is_fenced(machine);

	if (starts) {
		world_crash(world, index);
		world_boot(world, index);
	}
	if (!machine->node)
		world_start_daemon(world, index);
	if (machine->cut_off)
		world_cut_off(world, index, false);
	machine->paused = false;
	return starts;
}

static void scenario_lock_bytes(const struct scenario *scenario, struct sim_volume *volume,
				unsigned machine, struct sim_space *space)
{
	struct sim_file *file = &volume->files[sim_below(scenario->files)];

	locker_act(locker_of(file, machine, sim_below(NODE_LOCKERS)), space);
}

static void scenario_act(const struct scenario *scenario)
{
	struct world *world = scenario->world;
	unsigned machine = sim_below(world->machine_count);
	unsigned index = sim_below(scenario->volumes);
	struct sim_volume *volume = &world->volumes[index];
	struct sim_space *space;

	if (scenario->orders && sim_one_in(40))
		world_order_fence(world, sim_below(world->machine_count));
	if (scenario->faults && sim_one_in(20))
		scenario_fault(scenario, machine);
	else if (sim_one_in(6))
		scenario_mend(world, machine);
	if (sim_one_in(10))
		world_set_time(world, world->now_ms + sim_below(300));

	space = world->machines[machine].mounts[index];
	if (world->machines[machine].down || world->machines[machine].paused)
		return;
	if (!space || space->table.phase != TABLE_OPEN)
		world_mount(world, machine, index);
	else if (sim_one_in(100))
		world_unmount(world, machine, index);
	else if (sim_one_in(30))
		table_sweep(&space->table);
	else if (sim_space_usable(space) && scenario->files && !sim_one_in(8))
		scenario_lock_bytes(scenario, volume, machine, space);
	else if (sim_space_usable(space))
		habit_act(&volume->resources[sim_below(volume->resource_count)]->clients[machine],
			  space, scenario->modes);
}

static bool scenario_yield_all(struct world *world)
{
	bool yielded = false;

	for_each_client(client, world)
		yielded |= habit_yield(client);
	for_each_locker(locker, world)
		yielded |= locker_close(locker);
	return yielded;
}

static const struct client *scenario_waiter(struct world *world)
{
	for_each_client(client, world)
		if (client->busy)
			return client;
	return NULL;
}

static const struct locker *scenario_busy_locker(struct world *world)
{
	for_each_locker(locker, world)
		if (locker_busy(locker))
			return locker;
	return NULL;
}

/* Checked before the holders give way, since that would make up for a wake-up that was lost. */
static void scenario_check_waits(struct world *world)
{
	for_each_locker(locker, world)
		REQUIRE(!locker_busy(locker) || locker_has_cause_to_wait(locker),
			"%c pid %u waits for nothing", 'A' + locker->node, locker->pid);
}

static bool scenario_awaits_grace(struct world *world)
{
	for_each_client(client, world)
		if (client->busy && client->flags & DLM_LKF_NOQUEUE &&
		    (client->resource->name.type == ETLM_FLOCK ||
		     client->resource->name.type == ETLM_JOURNAL))
			return true;
	return false;
}

static void scenario_check_counters(const struct world *world)
{
	for (unsigned index = 0; index < world->machine_count; index++)
		REQUIRE(!node_status(world->machines[index].node).waiting,
			"%c counts a request that is over", 'A' + index);
}

/* Once holders give way, every request ends: without faults, before any timer fires. */
static void scenario_drain(struct world *world, uint64_t patience_ms)
{
	uint64_t start_ms = world->now_ms;
	const struct client *waiter;
	const struct locker *locker;

	for (;;) {
		world_settle(world);
		if (!patience_ms)
			scenario_check_waits(world);
		if (scenario_yield_all(world))
			continue;
		waiter = scenario_waiter(world);
		locker = scenario_busy_locker(world);
		if (!waiter && !locker) {
			scenario_check_counters(world);
			return;
		}
		REQUIRE(!locker || world_next_wake(world) - start_ms <= patience_ms,
			"%c pid %u still waits", 'A' + locker->node, locker->pid);
		REQUIRE(!waiter ||
				world_next_wake(world) - start_ms <=
					(scenario_awaits_grace(world) ? PATIENCE_MS : patience_ms),
			"%c still waits for %s/%llx", 'A' + waiter->node,
			schema_type_text(waiter->resource->name.type),
			waiter->resource->name.number);
		world_set_time(world, world_next_wake(world));
	}
}

/* Every machine comes back and mounts every volume, which takes the removal of all the dead. */
static void scenario_reunite(const struct scenario *scenario)
{
	struct world *world = scenario->world;
	uint64_t end_ms = world->now_ms + PATIENCE_MS;

	world->loss_odds = world->fence_failure_odds = 0;
	world->leases_last = false;
	for (unsigned calm_ms = 0; calm_ms < 3000; calm_ms += 500) {
		REQUIRE(world->now_ms < end_ms, "the cluster does not recover");
		for (unsigned index = 0; index < world->machine_count; index++) {
			struct machine *machine = &world->machines[index];
			struct recovery_status recovery;

			if (scenario_mend(world, index) ||
			    node_recovery_status(machine->node, 0, &recovery))
				calm_ms = 0;
			for (unsigned volume = 0; volume < scenario->volumes; volume++) {
				const struct sim_space *space = machine->mounts[volume];

				if (!sim_space_usable(space))
					calm_ms = 0;
				if (!space || space->table.phase != TABLE_OPEN)
					world_mount(world, index, volume);
			}
		}
		world_run(world, 500);
	}
}

/* Bytes that nobody locks any more leave nothing behind, in etcd or in a kernel. */
static void scenario_let_caches_go(struct world *world)
{
	for (unsigned sweep = 0; sweep < 2 * SIM_VOLUMES * world->machine_count; sweep++) {
		struct sim_space *space =
			world->machines[sweep / SIM_VOLUMES / 2].mounts[sweep % SIM_VOLUMES];

		if (sim_space_usable(space))
			table_sweep(&space->table);
	}
	world_run(world, 9000);
	for (unsigned volume = 0; volume < SIM_VOLUMES; volume++) {
		for (unsigned machine = 0; machine < world->machine_count; machine++) {
			struct sim_space *space = world->machines[machine].mounts[volume];

			REQUIRE(!sim_space_usable(space) || !index_first(&space->table.files),
				"%c remembers an idle file", 'A' + machine);
		}
	}
	REQUIRE(!world_count_file_keys(world), "an idle file has keys");
}

static void scenario_leave(struct world *world)
{
	for (unsigned machine = 0; machine < world->machine_count; machine++) {
		for (unsigned volume = 0; volume < SIM_VOLUMES; volume++) {
			const struct sim_space *space = world->machines[machine].mounts[volume];

			if (space && space->table.phase == TABLE_OPEN)
				world_unmount(world, machine, volume);
		}
		/* The last one's leaving would hide what the others have left behind. */
		world_run(world, 600);
		for (const struct sim_space *space = world->machines[machine].kernel.spaces; space;
		     space = space->next)
			REQUIRE(space->left, "%c never finished its unmount", 'A' + machine);
		REQUIRE(!world_keys_of(world, machine), "%c left keys behind", 'A' + machine);
	}
	REQUIRE(!world_count_keys(world, "ls/"), "keys are left after the last unmount");
}

static struct scenario scenario_choose(bool orders)
{
	const unsigned gfs2_modes =
		ETLM_BIT(ETLM_NL) | ETLM_BIT(ETLM_CW) | ETLM_BIT(ETLM_PR) | ETLM_BIT(ETLM_EX);
	unsigned machines = 2 + sim_below(SIM_NODES - 1);
	struct scenario scenario = { .world = world_new(machines, 1 + sim_below(SIM_WORKERS)) };

	scenario.volumes = sim_one_in(6) ? 2 : 1;
	scenario.modes = sim_one_in(5) ? ETLM_BIT(ETLM_MODES) - 1 : gfs2_modes;
	scenario.steps_per_action = 4 << sim_below(5);
	scenario.orders = orders;
	scenario.faults = orders || sim_one_in(2);
	scenario.world->leases_last = !scenario.faults || sim_one_in(4);
	if (scenario.faults) {
		scenario.world->loss_odds = sim_one_in(3) ? 0 : 20 << sim_below(6);
		scenario.world->fence_by = sim_one_in(2) ? PROOF_DISK : PROOF_MACHINE;
		scenario.world->fence_failure_odds = 4;
	}
	for (struct machine *machine = scenario.world->machines;
	     machine < scenario.world->machines + machines; machine++) {
		machine->slowness = sim_one_in(4) ? 1 + sim_below(20) : 1;
		/* From its next boot on, nothing proves that it is the same machine. */
		if (sim_one_in(4))
			machine->anonymous = true;
	}
	for (unsigned volume = 0; volume < scenario.volumes; volume++)
		for (unsigned names = 1 + sim_below(8); names; names--)
			world_resource(scenario.world, volume, habit_name());
	return scenario;
}

uint64_t scenario_run(uint64_t seed)
{
	struct scenario scenario;
	struct world *world;
	uint64_t digest;

	sim_seed(seed);
	scenario = scenario_choose(seed >= FIRST_ORDER_SEED);
	world = scenario.world;
	if (seed >= FIRST_FILE_SEED && (!scenario.orders || sim_one_in(3)))
		scenario.files = sim_one_in(4) ? SIM_FILES : 1;
	for (unsigned action = 0; action < ACTIONS; action++) {
		scenario_act(&scenario);
		for (unsigned steps = sim_below(scenario.steps_per_action);
		     steps && world_step(world);)
			steps--;
		if (!scenario.faults && sim_one_in(25))
			scenario_drain(world, 0);
	}

	if (scenario.faults)
		scenario_reunite(&scenario);
	scenario_drain(world, scenario.faults ? PATIENCE_MS : 0);
	if (scenario.files && sim_one_in(2))
		scenario_let_caches_go(world);
	scenario_leave(world);

	digest = (uint64_t)memory_etcd_revision(world->etcd) << 32 | sim_below(1U << 31);
	world_free(world);
	return digest;
}
