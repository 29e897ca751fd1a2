// SPDX-License-Identifier: Apache-2.0
#include "sim/inquest.h"

#include "etcd/schema.h"
#include "sim/trace.h"

struct inquest {
	struct arena *arena;
	struct etcd_span span;
	struct census census;
};

struct inquest *inquest_new(void)
{
	struct inquest *inquest = must_calloc(1, sizeof(*inquest));

	inquest->arena = arena_new();
	inquest->span =
		etcd_prefix(inquest->arena, schema_census_prefix(inquest->arena, SIM_CLUSTER));
	return inquest;
}

void inquest_free(struct inquest *inquest)
{
	census_fini(&inquest->census);
	arena_free(inquest->arena);
	free(inquest);
}

static void check_dooms(const struct census *before, const struct census *now)
{
	for (size_t i = 0; i < now->doom_count; i++) {
		const struct doom *doom = &now->dooms[i];
		const struct doom *old = census_doom(before, &doom->victim);

		REQUIRE(!old || doom->stopped >= old->stopped, "a proof was forgotten");
		REQUIRE(!old || doom->cause == old->cause, "a cause was forgotten");
		REQUIRE(old || doom->cause != DOOM_ABSENCE || !census_has(before, &doom->victim),
			"%s was doomed while it was a member", doom->victim.boot);
	}
	for (size_t i = 0; i < now->lock_count; i++) {
		const struct fence_lock *lock = &now->locks[i];
		const struct fence_lock *old = census_lock(before, &lock->victim);

		REQUIRE(!old || node_is(&old->fencer, &lock->fencer), "two nodes fence %s",
			lock->victim.text);
	}
}

/* A node's sequence key changes with each of its commits, and its generation key names the boot. */
static void check_writers(const struct world *world, const struct census *before)
{
	const struct etcd_span sequences = { "/etlm/" SIM_CLUSTER "/seq/",
					     "/etlm/" SIM_CLUSTER "/seq0" };
	const struct etcd_kv *kvs, *generation;

	for (size_t i = memory_etcd_peek(world->etcd, sequences, &kvs); i--;) {
		char key[] = "/etlm/" SIM_CLUSTER "/gen/?";
		struct identity writer = { .node = { { kvs[i].key[kvs[i].key_size - 1] } } };
		uint64_t number;

		if (kvs[i].revision <= before->revision)
			continue;
		key[sizeof(key) - 2] = writer.node.text[0];
		REQUIRE(memory_etcd_peek(world->etcd, etcd_key(key), &generation) &&
				schema_parse_node_generation(generation, &number, &writer),
			"%s is unreadable", key);
		REQUIRE(!census_doom(before, &writer), "%s committed after it was doomed",
			writer.boot);
	}
}

void inquest_check(struct world *world)
{
	struct inquest *inquest = world->inquest;
	struct census now = { .revision = memory_etcd_revision(world->etcd) };
	const struct etcd_kv *kvs;
	size_t count;

	if (now.revision == inquest->census.revision)
		return;
	count = memory_etcd_peek(world->etcd, inquest->span, &kvs);
	for (size_t i = 0; i < count; i++) {
		if (kvs[i].revision > inquest->census.revision)
			TRACE("    r%lld %s = %s", (long long)kvs[i].revision, kvs[i].key,
			      kvs[i].value);
		REQUIRE(schema_parse_census(inquest->span.key, &kvs[i], &now), "%s is unreadable",
			kvs[i].key);
	}
	check_dooms(&inquest->census, &now);
	check_writers(world, &inquest->census);
	census_fini(&inquest->census);
	inquest->census = now;
}
