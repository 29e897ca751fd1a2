// SPDX-License-Identifier: Apache-2.0
/* Each parser gives back what its formatter was given. A test's loop index is its seed. */
#include <stdlib.h>

#include "schema/cases.h"

#define SEEDS 4
#define ROUNDS 250

static uint64_t below(uint64_t limit)
{
	return lrand48() % limit;
}

/* Of any length, and often at a limit. */
static uint64_t any_number(uint64_t max)
{
	uint64_t bits = (uint64_t)mrand48() << 32 ^ (uint32_t)mrand48();

	return below(8) ? (bits >> below(64)) % max : max * below(2);
}

static uint64_t any_positive(uint64_t max)
{
	return 1 + any_number(max - 1);
}

/* @name starts zeroed. */
static void any_name(char *name, size_t size)
{
	static const char letters[] = "abfxzAEXZ019._-";
	size_t length = any_positive(size - 1);

	while (length--)
		name[length] = letters[below(sizeof(letters) - 1)];
}

static struct node_name any_node(void)
{
	struct node_name node = { 0 };

	any_name(node.text, sizeof(node.text));
	return node;
}

static void any_name_or_none(char *name, size_t size)
{
	if (below(4))
		any_name(name, size);
}

static struct identity any_identity(void)
{
	struct identity identity = { .node = any_node() };

	any_name(identity.boot, sizeof(identity.boot));
	any_name_or_none(identity.machine, sizeof(identity.machine));
	return identity;
}

static struct tenant any_tenant(void)
{
	struct tenant tenant = { .identity = any_identity() };

	tenant.node_generation = any_positive(INT64_MAX);
	tenant.handle.key = any_number(UINT64_MAX);
	any_name_or_none(tenant.handle.plug, sizeof(tenant.handle.plug));
	any_name_or_none(tenant.handle.instance, sizeof(tenant.handle.instance));
	tenant.handle.watchdog_ms = any_number(UINT32_MAX);
	tenant.handle.timer_ms = any_number(UINT32_MAX);
	return tenant;
}

static struct etlm_name any_lock(void)
{
	struct etlm_name name;

	do
		name.type = any_positive(ETLM_TYPES - 1);
	while (!etlm_type_valid(name.type));
	name.number = any_number(UINT64_MAX);
	return name;
}

static struct etlm_lvb any_lvb(enum etlm_lvb_state state)
{
	struct etlm_lvb lvb = { .state = state };

	for (size_t i = 0; state != ETLM_LVB_ABSENT && i < ETLM_LVB_BYTES; i++)
		lvb.bytes[i] = below(256);
	return lvb;
}

static struct etlm_claim any_claim(void)
{
	static const unsigned modes[] = { ETLM_NL, ETLM_PR, ETLM_EX };
	unsigned longest_run = 1U << below(14), mode = ETLM_NL;
	struct etlm_claim claim = { 0 };

	for (unsigned offset = 0, end = 0; offset < ETLM_RANGE_NAMES; offset++) {
		if (offset == end) {
			end += 1 + below(longest_run);
			mode = modes[below(ARRAY_SIZE(modes))];
		}
		etlm_claim_set(&claim, offset, mode);
	}
	return claim;
}

static const struct etcd_kv *kv_of(const char *key, const char *value)
{
	struct etcd_kv *kv = arena_alloc(arena, sizeof(*kv));

	*kv = (struct etcd_kv){ key, value, strlen(key), strlen(value), .revision = 77 };
	return kv;
}

#define assert_same(a, b) ck_assert_msg(!memcmp(&(a), &(b), sizeof(a)), #a " differs")

static void round_trip_format(void)
{
	char uuid[UUID_TEXT_BYTES] = "", parsed[UUID_TEXT_BYTES];
	unsigned version;

	any_name(uuid, sizeof(uuid));
	ck_assert_int_eq(
		schema_parse_format(kv_of("", schema_format_value(arena, uuid)), &version, parsed),
		0);
	ck_assert_uint_eq(version, SCHEMA_VERSION);
	ck_assert_str_eq(parsed, uuid);
}

static void add_to_census(struct census *census, const char *key, const char *value)
{
	ck_assert(schema_parse_census(CENSUS, kv_of(key, value), census));
}

static void round_trip_census(void)
{
	struct identity boot = any_identity();
	struct node_name fencer = any_node();
	char version[sizeof((struct member){ 0 }.version)] = "";
	struct census census = { 0 };
	struct doom doom = { boot, below(2), .shut_out = below(2), .cause = below(DOOM_CAUSES) };

	if (doom.stopped)
		any_name(doom.stopped_by, sizeof(doom.stopped_by));
	any_name(version, sizeof(version));
	add_to_census(&census, schema_doom_key(arena, "c", &boot), schema_doom_value(arena, &doom));
	add_to_census(&census, schema_node_key(arena, "c", "node/fence", &boot.node),
		      schema_fence_value(arena, &fencer));
	add_to_census(&census, schema_node_key(arena, "c", "node/member", &boot.node),
		      schema_member_value(arena, &boot, version));
	assert_same(census.dooms->victim, boot);
	ck_assert_int_eq(census.dooms->stopped, doom.stopped);
	ck_assert_int_eq(census.dooms->shut_out, doom.shut_out);
	ck_assert_int_eq(census.dooms->cause, doom.cause);
	ck_assert_str_eq(census.dooms->stopped_by, doom.stopped_by);
	assert_same(census.locks->victim, boot.node);
	assert_same(census.locks->fencer, fencer);
	assert_same(census.members->identity, boot);
	ck_assert_str_eq(census.members->version, version);
	ck_assert(census.dooms->revision == 77 && census.locks->revision == 77 &&
		  census.members->revision == 77);
	census_fini(&census);
}

static void round_trip_halted(void)
{
	struct node_name witness = any_node(), parsed = { 0 };

	ck_assert(schema_parse_halted(kv_of("", schema_halted_value(arena, &witness)), &parsed));
	assert_same(parsed, witness);
}

static void round_trip_journal(void)
{
	uint64_t journal = any_number(UINT64_MAX), parsed;
	const char *key = schema_journal_key(arena, SPACE, journal);

	ck_assert_int_eq(schema_kind_of(SPACE, key), KEY_JOURNAL);
	ck_assert(schema_parse_journal(SPACE, kv_of(key, SCHEMA_JOURNAL_VALUE), &parsed));
	ck_assert_uint_eq(parsed, journal);
}

static void round_trip_counters(void)
{
	uint64_t generation = any_positive(INT64_MAX), sequence = any_number(INT64_MAX), parsed;
	struct identity boot = any_identity(), parsed_boot = { .node = boot.node };

	ck_assert(schema_parse_node_generation(
		kv_of("", schema_node_generation_value(arena, generation, &boot)), &parsed,
		&parsed_boot));
	ck_assert_uint_eq(parsed, generation);
	assert_same(parsed_boot, boot);
	ck_assert(schema_parse_sequence(
		kv_of("", schema_sequence_value(arena, sequence, any_number(UINT64_MAX))),
		&parsed));
	ck_assert_uint_eq(parsed, sequence);
}

static void add_to_roster(struct roster *roster, const char *key, const char *value)
{
	ck_assert_int_eq(schema_kind_of(SPACE, key), KEY_ROSTER);
	ck_assert(schema_parse_roster(SPACE, kv_of(key, value), roster));
}

/* The epoch is written last and sorts first. */
static void apply_change(struct roster *roster, const struct roster_change *change,
			 const struct tenant *self)
{
	const struct etcd_branch *writes = &schema_roster_txn(arena, SPACE, change, self)->then;

	add_to_roster(roster, writes->last->span.key, writes->last->value);
	for (const struct etcd_op *op = writes->first; op != writes->last; op = op->next)
		add_to_roster(roster, op->span.key, op->value);
}

static void assert_same_tenant(const struct tenant *a, const struct tenant *b)
{
	assert_same(a->identity, b->identity);
	ck_assert_uint_eq(a->node_generation, b->node_generation);
	ck_assert_uint_eq(a->handle.key, b->handle.key);
	ck_assert_str_eq(a->handle.plug, b->handle.plug);
	ck_assert_str_eq(a->handle.instance, b->handle.instance);
	ck_assert_uint_eq(a->handle.watchdog_ms, b->handle.watchdog_ms);
	ck_assert_uint_eq(a->handle.timer_ms, b->handle.timer_ms);
}

static void round_trip_roster(void)
{
	unsigned slot = any_positive(ETLM_SLOTS);
	uint32_t joined = any_positive(UINT32_MAX - 2);
	struct tenant self = any_tenant();
	struct roster roster = { 0 };

	apply_change(&roster, &(struct roster_change){ ROSTER_JOIN, slot, joined, 0 }, &self);
	apply_change(&roster, &(struct roster_change){ ROSTER_FAIL, slot, joined + 1, 0 }, &self);
	ck_assert(!roster.damaged && roster.slots[slot].taken);
	ck_assert_int_eq(roster.revision, 77);
	ck_assert_uint_eq(roster.generation, joined + 1);
	ck_assert_uint_eq(roster.slots[slot].joined, joined);
	ck_assert_uint_eq(roster.slots[slot].failed, joined + 1);
	ck_assert_int_eq(roster.slots[slot].called, 77);
	assert_same_tenant(&roster.slots[slot].owner, &self);
}

static void round_trip_answer_and_barrier(void)
{
	unsigned slot = any_positive(ETLM_SLOTS);
	int64_t called = (int64_t)any_positive(77);
	const struct etcd_op *answer = schema_presence_txn(arena, SPACE, slot, called)->then.first;
	struct roster roster = { .generation = 1 };
	struct node_name fencer = any_node();

	add_to_roster(&roster, answer->span.key, answer->value);
	add_to_roster(&roster, schema_slot_key(arena, SPACE, "recovery", slot),
		      schema_fence_value(arena, &fencer));
	ck_assert_int_eq(roster.slots[slot].called, called);
	ck_assert_int_eq(roster.slots[slot].present, 77);
	ck_assert_int_eq(roster.slots[slot].barrier_revision, 77);
	ck_assert_uint_eq(roster.last_slot, slot);
}

static void round_trip_hold(void)
{
	struct lock_hold hold = { .name = any_lock() }, parsed = { 0 };
	const char *key;

	hold.node = any_node();
	hold.mode = any_positive(ETLM_EX);
	hold.request = any_number(UINT64_MAX);
	key = schema_hold_key(arena, SPACE, hold.name, hold.mode, &hold.node);
	ck_assert_int_eq(schema_kind_of(SPACE, key), KEY_HOLD);
	ck_assert_int_eq(schema_parse_hold(SPACE,
					   kv_of(key, schema_hold_value(arena, hold.request)),
					   &parsed),
			 PARSED);
	assert_same(parsed.name, hold.name);
	assert_same(parsed.node, hold.node);
	ck_assert_uint_eq(parsed.mode, hold.mode);
	ck_assert_uint_eq(parsed.request, hold.request);
}

static void round_trip_wait(void)
{
	struct lock_wait wait = { .name = any_lock() }, parsed;
	const char *key;

	wait.node = any_node();
	wait.state = below(WAIT_DAMAGED);
	wait.wanted = any_positive(ETLM_EX);
	wait.converts = below(2);
	wait.held = wait.converts ? below(ETLM_MODES) : ETLM_NL;
	wait.request = any_positive(UINT64_MAX);
	wait.lvb = any_lvb(wait.state == WAIT_GRANTED ? below(3) : ETLM_LVB_ABSENT);
	key = schema_owned_key(arena, SPACE, KEY_WAIT, wait.name, &wait.node);
	ck_assert_int_eq(schema_kind_of(SPACE, key), KEY_WAIT);
	ck_assert_int_eq(
		schema_parse_wait(SPACE, kv_of(key, schema_wait_value(arena, &wait)), &parsed),
		PARSED);
	assert_same(parsed.name, wait.name);
	assert_same(parsed.node, wait.node);
	assert_same(parsed.lvb, wait.lvb);
	ck_assert_int_eq(parsed.state, wait.state);
	ck_assert_uint_eq(parsed.wanted, wait.wanted);
	ck_assert_uint_eq(parsed.held, wait.held);
	ck_assert_int_eq(parsed.converts, wait.converts);
	ck_assert_uint_eq(parsed.request, wait.request);
	ck_assert_int_eq(parsed.revision, 77);
}

static void round_trip_lvb(void)
{
	struct etlm_lvb lvb = any_lvb(any_positive(ETLM_LVB_INVALID)), parsed;
	const char *key = schema_name_prefix(arena, SPACE, KEY_LVB, any_lock());

	ck_assert_int_eq(schema_kind_of(SPACE, key), KEY_LVB);
	ck_assert_int_eq(
		schema_parse_lvb(SPACE, kv_of(key, schema_lvb_value(arena, &lvb)), &parsed),
		PARSED);
	assert_same(parsed, lvb);
}

static void round_trip_claim(void)
{
	struct etlm_name range = etlm_range_of(any_lock()), parsed_range;
	struct lock_claim claim = { .node = any_node() }, parsed = { 0 };
	const struct etcd_kv *kv;

	range.type = below(2) ? ETLM_INODE : ETLM_IOPEN;
	claim.claim = any_claim();
	kv = kv_of(schema_owned_key(arena, SPACE, KEY_CLAIM, range, &claim.node),
		   schema_claim_value(arena, &claim.claim));
	ck_assert_int_eq(schema_kind_of(SPACE, kv->key), KEY_CLAIM);
	ck_assert_int_eq(schema_parse_claim(SPACE, kv, &parsed_range, &parsed), PARSED);
	assert_same(parsed_range, range);
	assert_same(parsed, claim);
}

static void (*const round_trips[])(void) = {
	round_trip_format,
	round_trip_census,
	round_trip_halted,
	round_trip_journal,
	round_trip_answer_and_barrier,
	round_trip_counters,
	round_trip_roster,
	round_trip_hold,
	round_trip_wait,
	round_trip_lvb,
	round_trip_claim,
};

START_TEST(parser_undoes_formatter)
{
	srand48(_i);
	for (int round = 0; round < ROUNDS; round++)
		round_trips[_i / SEEDS]();
}
END_TEST

START_TEST(longest_claim_survives)
{
	struct lock_claim claim = { .node = { "n" } }, parsed = { 0 };
	const char *key = SPACE "claim/inode/0000000000000000/n";
	struct etlm_name range;

	for (unsigned offset = 0; offset < ETLM_RANGE_NAMES; offset++)
		etlm_claim_set(&claim.claim, offset, offset % 2 ? ETLM_PR : ETLM_EX);
	ck_assert_int_eq(schema_parse_claim(SPACE,
					    kv_of(key, schema_claim_value(arena, &claim.claim)),
					    &range, &parsed),
			 PARSED);
	assert_same(parsed, claim);
}
END_TEST

START_TEST(deleted_wait_needs_no_value)
{
	struct etcd_kv event = *kv_of(SPACE "wait/rgrp/0000000000000011/n1", "");
	struct lock_wait wait;

	event.deleted = true;
	ck_assert_int_eq(schema_parse_wait(SPACE, &event, &wait), PARSED);
	ck_assert_int_eq(wait.state, WAIT_DELETED);
	ck_assert_str_eq(wait.node.text, "n1");
}
END_TEST

void add_round_trip_cases(TCase *tcase)
{
	tcase_add_loop_test(tcase, parser_undoes_formatter, 0, SEEDS * ARRAY_SIZE(round_trips));
	tcase_add_test(tcase, longest_claim_survives);
	tcase_add_test(tcase, deleted_wait_needs_no_value);
}
