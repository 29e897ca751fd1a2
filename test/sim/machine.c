// SPDX-License-Identifier: Apache-2.0
/* The life of a machine and of its daemon. */
#include <stdio.h>

#include "cluster/timeouts.h"
#include "sim/sabotage.h"
#include "sim/trace.h"
#include "sim/world.h"

#define KEEPER_LIMIT_MS 30000

static void machine_to_kernel(struct node_driver *driver, const void *bytes, size_t size)
{
	struct records message = { memcpy(must_calloc(size, 1), bytes, size), size, size };

	PUSH(&((struct machine *)driver)->to_kernel, &message);
}

static void machine_to_worker(struct node_driver *driver, unsigned worker,
			      struct shard_input *input)
{
	PUSH(&((struct machine *)driver)->workers[worker].inputs, input);
}

static void machine_to_fencer(struct node_driver *driver, const struct fence_job *job)
{
	PUSH(&((struct machine *)driver)->jobs, job);
}

static void machine_note_lease(struct node_driver *driver, int64_t lease)
{
	((struct machine *)driver)->lease = lease;
}

static void machine_take_renewal(void *arg, const struct etcd_reply *reply)
{
	(void)reply;
	((struct machine *)arg)->keeping = false;
}

void machine_keep_lease(struct machine *machine, uint64_t now_ms)
{
	machine->keep_ms = now_ms < machine->keep_until_ms ? now_ms + RENEW_MS : NEVER_MS;
	if (!machine->keeping && !machine->cut_off) {
		machine->keeping = true;
		machine->keeper->lease_renew(machine->keeper, machine->lease, machine_take_renewal,
					     machine);
	}
}

void world_start_daemon(struct world *world, unsigned index)
{
	struct machine *machine = &world->machines[index];

	TRACE("%c daemon starts", 'A' + index);
	machine->options.run++;
	machine->transport = memory_etcd_connect(world->etcd);
	sabotage_install(machine->transport);
	memory_etcd_set_reachable(machine->transport, !machine->cut_off);
	machine->node = node_new(&machine->options, &machine->driver, machine->transport);
	machine->poll_due = true;
	machine->keep_ms = NEVER_MS;
	machine->lease = 0;
	for (unsigned i = 0; i < SIM_WORKERS; i++)
		machine->workers[i] = (struct sim_worker){ .host.self = machine->options.self.node,
							   .wake_ms = NEVER_MS };
	sim_kernel_attach(&machine->kernel);
}

void world_kill_daemon(struct world *world, unsigned index)
{
	struct machine *machine = &world->machines[index];
	struct shard_output output;
	struct shard_input input;
	struct records message;
	struct fence_job job;

	TRACE("%c daemon dies", 'A' + index);
	machine->transport->close(machine->transport);
	node_free(machine->node);
	machine->node = NULL;
	machine->keep_ms = machine->lease ? world->now_ms : NEVER_MS;
	machine->keep_until_ms = world->now_ms + KEEPER_LIMIT_MS;
	while (POP(&machine->jobs, &job))
		;
	for (struct sim_worker *worker = machine->workers; worker < machine->workers + SIM_WORKERS;
	     worker++) {
		while (POP(&worker->inputs, &input))
			shard_input_fini(&input);
		while (POP(&worker->outputs, &output))
			shard_output_fini(&output);
		shard_host_fini(&worker->host);
	}
	while (POP(&machine->to_daemon, &message) || POP(&machine->to_kernel, &message))
		records_fini(&message);
}

bool world_warn_daemon(struct world *world, unsigned index)
{
	struct machine *machine = &world->machines[index];

	TRACE("%c daemon is told to stop", 'A' + index);
	machine->poll_due = true;
	return node_prepare_stop(machine->node);
}

void world_cut_off(struct world *world, unsigned index, bool cut_off)
{
	struct machine *machine = &world->machines[index];

	TRACE("%c is %s", 'A' + index, cut_off ? "cut off" : "connected");
	machine->cut_off = cut_off;
	if (machine->node)
		memory_etcd_set_reachable(machine->transport, !cut_off);
}

void world_boot(struct world *world, unsigned index)
{
	struct machine *machine = &world->machines[index];

	machine->driver = (struct node_driver){ machine_to_kernel, machine_to_worker,
						machine_to_fencer, machine_note_lease, NULL };
	snprintf(machine->options.self.boot, UUID_TEXT_BYTES, "boot-%c%u", 'A' + index,
		 ++machine->boots);
	if (machine->anonymous)
		machine->options.self.machine[0] = '\0';
	TRACE("%c starts %s", 'A' + index, machine->options.self.boot);
	machine->keeper = memory_etcd_connect(world->etcd);
	machine->down = machine->keeping = false;
	world_start_daemon(world, index);
}

void world_crash(struct world *world, unsigned index)
{
	struct machine *machine = &world->machines[index];

	if (machine->down)
		return;
	TRACE("%c crashes", 'A' + index);
	if (machine->node)
		world_kill_daemon(world, index);
	for (unsigned volume = 0; volume < SIM_VOLUMES; volume++) {
		world_fail_clients(world, index, volume);
		for (size_t i = 0; i < world->volumes[volume].resource_count; i++)
			client_forget(&world->volumes[volume].resources[i]->clients[index]);
		world_forget_lockers(world, index, volume);
		machine->mounts[volume] = NULL;
	}
	sim_kernel_fini(&machine->kernel);
	machine->kernel = (struct sim_kernel){ 0 };
	machine->keeper->close(machine->keeper);
	machine->keep_ms = NEVER_MS;
	machine->down = true;
	machine->paused = false;
}
