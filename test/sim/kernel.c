// SPDX-License-Identifier: Apache-2.0
#include "sim/kernel.h"

#include <stdio.h>
#include <utlist.h>

void sim_kernel_fini(struct sim_kernel *kernel)
{
	struct sim_space *space, *next;

	LL_FOREACH_SAFE(kernel->spaces, space, next) {
		if (space->returning.lock)
			table_callback_end(&space->table, &space->returning);
		table_fini(&space->table);
		free(space);
	}
}

static bool sim_inode_is_idle(struct table *table, __u64 block)
{
	(void)table;
	return block != SIM_BUSY_BLOCK;
}

struct sim_space *sim_kernel_mount(struct sim_kernel *kernel, const char *cluster, const char *name)
{
	struct sim_space *space = must_calloc(1, sizeof(*space));

	table_init(&space->table, ++kernel->last_id, cluster, name);
	space->table.inode_is_idle = sim_inode_is_idle;
	LL_APPEND(kernel->spaces, space);
	return space;
}

static bool space_call_back(struct sim_space *space, unsigned choice)
{
	if (space->returning.lock) {
		table_callback_end(&space->table, &space->returning);
		space->returning.lock = NULL;
		return true;
	}
	for (unsigned i = 0; i < TABLE_QUEUES; i++) {
		if (table_callback_begin(&space->table, (choice + i) % TABLE_QUEUES,
					 &space->returning)) {
			table_callback_run(&space->returning);
			return true;
		}
	}
	return false;
}

void sim_space_close(struct sim_space *space)
{
	table_close(&space->table);
	while (space_call_back(space, 0))
		;
}

void sim_kernel_attach(struct sim_kernel *kernel)
{
	struct sim_space *space;

	LL_FOREACH(kernel->spaces, space)
		if (!space->left)
			table_report_all(&space->table);
}

static struct sim_space *space_with_records(const struct sim_kernel *kernel)
{
	struct sim_space *space;

	LL_FOREACH(kernel->spaces, space)
		if (!space->left && table_has_records(&space->table))
			break;
	return space;
}

bool sim_kernel_has_records(const struct sim_kernel *kernel)
{
	return space_with_records(kernel);
}

struct records sim_kernel_send(struct sim_kernel *kernel)
{
	struct sim_space *space = space_with_records(kernel);
	struct records message = { 0 };

	if (space) {
		message.capacity = ETLM_MESSAGE_BYTES;
		message.bytes = must_resize(NULL, message.capacity, 1);
		message.size = table_take_records(&space->table, message.bytes);
		ASSERT(etlm_records_valid(message.bytes, message.size, false));
	}
	return message;
}

static void space_take_members(struct sim_space *space, const struct etlm_members *members)
{
	ASSERT(table_take_members(&space->table, members) == 0);
	space->memberships++;
	for (size_t word = 0; word < ARRAY_SIZE(space->failed); word++)
		space->failed[word] |= members->failed[word];
}

static void space_receive(struct sim_space *space, const union etlm_record *record)
{
	bool open = space->table.phase == TABLE_OPEN;

	switch (record->head.kind) {
	case ETLM_MEMBERS:
		if (open)
			space_take_members(space, &record->members);
		break;
	case ETLM_REFUSE:
		ASSERT(!space->table.mount.generation);
		space->refusal = (int)record->refuse.error;
		snprintf(space->reason, sizeof(space->reason), "%s", record->refuse.reason);
		if (open)
			sim_space_close(space);
		break;
	case ETLM_LEFT:
		ASSERT(!open);
		space->left = true;
		break;
	default:
		ASSERT(table_receive(&space->table, record) == 0);
	}
}

void sim_kernel_receive(struct sim_kernel *kernel, const void *bytes, size_t size)
{
	ASSERT(size <= ETLM_MESSAGE_BYTES && etlm_records_valid(bytes, size, true));
	etlm_for_each_record(record, bytes, size) {
		struct sim_space *space;

		LL_SEARCH_SCALAR(kernel->spaces, space, table.mount.head.space, record->head.space);
		ASSERT(space && !space->left);
		space_receive(space, record);
	}
}

bool sim_kernel_has_callback(const struct sim_kernel *kernel)
{
	const struct sim_space *space;

	LL_FOREACH(kernel->spaces, space) {
		if (space->returning.lock)
			return true;
		for (unsigned queue = 0; space->table.phase == TABLE_OPEN && queue < TABLE_QUEUES;
		     queue++)
			if (!list_empty(&space->table.callbacks[queue]))
				return true;
	}
	return false;
}

void sim_kernel_call_back(struct sim_kernel *kernel, unsigned choice)
{
	struct sim_space *space;

	LL_FOREACH(kernel->spaces, space)
		if (space_call_back(space, choice))
			return;
}
