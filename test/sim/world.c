// SPDX-License-Identifier: Apache-2.0
#include "sim/world.h"

#include <stdio.h>
#include <sys/param.h>

#include "base/log.h"
#include "etcd/schema.h"
#include "sim/inquest.h"
#include "sim/ledger.h"
#include "sim/trace.h"

#define SETTLE_STEPS 200000
/* As often as etcd looks for leases that have ended. */
#define LEASE_CHECK_MS 500

static const struct etcd_span all_volumes = { "/etlm/" SIM_CLUSTER "/ls/",
					      "/etlm/" SIM_CLUSTER "/ls0" };

static void worker_emit(void *arg, struct shard_output *output)
{
	PUSH(&((struct sim_worker *)arg)->outputs, output);
}

static void world_log(enum log_level level, const char *line)
{
	(void)level;
	TRACE("log: %s", line);
}

struct world *world_new(unsigned machines, unsigned workers)
{
	static const char *const names[SIM_VOLUMES] = { "one", "two" };
	struct world *world = must_calloc(1, sizeof(*world));
	struct arena *arena = arena_new();

	if (sim_tracing)
		log_set_sink(world_log, LOG_DEBUG);
	world->etcd = memory_etcd_new();
	world->inquest = inquest_new();
	world->now_ms = table_now_ms = 1;
	world->machine_count = machines;
	world->fence_by = PROOF_MACHINE;
	memory_etcd_poke(world->etcd, schema_format_key(arena, SIM_CLUSTER),
			 schema_format_value(arena, "0"));
	arena_free(arena);

	for (unsigned volume = 0; volume < SIM_VOLUMES; volume++) {
		world->volumes[volume] = (struct sim_volume){ .name = names[volume],
							      .ledger = ledger_new(names[volume]) };
		for (unsigned file = 0; file < SIM_FILES; file++)
			sim_file_init(&world->volumes[volume].files[file],
				      0x40 + file * ETLM_RANGE_NAMES);
	}
	for (unsigned i = 0; i < machines; i++) {
		world->machines[i] = (struct machine){
			.options = { .cluster = SIM_CLUSTER,
				     .self = { .node = { { (char)('A' + i) } },
					       .machine = { (char)('a' + i) } },
				     .workers = workers,
				     .quota_bytes = UINT64_MAX },
			.slowness = 1,
		};
		world_boot(world, i);
	}
	return world;
}

void world_free(struct world *world)
{
	for (unsigned i = 0; i < world->machine_count; i++)
		world_crash(world, i);
	for (struct sim_volume *volume = world->volumes; volume < world->volumes + SIM_VOLUMES;
	     volume++) {
		while (volume->resource_count)
			free(volume->resources[--volume->resource_count]);
		free(volume->resources);
		ledger_free(volume->ledger);
	}
	inquest_free(world->inquest);
	memory_etcd_free(world->etcd);
	free(world);
}

struct resource *world_resource(struct world *world, unsigned index, struct etlm_name name)
{
	struct sim_volume *volume = &world->volumes[index];
	struct resource *resource;

	for (size_t i = 0; i < volume->resource_count; i++)
		if (!memcmp(&volume->resources[i]->name, &name, sizeof(name)))
			return volume->resources[i];
	resource = must_calloc(1, sizeof(*resource));
	resource->name = name;
	resource->observed = true;
	for (unsigned node = 0; node < SIM_NODES; node++)
		client_of(resource, node);
	*APPEND(volume->resources, volume->resource_count) = resource;
	return resource;
}

struct sim_space *world_mount(struct world *world, unsigned index, unsigned volume)
{
	struct machine *machine = &world->machines[index];

	TRACE("%c mounts %s", 'A' + index, world->volumes[volume].name);
	return machine->mounts[volume] =
		       sim_kernel_mount(&machine->kernel, SIM_CLUSTER, world->volumes[volume].name);
}

void world_unmount(struct world *world, unsigned machine, unsigned index)
{
	struct sim_volume *volume = &world->volumes[index];

	TRACE("%c unmounts %s", 'A' + machine, volume->name);
	sim_space_close(world->machines[machine].mounts[index]);
	for (size_t i = 0; i < volume->resource_count; i++)
		client_forget(&volume->resources[i]->clients[machine]);
	world_forget_lockers(world, machine, index);
}

void world_forget_lockers(struct world *world, unsigned machine, unsigned index)
{
	for (unsigned file = 0; file < SIM_FILES; file++)
		for (unsigned which = 0; which < NODE_LOCKERS; which++)
			locker_forget(
				locker_of(&world->volumes[index].files[file], machine, which));
}

/* One of the machine's processes that has been woken, or NULL. */
static struct locker *world_woken_locker(struct world *world, const struct machine *machine)
{
	for (unsigned i = 0; i < SIM_VOLUMES * SIM_FILES; i++) {
		struct sim_file *file = &world->volumes[i / SIM_FILES].files[i % SIM_FILES];

		for (unsigned which = 0; which < NODE_LOCKERS; which++) {
			struct locker *locker = locker_of(file, machine - world->machines, which);

			if (locker->woken)
				return locker;
		}
	}
	return NULL;
}

enum move {
	CALL_BACK,
	RESUME,
	KEEP,
	FENCE,
	KERNEL_SENDS,
	KERNEL_READS,
	DAEMON_READS,
	POLL,
	WORK,
	REPORT = WORK + SIM_WORKERS,
	MOVES = REPORT + SIM_WORKERS
};

static bool machine_can(struct world *world, const struct machine *machine, unsigned move)
{
	if (machine->paused)
		return false;
	if (move == CALL_BACK)
		return sim_kernel_has_callback(&machine->kernel);
	if (move == RESUME)
		return world_woken_locker(world, machine);
	if (move == KEEP)
		return machine->keep_ms <= world->now_ms;
	if (!machine->node)
		return false;
	switch (move) {
	case FENCE:
		return machine->jobs.count;
	case KERNEL_SENDS:
		return sim_kernel_has_records(&machine->kernel);
	case KERNEL_READS:
		return machine->to_kernel.count && !machine->kernel_deaf;
	case DAEMON_READS:
		return machine->to_daemon.count;
	case POLL:
		return machine->poll_due || machine->wake_ms <= world->now_ms;
	default:
		if (move >= REPORT)
			return machine->workers[move - REPORT].outputs.count;
		return machine->workers[move - WORK].inputs.count ||
		       machine->workers[move - WORK].wake_ms <= world->now_ms;
	}
}

static void worker_work(struct sim_worker *worker, uint64_t now_ms)
{
	struct shard_input input;

	while (POP(&worker->inputs, &input)) {
		shard_host_receive(&worker->host, &input, now_ms);
		if (sim_one_in(2))
			break;
	}
	worker->wake_ms = shard_host_flush(&worker->host, now_ms, worker_emit, worker);
}

static void machine_trace(const struct machine *machine, const char *way,
			  const struct records *message)
{
	etlm_for_each_record(record, message->bytes, message->size) {
		bool named = record->head.kind > ETLM_ABANDON &&
			     (record->head.kind < ETLM_MEMBERS || record->head.kind >= ETLM_ANSWER);

		sim_trace("  %s kernel %s kind=%u name=%llu/%llx", machine->options.self.node.text,
			  way, record->head.kind, named ? record->named.name.type : 0,
			  named ? record->named.name.number : 0);
	}
}

static void machine_move(struct world *world, struct machine *machine, unsigned move)
{
	struct records message = { 0 };
	struct shard_output output;
	struct fence_job job;

	if (move == CALL_BACK) {
		sim_kernel_call_back(&machine->kernel, sim_below(TABLE_QUEUES));
	} else if (move == RESUME) {
		locker_resume(world_woken_locker(world, machine));
	} else if (move == KEEP) {
		machine_keep_lease(machine, world->now_ms);
	} else if (move == FENCE && POP(&machine->jobs, &job)) {
		world_run_job(world, machine, &job);
	} else if (move == KERNEL_SENDS) {
		message = sim_kernel_send(&machine->kernel);
		if (sim_tracing)
			machine_trace(machine, "sends", &message);
		PUSH(&machine->to_daemon, &message);
		return;
	} else if (move == KERNEL_READS) {
		POP(&machine->to_kernel, &message);
		if (sim_tracing)
			machine_trace(machine, "reads", &message);
		sim_kernel_receive(&machine->kernel, message.bytes, message.size);
	} else if (move == DAEMON_READS) {
		POP(&machine->to_daemon, &message);
		node_take_records(machine->node, message.bytes, message.size);
		machine->poll_due = true;
	} else if (move == POLL) {
		machine->poll_due = false;
		machine->wake_ms = node_poll(machine->node, world->now_ms);
	} else if (move < REPORT) {
		worker_work(&machine->workers[move - WORK], world->now_ms);
	} else if (POP(&machine->workers[move - REPORT].outputs, &output)) {
		node_take_output(machine->node, move - REPORT, &output);
		machine->poll_due = true;
	}
	records_fini(&message);
}

static void world_move_etcd(struct world *world, size_t index)
{
	enum memory_fate fate = sim_one_in(2) ? MEMORY_NORMAL : MEMORY_TRICKLE;

	if (world->loss_odds && sim_one_in(world->loss_odds)) {
		fate = sim_one_in(2) ? MEMORY_DROP : MEMORY_LATE;
		TRACE("etcd loses something");
	}
	memory_etcd_advance(world->etcd, index, fate);
	/* There is no telling whose callback ran. */
	for (unsigned i = 0; i < world->machine_count; i++)
		world->machines[i].poll_due = true;
}

static void world_check(struct world *world)
{
	if (world->tampered)
		return;
	inquest_check(world);
	for (unsigned volume = 0; volume < SIM_VOLUMES; volume++)
		ledger_check(world, volume);
}

bool world_step(struct world *world)
{
	struct {
		struct machine *machine;
		unsigned move;
	} options[SIM_NODES * MOVES];
	unsigned calls = memory_etcd_pending(world->etcd);
	unsigned count = 0, choice;

	for (struct machine *machine = world->machines;
	     machine < world->machines + world->machine_count; machine++)
		for (unsigned move = 0; move < MOVES; move++)
			if (machine_can(world, machine, move)) {
				options[count].machine = machine;
				options[count++].move = move;
			}
	if (!count && !calls)
		return false;

	do
		choice = sim_below(count + calls);
	while (choice < count && !sim_one_in(options[choice].machine->slowness));
	if (choice < count)
		machine_move(world, options[choice].machine, options[choice].move);
	else
		world_move_etcd(world, choice - count);

	world_check(world);
	return true;
}

void world_settle(struct world *world)
{
	for (unsigned steps = 0; world_step(world); steps++)
		REQUIRE(steps < SETTLE_STEPS, "the cluster never comes to rest");
}

void world_set_time(struct world *world, uint64_t now_ms)
{
	TRACE("time %llu", (unsigned long long)now_ms);
	world->now_ms = table_now_ms = now_ms;
	if (!world->leases_last)
		memory_etcd_set_time(world->etcd, now_ms);
	world_check(world);
}

uint64_t world_next_wake(const struct world *world)
{
	uint64_t wake_ms = NEVER_MS;

	for (const struct machine *machine = world->machines;
	     machine < world->machines + world->machine_count; machine++) {
		if (machine->paused)
			continue;
		wake_ms = MIN(wake_ms, machine->keep_ms);
		if (!machine->node)
			continue;
		wake_ms = MIN(wake_ms, machine->wake_ms);
		for (unsigned i = 0; i < SIM_WORKERS; i++)
			wake_ms = MIN(wake_ms, machine->workers[i].wake_ms);
	}
	return wake_ms;
}

void world_run(struct world *world, uint64_t duration_ms)
{
	uint64_t end_ms = world->now_ms + duration_ms;

	world_settle(world);
	while (world->now_ms < end_ms) {
		world_set_time(world, MIN(MIN(end_ms, world->now_ms + LEASE_CHECK_MS),
					  world_next_wake(world)));
		world_settle(world);
	}
}

size_t world_count_keys(const struct world *world, const char *prefix)
{
	struct arena *arena = arena_new();
	const struct etcd_kv *kvs;
	size_t count = memory_etcd_peek(
		world->etcd,
		etcd_prefix(arena, arena_printf(arena, "/etlm/" SIM_CLUSTER "/%s", prefix)), &kvs);

	arena_free(arena);
	return count;
}

size_t world_count_file_keys(const struct world *world)
{
	const struct etcd_kv *kvs;
	size_t count = 0;

	for (size_t i = memory_etcd_peek(world->etcd, all_volumes, &kvs); i--;)
		count += strstr(kvs[i].key, "/plock/") != NULL;
	return count;
}

size_t world_keys_of(const struct world *world, unsigned machine)
{
	const struct etcd_kv *kvs;
	size_t count = 0;

	for (size_t i = memory_etcd_peek(world->etcd, all_volumes, &kvs); i--;)
		count += !strcmp(strrchr(kvs[i].key, '/') + 1,
				 world->machines[machine].options.self.node.text);
	return count;
}
