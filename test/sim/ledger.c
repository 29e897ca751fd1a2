// SPDX-License-Identifier: Apache-2.0
#include "sim/ledger.h"

#include "etcd/schema.h"
#include "sim/deeds.h"
#include "sim/trace.h"
#include "table/internal.h"

#define NAME "%s/%llx"
#define NAMED(name) schema_type_text((name).type), (name).number

struct range_claim {
	struct etlm_name range;
	struct lock_claim claim;
};

/* A volume's keys at one revision. */
struct snapshot {
	struct hold_list holds;
	struct wait_list waits;
	struct range_claim *claims;
	size_t claim_count;
	struct deeds deeds;
	uint32_t generation;
	bool barrier;
};

struct ledger {
	struct arena *arena;
	const char *prefix;
	struct etcd_span span;
	int64_t revision;
	struct snapshot now;
};

struct ledger *ledger_new(const char *volume_name)
{
	struct ledger *ledger = must_calloc(1, sizeof(*ledger));

	ledger->arena = arena_new();
	ledger->prefix = schema_space_prefix(ledger->arena, SIM_CLUSTER, volume_name);
	ledger->span = etcd_prefix(ledger->arena, ledger->prefix);
	return ledger;
}

static void snapshot_fini(struct snapshot *snapshot)
{
	free(snapshot->holds.items);
	free(snapshot->waits.items);
	free(snapshot->claims);
	deeds_fini(&snapshot->deeds);
}

void ledger_free(struct ledger *ledger)
{
	snapshot_fini(&ledger->now);
	arena_free(ledger->arena);
	free(ledger);
}

static unsigned index_of(const struct node_name *node)
{
	return node->text[0] - 'A';
}

static bool same_name(struct etlm_name a, struct etlm_name b)
{
	return a.type == b.type && a.number == b.number;
}

static enum parsed snapshot_add(struct snapshot *snapshot, const char *prefix,
				const struct etcd_kv *kv)
{
	struct range_claim *claim;
	struct etlm_lvb lvb;
	uint64_t journal;

	switch (schema_kind_of(prefix, kv->key)) {
	case KEY_HOLD:
		return schema_parse_hold(prefix, kv,
					 APPEND(snapshot->holds.items, snapshot->holds.count));
	case KEY_WAIT:
		return schema_parse_wait(prefix, kv,
					 APPEND(snapshot->waits.items, snapshot->waits.count));
	case KEY_CLAIM:
		if (strstr(kv->key, "/plock/"))
			return deeds_add_claim(&snapshot->deeds, prefix, kv);
		claim = APPEND(snapshot->claims, snapshot->claim_count);
		return schema_parse_claim(prefix, kv, &claim->range, &claim->claim);
	case KEY_LVB:
		return schema_parse_lvb(prefix, kv, &lvb);
	case KEY_JOURNAL:
		return schema_parse_journal(prefix, kv, &journal) ? PARSED : PARSED_DAMAGED;
	case KEY_ROSTER:
		if (strstr(kv->key, "/epoch"))
			snapshot->generation = strtoul(strchr(kv->value, '=') + 1, NULL, 10);
		snapshot->barrier |= strstr(kv->key, "/recovery/") != NULL;
		return PARSED;
	default:
		return PARSED_NAMELESS;
	}
}

static struct snapshot snapshot_take(const struct world *world, const struct ledger *ledger)
{
	struct snapshot snapshot = { 0 };
	const struct etcd_kv *kvs;
	size_t count = memory_etcd_peek(world->etcd, ledger->span, &kvs);

	for (size_t i = 0; i < count; i++) {
		if (kvs[i].revision > ledger->revision)
			TRACE("    r%lld %s = %.100s", (long long)kvs[i].revision,
			      kvs[i].key + strlen(ledger->prefix), kvs[i].value);
		REQUIRE(snapshot_add(&snapshot, ledger->prefix, &kvs[i]) == PARSED,
			"etlm wrote a key that it cannot read: %s", kvs[i].key);
	}
	deeds_add_grants(&snapshot.deeds, &snapshot.waits);
	return snapshot;
}

static const struct lock_hold *hold_of(const struct snapshot *snapshot, struct etlm_name name,
				       unsigned node)
{
	for (size_t i = 0; i < snapshot->holds.count; i++)
		if (same_name(snapshot->holds.items[i].name, name) &&
		    index_of(&snapshot->holds.items[i].node) == node)
			return &snapshot->holds.items[i];
	return NULL;
}

static const struct lock_wait *wait_of(const struct snapshot *snapshot, struct etlm_name name,
				       unsigned node)
{
	for (size_t i = 0; i < snapshot->waits.count; i++)
		if (same_name(snapshot->waits.items[i].name, name) &&
		    index_of(&snapshot->waits.items[i].node) == node)
			return &snapshot->waits.items[i];
	return NULL;
}

static const struct etlm_claim *claim_of(const struct snapshot *snapshot, struct etlm_name name,
					 unsigned node)
{
	static const struct etlm_claim none;

	for (size_t i = 0; i < snapshot->claim_count; i++)
		if (same_name(snapshot->claims[i].range, etlm_range_of(name)) &&
		    index_of(&snapshot->claims[i].claim.node) == node)
			return &snapshot->claims[i].claim.claim;
	return &none;
}

static unsigned claimed_by(const struct snapshot *snapshot, struct etlm_name name, unsigned node)
{
	return etlm_claim_get(claim_of(snapshot, name, node), etlm_range_offset(name));
}

static void check_exclusion(const struct snapshot *now)
{
	for (const struct lock_hold *hold = now->holds.items;
	     hold && hold < now->holds.items + now->holds.count; hold++) {
		for (unsigned node = 0; node < SIM_NODES; node++) {
			const struct lock_hold *other = hold_of(now, hold->name, node);

			if (node == index_of(&hold->node))
				REQUIRE(other == hold, "a node holds " NAME " twice",
					NAMED(hold->name));
			else
				REQUIRE(etlm_compatible(other ? other->mode : ETLM_NL,
							hold->mode) &&
						etlm_compatible(claimed_by(now, hold->name, node),
								hold->mode),
					"etcd has a conflict on " NAME, NAMED(hold->name));
		}
	}
	for (size_t i = 0; i < now->claim_count; i++) {
		const struct range_claim *claim = &now->claims[i];

		for (unsigned node = 0; node < SIM_NODES; node++) {
			const struct etlm_claim *other = claim_of(now, claim->range, node);

			for (unsigned word = 0;
			     other != &claim->claim.claim && word < ETLM_RANGE_WORDS; word++)
				REQUIRE(!(claim->claim.claim.exclusive[word] & other->shared[word]),
					"claims on " NAME " overlap", NAMED(claim->range));
		}
	}
}

/* Whether @waiter, which was queued before and still is, should have been served first. */
static bool is_overtaken(const struct lock_wait *waiter, const struct lock_wait *served,
			 const struct client *client)
{
	bool converts = served ? served->held != ETLM_NL : client->held != ETLM_NL;

	if (served ? served->state != WAIT_QUEUED : client->flags & DLM_LKF_NOQUEUE)
		return !(served ? served->converts : client->flags & DLM_LKF_CONVERT);
	if (converts != (waiter->held != ETLM_NL))
		return !converts;
	return !served || waiter->revision < served->revision;
}

static void check_grant(const struct snapshot *before, const struct snapshot *now,
			struct client *client)
{
	struct etlm_name name = client->resource->name;
	const struct lock_hold *hold = hold_of(now, name, client->node);
	const struct lock_hold *old = hold_of(before, name, client->node);
	const struct lock_wait *served = wait_of(before, name, client->node);

	if (!hold || !hold->request || (old && old->request == hold->request))
		return;
	REQUIRE(!before->barrier, NAME " was granted behind a barrier", NAMED(name));
	client->grant_generation = before->generation;
	client->lowered_at = 0;
	if (!wait_is_live(served))
		served = NULL;
	for (unsigned node = 0; node < SIM_NODES && (served || client->busy); node++) {
		const struct lock_wait *waiter = wait_of(now, name, node);
		const struct lock_wait *earlier = wait_of(before, name, node);

		if (waiter && earlier && waiter->state == WAIT_QUEUED &&
		    waiter->revision == earlier->revision)
			REQUIRE(!is_overtaken(waiter, served, client),
				"%c jumped the queue of " NAME, 'A' + client->node, NAMED(name));
	}
}

static void check_release_order(const struct snapshot *now, const struct sim_volume *volume,
				unsigned node)
{
	uint64_t last_published = 0, first_behind = UINT64_MAX;

	for (size_t i = 0; i < volume->resource_count; i++) {
		struct client *client = &volume->resources[i]->clients[node];
		const struct lock_hold *hold;

		if (!client->lowered_at || now->barrier ||
		    (client->space && client->space->shut_out) ||
		    !etlm_ordered(client->resource->name))
			continue;
		hold = hold_of(now, client->resource->name, node);
		if (hold && !etlm_covers(client->lowered_to, hold->mode)) {
			if (client->lowered_at < first_behind)
				first_behind = client->lowered_at;
			continue;
		}
		if (client->lowered_at > last_published)
			last_published = client->lowered_at;
		client->lowered_at = 0;
	}
	REQUIRE(last_published < first_behind, "%c published its releases out of order",
		'A' + node);
}

static void ledger_advance(struct world *world, struct sim_volume *volume)
{
	struct ledger *ledger = volume->ledger;
	struct snapshot before = ledger->now;

	ledger->now = snapshot_take(world, ledger);
	ledger->revision = memory_etcd_revision(world->etcd);
	check_exclusion(&ledger->now);
	deeds_check_exclusion(&ledger->now.deeds);
	for (unsigned node = 0; node < world->machine_count; node++) {
		for (size_t i = 0; i < volume->resource_count; i++)
			check_grant(&before, &ledger->now, &volume->resources[i]->clients[node]);
		check_release_order(&ledger->now, volume, node);
	}
	for (size_t i = 0;
	     before.generation && !ledger->now.generation && i < volume->resource_count; i++) {
		struct resource *resource = volume->resources[i];

		memset(resource->lvb, 0, sizeof(resource->lvb));
		resource->lvb_invalid = resource->lvb_doubtful = resource->lvb_lost = false;
	}
	snapshot_fini(&before);
}

/* All that a kernel holds or may grant by itself is on record in etcd. */
static void check_kernel(const struct snapshot *now, struct table *table, unsigned node)
{
	index_for_each(item, &table->locks_by_name) {
		const struct lock_hold *hold;

		if (!lock_at(item)->exact || lock_at(item)->held == ETLM_NL)
			continue;
		hold = hold_of(now, item->key, node);
		/* A conversion between PR and CW swaps the hold before the kernel hears. */
		REQUIRE((hold && (etlm_covers(hold->mode, lock_at(item)->held) ||
				  hold->request == lock_at(item)->request)) ||
				etlm_covers(claimed_by(now, item->key, node), lock_at(item)->held),
			"%c holds " NAME " and etcd does not know", 'A' + node, NAMED(item->key));
	}
	index_for_each(item, &table->ranges) {
		const struct etlm_claim *published = claim_of(now, item->key, node);
		const struct table_range *range = range_at(item);
		__u64 beyond = 0;

		for (unsigned index = 0; index < ETLM_RANGE_WORDS; index++) {
			struct range_word word = range_read(range, index);

			beyond |= (word.shared & ~published->shared[index]) |
				  (word.exclusive & ~published->exclusive[index]) |
				  (word.held_shared & ~word.shared) |
				  (word.held_exclusive & ~word.exclusive);
		}
		REQUIRE(!beyond, "%c grants in " NAME " beyond its claim", 'A' + node,
			NAMED(item->key));
	}
}

static void note_obstacles(const struct snapshot *now, struct client *client)
{
	struct etlm_name name = client->resource->name;

	if (!client->busy || client->met_obstacle || !(client->flags & DLM_LKF_NOQUEUE))
		return;
	for (unsigned node = 0; node < SIM_NODES; node++) {
		const struct lock_hold *hold = hold_of(now, name, node);

		if (node != client->node)
			client->met_obstacle |=
				(hold && !etlm_compatible(hold->mode, client->wanted)) ||
				wait_is_live(wait_of(now, name, node));
	}
}

void ledger_check(struct world *world, unsigned index)
{
	struct sim_volume *volume = &world->volumes[index];
	struct ledger *ledger = volume->ledger;

	if (!volume->resource_count)
		return;
	if (ledger->revision != memory_etcd_revision(world->etcd))
		ledger_advance(world, volume);
	for (unsigned node = 0; node < world->machine_count; node++) {
		struct sim_space *space = world->machines[node].mounts[index];

		if (!sim_space_usable(space) || space->shut_out)
			continue;
		REQUIRE(space->table.mount.generation <= ledger->now.generation,
			"%c has the volume mounted and etcd does not know", 'A' + node);
		for (unsigned other = 0; other < node; other++) {
			const struct sim_space *peer = world->machines[other].mounts[index];

			REQUIRE(!sim_space_usable(peer) || peer->shut_out ||
					peer->table.mount.slot != space->table.mount.slot,
				"two nodes use one journal");
		}
		check_kernel(&ledger->now, &space->table, node);
		deeds_check_kernel(&ledger->now.deeds, &space->table, node);
		for (size_t i = 0; i < volume->resource_count; i++)
			note_obstacles(&ledger->now, &volume->resources[i]->clients[node]);
	}
}
