// SPDX-License-Identifier: Apache-2.0
/* The ways to fence: a power switch, or a disk that shuts a node out and leaves it running. */
#include <stdio.h>

#include "etcd/schema.h"
#include "sim/trace.h"
#include "sim/world.h"

static unsigned volume_index(const struct world *world, const char *name)
{
	unsigned index = 0;

	while (index < SIM_VOLUMES - 1 && strcmp(world->volumes[index].name, name) != 0)
		index++;
	return index;
}

/* The machine that runs this very boot, or .machine_count. */
static unsigned machine_running(const struct world *world, const struct identity *boot)
{
	unsigned index = 0;

	while (index < world->machine_count &&
	       (world->machines[index].down ||
		!identity_is(&world->machines[index].options.self, boot)))
		index++;
	return index;
}

void world_fail_clients(struct world *world, unsigned machine, unsigned index)
{
	struct sim_space *space = world->machines[machine].mounts[index];
	const struct sim_volume *volume = &world->volumes[index];

	if (!space || space->shut_out)
		return;
	for (size_t i = 0; i < volume->resource_count; i++)
		client_fail(&volume->resources[i]->clients[machine]);
	space->shut_out = true;
}

void world_order_fence(struct world *world, unsigned index)
{
	const struct doom doom = { world->machines[index].options.self, .cause = DOOM_ORDER };
	struct arena *arena = arena_new();
	const char *key = schema_doom_key(arena, SIM_CLUSTER, &doom.victim);
	const struct etcd_kv *kvs;

	if (!memory_etcd_peek(world->etcd, etcd_key(key), &kvs)) {
		TRACE("the operator orders a fence of %s", doom.victim.boot);
		memory_etcd_poke(world->etcd, key, schema_doom_value(arena, &doom));
	}
	arena_free(arena);
}

static void fail(struct fence_job *job, const char *detail)
{
	job->error = EIO;
	snprintf(job->detail, sizeof(job->detail), "%s", detail);
}

static void cut_off(struct world *world, const struct machine *fencer, struct fence_job *job)
{
	unsigned victim = machine_running(world, &job->victim);
	bool runs = victim < world->machine_count;

	if (job->proof) {
		REQUIRE(!runs, "%s was taken for stopped, and is running", job->victim.boot);
		return;
	}
	if (!world->fence_by || fencer->cannot_fence || job->doomed_for_ms < world->watchdog_ms ||
	    (world->fence_failure_odds && sim_one_in(world->fence_failure_odds))) {
		fail(job, "the switch does not answer");
		return;
	}
	TRACE("%s is fenced", job->victim.boot);
	world->fences++;
	job->proof = world->fence_by;
	snprintf(job->method, sizeof(job->method), "%s",
		 job->proof == PROOF_DISK ? "reservation" : "agent");
	if (runs && job->proof == PROOF_MACHINE)
		world_crash(world, victim);
	else if (runs)
		world_fail_clients(world, victim, volume_index(world, job->volume));
}

static void withdraw(struct world *world, const struct machine *machine,
		     const struct fence_job *job)
{
	unsigned index = machine - world->machines, volume = volume_index(world, job->volume);
	const struct sim_space *space = machine->mounts[volume];

	if (space->table.mount.head.space != job->space || space->table.phase != TABLE_OPEN)
		return;
	world_fail_clients(world, index, volume);
	world_unmount(world, index, volume);
}

static void release(const struct world *world, struct machine *machine, struct fence_job *job)
{
	if (world->refuses_release)
		fail(job, "the disk does not answer");
	else
		machine->keeps_key = false;
}

void world_run_job(struct world *world, struct machine *machine, struct fence_job *job)
{
	if (job->kind == FENCE_CUT_OFF)
		cut_off(world, machine, job);
	else if (job->kind == FENCE_WITHDRAW)
		withdraw(world, machine, job);
	else if (job->kind == FENCE_RETIRE)
		machine->keeps_key = job->keep_reservation;
	else if (job->kind == FENCE_RELEASE)
		release(world, machine, job);
	else if (world->refuses_enrolment)
		fail(job, "no way to fence");
	job->ended_at_s = world->now_ms / 1000;
	node_take_job(machine->node, job);
	machine->poll_due = true;
}
