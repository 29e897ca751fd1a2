// SPDX-License-Identifier: Apache-2.0
#include "sim/script.h"

#include <check.h>
#include <stdio.h>

#include "etcd/schema.h"
#include "sim/trace.h"

#define MACHINES 3

struct world *script_world(uint64_t seed)
{
	struct world *world;

	sim_tracing = getenv("SIM_TRACE");
	sim_seed(seed);
	world = world_new(MACHINES, 1 + seed % SIM_WORKERS);
	/* The invariants are checked only in a volume that has a name to check. */
	world_resource(world, 0, (struct etlm_name){ ETLM_META, 0 });
	for (unsigned machine = 0; machine < MACHINES; machine++) {
		world_mount(world, machine, 0);
		world_settle(world);
		ck_assert_uint_eq(world->machines[machine].mounts[0]->table.mount.slot,
				  machine + 1);
	}
	return world;
}

struct world *script_world_with_journals(uint64_t seed)
{
	struct world *world = script_world(seed);

	SCRIPT(world, ((struct etlm_name){ ETLM_JOURNAL, 0 }), { "A EX", "A[EX]" });
	SCRIPT(world, ((struct etlm_name){ ETLM_JOURNAL, 1 }), { "B EX", "B[EX]" });
	SCRIPT(world, ((struct etlm_name){ ETLM_JOURNAL, 2 }), { "C EX", "C[EX]" });
	return world;
}

void script_confirm_stop_of_a(struct world *world)
{
	memory_etcd_poke(world->etcd, "/etlm/" SIM_CLUSTER "/node/doomed/A/boot-A1",
			 "stopped=yes machine=a");
}

static unsigned mode_named(const char *text)
{
	for (unsigned mode = 0; mode < ETLM_MODES; mode++)
		if (!strcmp(text, schema_mode_text(mode)))
			return mode;
	sim_fail("no such mode or action: %s", text);
}

static bool act_on_machine(struct world *world, unsigned machine, const char *verb)
{
	if (!strcmp(verb, "mount"))
		world_mount(world, machine, 0);
	else if (!strcmp(verb, "unmount"))
		world_unmount(world, machine, 0);
	else if (!strcmp(verb, "cut") || !strcmp(verb, "heal"))
		world_cut_off(world, machine, verb[0] == 'c');
	else if (!strcmp(verb, "kill"))
		world_kill_daemon(world, machine);
	else if (!strcmp(verb, "crash"))
		world_crash(world, machine);
	else if (!strcmp(verb, "fence"))
		world_order_fence(world, machine);
	else if (!strcmp(verb, "boot"))
		world_boot(world, machine);
	else if (!strcmp(verb, "pause") || !strcmp(verb, "resume"))
		world->machines[machine].paused = verb[0] == 'p';
	else if (!strcmp(verb, "start"))
		world_start_daemon(world, machine);
	else
		return false;
	return true;
}

static void act_on_lock(struct client *client, struct sim_space *space, const char *verb,
			const char *object)
{
	int error = 0;

	if (!strcmp(verb, "write"))
		memset(client->lvb, object[0], sizeof(client->lvb));
	else if (!strcmp(verb, "reads"))
		ck_assert_int_eq(client->lvb[ETLM_LVB_BYTES - 1], object[0] == '0' ? 0 : object[0]);
	else if (!strcmp(verb, "cancel"))
		client_cancel(client);
	else if (!strcmp(verb, "insist"))
		client_begin_cancel(client, space);
	else if (!strcmp(verb, "unlock"))
		error = client_unlock(client);
	else if (!strcmp(verb, "try"))
		error = client_lock(client, space, mode_named(object), DLM_LKF_NOQUEUE);
	else if (!strcmp(verb, "ask"))
		error = client_lock(client, space, mode_named(object),
				    DLM_LKF_NOQUEUE | DLM_LKF_NOQUEUEBAST);
	else
		error = client_lock(client, space, mode_named(verb), 0);
	ck_assert_int_eq(error, 0);
}

static void script_act(struct world *world, struct resource *resources[2], const char *action)
{
	char who[8], verb[16], object[8] = "";
	unsigned machine;

	ck_assert_int_ge(sscanf(action, "%7s %15s %7s", who, verb, object), 2);
	if (!strcmp(who, "wait")) {
		world_run(world, strtoul(verb, NULL, 10));
		return;
	}
	machine = who[0] - 'A';
	if (!act_on_machine(world, machine, verb))
		act_on_lock(&resources[who[1] == '+']->clients[machine],
			    world->machines[machine].mounts[0], verb, object);
	world_settle(world);
}

static void take_callbacks(struct resource *resources[2], char *text, size_t size)
{
	size_t used = 0;

	text[0] = '\0';
	for (unsigned machine = 0; machine < MACHINES; machine++) {
		for (unsigned which = 0; which < 2; which++) {
			char *events = resources[which]->clients[machine].events;

			if (events[0])
				used += snprintf(text + used, size - used, "%s%c%s[%s]",
						 used ? " " : "", 'A' + machine, which ? "+" : "",
						 events);
			events[0] = '\0';
		}
	}
}

void script_run(struct world *world, struct etlm_name name, const struct script_step *steps)
{
	struct resource *resources[2] = {
		world_resource(world, 0, name),
		world_resource(world, 0, (struct etlm_name){ name.type, name.number + 1 }),
	};

	for (size_t i = 0; steps[i].action; i++) {
		const char *expected = steps[i].callbacks ? steps[i].callbacks : "";
		char callbacks[1024];

		script_act(world, resources, steps[i].action);
		take_callbacks(resources, callbacks, sizeof(callbacks));
		ck_assert_msg(!strcmp(callbacks, expected),
			      "%s, step %zu, \"%s\": got \"%s\", not \"%s\"",
			      schema_type_text(name.type), i + 1, steps[i].action, callbacks,
			      expected);
	}
}
