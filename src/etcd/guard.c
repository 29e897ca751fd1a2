// SPDX-License-Identifier: Apache-2.0
#include "etcd/guard.h"

#include "etcd/schema.h"

void guard_init(struct guard *guard, const char *cluster, const struct identity *self)
{
	struct arena *arena = arena_new();

	*guard = (struct guard){ .arena = arena };
	guard->keys[GUARD_FORMAT] = schema_format_key(arena, cluster);
	guard->keys[GUARD_HALTED] = schema_halted_key(arena, cluster);
	guard->keys[GUARD_DOOM] = schema_doom_key(arena, cluster, self);
	guard->keys[GUARD_GENERATION] = schema_node_key(arena, cluster, "gen", &self->node);
	guard->keys[GUARD_SEQUENCE] = schema_node_key(arena, cluster, "seq", &self->node);
}

void guard_fini(struct guard *guard)
{
	arena_free(guard->arena);
}

void guard_compare(const struct guard *guard, struct etcd_txn *txn)
{
	etcd_if_value_is(txn, guard->keys[GUARD_FORMAT], guard->format_value);
	etcd_if_written_at(txn, guard->keys[GUARD_HALTED], 0);
	etcd_if_written_at(txn, guard->keys[GUARD_DOOM], 0);
	etcd_if_value_is(txn, guard->keys[GUARD_GENERATION], guard->generation_value);
}

void guard_read(const struct guard *guard, struct etcd_branch *branch)
{
	for (enum guard_key key = 0; key < GUARD_KEYS; key++)
		etcd_get(branch, etcd_key(guard->keys[key]));
}

enum standing guard_judge(const struct guard *guard, const struct etcd_result *reads)
{
	const struct etcd_result *generation = &reads[GUARD_GENERATION];
	struct identity boot;
	uint64_t number;

	if (!guard_read_is(&reads[GUARD_FORMAT], guard->format_value))
		return STANDING_HALTED;
	if (reads[GUARD_DOOM].count)
		return STANDING_FENCED;
	if (reads[GUARD_HALTED].count)
		return STANDING_HALTED;
	if (guard_read_is(generation, guard->generation_value))
		return STANDING_GOOD;
	if (generation->count && schema_parse_node_generation(generation->kvs, &number, &boot) &&
	    number > guard->generation)
		return STANDING_FENCED;
	return STANDING_REWOUND;
}
