// SPDX-License-Identifier: Apache-2.0
/* Gives each key and value to every parser of etcd/schema.h. */
#include <stdlib.h>

#include "etcd/schema.h"
#include "fuzz/fuzz.h"

#define CLUSTER "c"
#define PREFIX "/etlm/c/"
#define SPACE PREFIX "ls/v/"

static struct roster roster;

static void try_cluster(struct arena *arena, const struct etcd_kv *kv)
{
	char uuid[UUID_TEXT_BYTES];
	struct fence_record record;
	struct node_name witness;
	struct identity boot;
	unsigned version;
	uint64_t number;

	if (schema_parse_format(kv, &version, uuid) == 0)
		SAME_VALUE(kv, schema_format_value(arena, uuid));
	if (schema_parse_node_generation(kv, &number, &boot))
		SAME_VALUE(kv, schema_is_removal(kv)
				       ? schema_removal_value(arena, number, &boot)
				       : schema_node_generation_value(arena, number, &boot));
	if (schema_parse_halted(kv, &witness))
		SAME_VALUE(kv, schema_halted_value(arena, &witness));
	if (schema_parse_sequence(kv, &number))
		SAME_VALUE(kv,
			   schema_sequence_value(arena, number,
						 strtoull(strrchr(kv->value, '=') + 1, NULL, 16)));
	if (schema_parse_history(schema_history_prefix(arena, CLUSTER), kv, &record)) {
		SAME_KEY(kv, schema_history_key(arena, CLUSTER, record.number));
		SAME_VALUE(kv, schema_history_value(arena, &record));
	}
}

static void try_census(struct arena *arena, const struct etcd_kv *kv)
{
	struct census census = { 0 };

	if (!schema_parse_census(schema_census_prefix(arena, CLUSTER), kv, &census)) {
		ASSERT(census.damaged);
	} else if (census.doom_count) {
		SAME_KEY(kv, schema_doom_key(arena, CLUSTER, &census.dooms->victim));
		SAME_VALUE(kv, schema_doom_value(arena, census.dooms));
	} else if (census.member_count) {
		const struct member *member = census.members;

		SAME_KEY(kv,
			 schema_node_key(arena, CLUSTER, "node/member", &member->identity.node));
		SAME_VALUE(kv, schema_member_value(arena, &member->identity, member->version));
	} else {
		SAME_KEY(kv, schema_node_key(arena, CLUSTER, "node/fence", &census.locks->victim));
		SAME_VALUE(kv, schema_fence_value(arena, &census.locks->fencer));
	}
	census_fini(&census);
}

static void expect_put(const struct etcd_txn *txn, const struct etcd_kv *kv)
{
	const struct etcd_op *op = txn->then.first;

	while (strcmp(op->span.key, kv->key) != 0)
		ASSERT((op = op->next));
	SAME_KEY(kv, op->span.key);
	SAME_VALUE(kv, op->value);
}

/* The roster's formatters write whole changes. */
static void try_roster(struct arena *arena, const struct etcd_kv *kv)
{
	struct roster_change change = { .kind = ROSTER_FAIL };
	const struct roster_slot *slot;

	if (!schema_parse_roster(SPACE, kv, &roster)) {
		ASSERT(roster.damaged);
		return;
	}
	change.generation = roster.generation;
	if (strcmp(kv->key, schema_epoch_key(arena, SPACE)) != 0)
		change.slot = strtoul(strrchr(kv->key, '/') + 1, NULL, 16);
	slot = &roster.slots[change.slot];
	if (strstr(kv->key, "/recovery/")) {
		SAME_KEY(kv, schema_slot_key(arena, SPACE, "recovery", change.slot));
		return;
	}
	if (strstr(kv->key, "/present/")) {
		expect_put(schema_presence_txn(arena, SPACE, change.slot,
					       strstr(kv->value, "now") ? 0 : slot->called),
			   kv);
		return;
	}
	if (strstr(kv->key, "/slot/"))
		change.kind = ROSTER_JOIN;
	if (change.slot)
		change.generation = change.kind == ROSTER_JOIN ? slot->joined : slot->failed;
	expect_put(schema_roster_txn(arena, SPACE, &change, &slot->owner), kv);
}

static void try_locks(struct arena *arena, const struct etcd_kv *kv)
{
	struct lock_hold hold;
	struct lock_wait wait;
	struct etlm_lvb lvb;
	uint64_t journal;

	if (schema_parse_journal(SPACE, kv, &journal)) {
		SAME_KEY(kv, schema_journal_key(arena, SPACE, journal));
		SAME_VALUE(kv, SCHEMA_JOURNAL_VALUE);
	}
	if (schema_parse_hold(SPACE, kv, &hold) == PARSED) {
		SAME_KEY(kv, schema_hold_key(arena, SPACE, hold.name, hold.mode, &hold.node));
		SAME_VALUE(kv, schema_hold_value(arena, hold.request));
	}
	if (schema_parse_wait(SPACE, kv, &wait) == PARSED && !kv->deleted) {
		SAME_KEY(kv, schema_wait_key(arena, SPACE, &wait));
		SAME_VALUE(kv, schema_wait_value(arena, &wait));
	}
	if (schema_parse_lvb(SPACE, kv, &lvb) == PARSED)
		SAME_VALUE(kv, schema_lvb_value(arena, &lvb));
}

/* One that is unreadable must count as EX on everything. */
static void try_claims(struct arena *arena, const struct etcd_kv *kv)
{
	struct file_claim file;
	struct lock_claim claim;
	struct etlm_name name;
	enum parsed parsed = schema_parse_claim(SPACE, kv, &name, &claim);

	if (parsed == PARSED) {
		SAME_KEY(kv, schema_owned_key(arena, SPACE, KEY_CLAIM, name, &claim.node));
		SAME_VALUE(kv, schema_claim_value(arena, &claim.claim));
	} else if (parsed == PARSED_DAMAGED) {
		ASSERT(strcmp(schema_claim_value(arena, &claim.claim), "EX=000-fff PR=") == 0);
	}
	parsed = schema_parse_file_claim(arena, SPACE, kv, &name, &file);
	if (parsed == PARSED) {
		SAME_KEY(kv, schema_owned_key(arena, SPACE, KEY_CLAIM, name, &file.node));
		SAME_VALUE(kv, schema_file_claim_value(arena, &file.bytes));
	} else if (parsed == PARSED_DAMAGED) {
		ASSERT(strcmp(schema_file_claim_value(arena, &file.bytes), "EX:0-end") == 0);
	}
}

static void try_all(struct arena *arena, const struct etcd_kv *kv)
{
	if (strncmp(kv->key, SPACE, strlen(SPACE)) == 0)
		ASSERT(schema_kind_of(SPACE, kv->key) <= KEY_UNKNOWN);
	try_cluster(arena, kv);
	try_census(arena, kv);
	try_roster(arena, kv);
	try_locks(arena, kv);
	try_claims(arena, kv);
}

void fuzz_keys(struct arena *arena, const char *input, size_t size)
{
	memset(&roster, 0, sizeof(roster));
	fuzz_each_kv(arena, PREFIX, input, size, try_all);
}
