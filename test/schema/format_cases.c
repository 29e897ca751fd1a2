// SPDX-License-Identifier: Apache-2.0
/* The exact text of version 1. A change here needs a new SCHEMA_VERSION. */
#include "schema/cases.h"

static const struct node_name node = { "n1" };
static const struct tenant tenant = { { { "n1" }, UUID, "m1" },
				      7,
				      { 0xbeef, "pdu/3", "i-0a", 9000, 0 } };
static const struct etlm_name inode = { ETLM_INODE, 0x12abc };

static struct etlm_lvb counting_lvb(enum etlm_lvb_state state)
{
	struct etlm_lvb lvb = { .state = state };

	for (size_t i = 0; i < ETLM_LVB_BYTES; i++)
		lvb.bytes[i] = i;
	return lvb;
}

static const char *span_text(struct etcd_span span)
{
	return arena_printf(arena, "%s .. %s", span.key, span.end);
}

START_TEST(cluster_keys_read_as_documented)
{
	ck_assert_str_eq(schema_format_key(arena, "c"), "/etlm/c/format");
	ck_assert_str_eq(schema_format_value(arena, UUID), "version=1 uuid=" UUID);
	ck_assert_str_eq(schema_halted_key(arena, "c"), "/etlm/c/halted");
	ck_assert_str_eq(schema_halted_value(arena, &node), "witness=n1");
	ck_assert_str_eq(schema_node_key(arena, "c", "gen", &node), "/etlm/c/gen/n1");
	ck_assert_str_eq(schema_node_generation_value(arena, 7, &tenant.identity),
			 "generation=7 boot=" UUID " machine=m1");
	ck_assert_str_eq(schema_sequence_value(arena, 12, 0xbeef),
			 "commits=12 run=000000000000beef");
	ck_assert_str_eq(schema_space_prefix(arena, "c", "v"), SPACE);
}
END_TEST

START_TEST(census_keys_read_as_documented)
{
	const struct identity *boot = &tenant.identity;

	ck_assert_str_eq(schema_census_prefix(arena, "c"), "/etlm/c/node/");
	ck_assert_str_eq(schema_member_value(arena, boot, "0.1.0"),
			 "boot=" UUID " machine=m1 version=0.1.0");
	ck_assert_str_eq(schema_fence_value(arena, &node), "fencer=n1");
	ck_assert_str_eq(schema_doom_key(arena, "c", boot), "/etlm/c/node/doomed/n1/" UUID);
	ck_assert_str_eq(schema_doom_value(arena, &(struct doom){ 0 }), "stopped=no machine=");
	ck_assert_str_eq(schema_doom_value(arena, &(struct doom){ *boot, true, "operator",
								  .cause = DOOM_ABSENCE }),
			 "stopped=yes machine=m1");
	ck_assert_str_eq(schema_doom_value(arena, &(struct doom){ *boot, true, "agent",
								  .cause = DOOM_ORDER }),
			 "stopped=yes machine=m1 cause=order by=agent");
	ck_assert_str_eq(schema_doom_value(arena, &(struct doom){ *boot, .shut_out = true }),
			 "stopped=no machine=m1 shut_out=yes");
}
END_TEST

START_TEST(history_reads_as_documented_and_back)
{
	const struct fence_record record = { 0x2a,  { "n2" },	{ "n1" },
					     "b2",  "home",	DOOM_WITHDRAWAL,
					     "ec2", PROOF_DISK, 1700000000,
					     2150 };
	const char *key = "/etlm/c/history/000000000000002a";
	const char *value = "node=n2 boot=b2 volume=home fencer=n1 cause=withdrawal method=ec2 "
			    "proof=disk time=1700000000 took_ms=2150";
	struct etcd_kv kv = { key, value, strlen(key), strlen(value), 0, 0, false };
	struct fence_record parsed;

	ck_assert_str_eq(schema_history_key(arena, "c", record.number), key);
	ck_assert_str_eq(schema_history_value(arena, &record), value);
	ck_assert(schema_parse_history(schema_history_prefix(arena, "c"), &kv, &parsed));
	ck_assert_int_eq(parsed.number, record.number);
	ck_assert_str_eq(schema_history_value(arena, &parsed), value);
}
END_TEST

START_TEST(recovery_keys_read_as_documented)
{
	const struct etcd_op *answer = schema_presence_txn(arena, SPACE, 10, 99)->then.first;

	ck_assert_str_eq(answer->span.key, SPACE "member/present/0a");
	ck_assert_str_eq(answer->value, "called=99");
	ck_assert_str_eq(schema_slot_key(arena, SPACE, "recovery", 10), SPACE "member/recovery/0a");
	ck_assert_str_eq(span_text(schema_barriers(arena, SPACE)),
			 SPACE "member/recovery/ .. " SPACE "member/recovery0");
	ck_assert_str_eq(schema_journal_key(arena, SPACE, 10), SPACE "journal/000000000000000a");
	ck_assert_str_eq(SCHEMA_JOURNAL_VALUE, "exists");
}
END_TEST

#define MEMBER(line) SPACE "member/" line "\n"
#define NEW_EPOCH MEMBER("epoch: generation=5")
#define FAILURE MEMBER("failed/0a: generation=5")
#define DEPARTURE                                                                                  \
	MEMBER("present/0a: deleted") MEMBER("recovery/0a: deleted") MEMBER("slot/0a: deleted")

static const char *const roster_writes[] = {
	[ROSTER_JOIN] = MEMBER("present/0a: called=now")
		MEMBER("slot/0a: node=n1 boot=" UUID
		       " machine=m1 generation=7 joined=5 key=000000000000beef plug=pdu/3 "
		       "instance=i-0a watchdog_ms=9000") NEW_EPOCH,
	[ROSTER_FAIL] = FAILURE NEW_EPOCH,
	[ROSTER_LEAVE] = DEPARTURE NEW_EPOCH,
	[ROSTER_EVICT] = FAILURE DEPARTURE NEW_EPOCH,
	[ROSTER_DISSOLVE] = SPACE " .. /etlm/c/ls/v0: deleted\n",
};

START_TEST(roster_change_reads_as_documented)
{
	const struct roster_change change = { _i, 10, 5, 99 };
	const struct etcd_txn *txn = schema_roster_txn(arena, SPACE, &change, &tenant);
	const char *writes = "";

	for (const struct etcd_op *op = txn->then.first; op; op = op->next)
		writes = arena_printf(arena, "%s%s: %s\n", writes,
				      op->span.end ? span_text(op->span) : op->span.key,
				      op->kind == ETCD_PUT ? op->value : "deleted");
	ck_assert_str_eq(writes, roster_writes[_i]);
	ck_assert_str_eq(txn->compares->span.key, SPACE "member/epoch");
	ck_assert_int_eq(txn->compares->revision, 99);
}
END_TEST

START_TEST(types_and_modes_have_their_names)
{
	const char *names = "";

	for (unsigned type = ETLM_NONDISK; type < ETLM_TYPES; type++)
		names = arena_printf(arena, "%s%s ", names, schema_type_text(type));
	for (unsigned mode = ETLM_NL; mode < ETLM_MODES; mode++)
		names = arena_printf(arena, "%s%s ", names, schema_mode_text(mode));
	ck_assert_str_eq(names, "nondisk inode rgrp meta iopen flock plock quota journal "
				"NL CR CW PR PW EX ");
}
END_TEST

START_TEST(lock_keys_read_as_documented)
{
	ck_assert_str_eq(schema_hold_key(arena, SPACE, inode, ETLM_EX, &node),
			 SPACE "hold/inode/0000000000012abc/EX/n1");
	ck_assert_str_eq(schema_hold_key(arena, SPACE, inode, ETLM_PR, NULL),
			 SPACE "hold/inode/0000000000012abc/PR/");
	ck_assert_str_eq(schema_owned_key(arena, SPACE, KEY_WAIT, inode, &node),
			 SPACE "wait/inode/0000000000012abc/n1");
	ck_assert_str_eq(schema_owned_key(arena, SPACE, KEY_CLAIM, etlm_range_of(inode), &node),
			 SPACE "claim/inode/0000000000012000/n1");
	ck_assert_str_eq(
		schema_name_prefix(arena, SPACE, KEY_LVB, (struct etlm_name){ ETLM_RGRP, 0x11 }),
		SPACE "lvb/rgrp/0000000000000011");
}
END_TEST

START_TEST(spans_cover_what_they_name)
{
	ck_assert_str_eq(span_text(schema_all_of(arena, SPACE, KEY_HOLD)),
			 SPACE "hold/ .. " SPACE "hold0");
	ck_assert_str_eq(span_text(schema_watched(arena, SPACE)),
			 SPACE "member/ .. " SPACE "wait0");
	ck_assert_str_eq(span_text(schema_range_span(arena, SPACE, KEY_WAIT, etlm_range_of(inode))),
			 SPACE "wait/inode/0000000000012 .. " SPACE "wait/inode/0000000000013");
}
END_TEST

START_TEST(lock_values_read_as_documented)
{
	struct etlm_lvb valid = counting_lvb(ETLM_LVB_VALID);
	struct etlm_lvb invalid = counting_lvb(ETLM_LVB_INVALID);
	struct etlm_claim claim = { 0 };

	ck_assert_str_eq(schema_hold_value(arena, 42), "request=42");
	ck_assert_str_eq(schema_lvb_value(arena, &valid), "valid:" LVB_HEX);
	ck_assert_str_eq(schema_lvb_value(arena, &invalid), "invalid:" LVB_HEX);

	etlm_claim_set(&claim, 5, ETLM_PR);
	ck_assert_str_eq(schema_claim_value(arena, &claim), "EX= PR=005");
	for (unsigned offset = 0x3e; offset < ETLM_RANGE_NAMES; offset++)
		etlm_claim_set(&claim, offset, offset == 0x3f ? ETLM_PR : ETLM_EX);
	ck_assert_str_eq(schema_claim_value(arena, &claim), "EX=03e,040-fff PR=005,03f");
}
END_TEST

static const char *const wait_texts[] = {
	[WAIT_QUEUED] = "queued wanted=EX held=none request=9",
	[WAIT_TRYING] = "trying wanted=EX held=PR request=9",
	[WAIT_ASKING] = "asking wanted=EX held=none request=9",
	[WAIT_GRANTED] = "granted wanted=EX held=PR request=9 lvb=absent",
	[WAIT_REFUSED] = "refused wanted=EX held=none request=9",
};

START_TEST(wait_reads_as_documented)
{
	const struct lock_wait wait = {
		.state = _i, .wanted = ETLM_EX, .held = ETLM_PR, .converts = _i % 2, .request = 9
	};

	ck_assert_str_eq(schema_wait_value(arena, &wait), wait_texts[_i]);
}
END_TEST

static const struct {
	struct lock_wait wait;
	const char *text;
} file_waits[] = {
	{ { .state = WAIT_QUEUED, .bytes = { 0, 9, ETLM_EX } }, "queued EX:0-9" },
	{ { .state = WAIT_TRYING, .bytes = { 7, 7, ETLM_PR } }, "trying PR:7-7" },
	{ { .state = WAIT_GRANTED, .bytes = { ETLM_LAST_BYTE, ETLM_LAST_BYTE, ETLM_EX } },
	  "granted EX:9223372036854775807-end" },
	{ { .state = WAIT_REFUSED, .bytes = { 0, 9, ETLM_EX }, .pid = 100 },
	  "refused EX:0-9 pid=100" },
	{ { .state = WAIT_REFUSED }, "refused full" },
};

static struct etcd_kv kv_of(const char *key, const char *value)
{
	return (struct etcd_kv){ key, value, strlen(key), strlen(value), .revision = 1 };
}

START_TEST(wait_for_bytes_reads_as_documented_and_back)
{
	struct lock_wait wait = file_waits[_i].wait, parsed;
	struct etcd_kv kv;

	wait.name = (struct etlm_name){ ETLM_PLOCK, 0x12abc };
	wait.node = node;
	wait.request = 0x1f;
	kv = kv_of(schema_wait_key(arena, SPACE, &wait), schema_wait_value(arena, &wait));
	ck_assert_str_eq(kv.key, SPACE "wait/plock/0000000000012abc/000000000000001f/n1");
	ck_assert_str_eq(kv.value, file_waits[_i].text);
	ck_assert_int_eq(schema_parse_wait(SPACE, &kv, &parsed), PARSED);
	ck_assert_str_eq(schema_wait_key(arena, SPACE, &parsed), kv.key);
	ck_assert_str_eq(schema_wait_value(arena, &parsed), kv.value);
}
END_TEST

START_TEST(claim_of_bytes_reads_as_documented_and_back)
{
	struct etlm_extent items[] = { { 0, 9, ETLM_EX },
				       { 10, 10, ETLM_PR },
				       { ETLM_LAST_BYTE - 2, ETLM_LAST_BYTE - 1, ETLM_PR } };
	struct etcd_kv kv =
		kv_of(SPACE "claim/plock/0000000000012abc/n1",
		      schema_file_claim_value(arena, &(struct etlm_extents){ items, 3 }));
	struct file_claim claim;
	struct etlm_name file;

	ck_assert_str_eq(kv.value, "EX:0-9 PR:10-10 PR:9223372036854775805-9223372036854775806");
	ck_assert_int_eq(schema_parse_file_claim(arena, SPACE, &kv, &file, &claim), PARSED);
	ck_assert_str_eq(schema_owned_key(arena, SPACE, KEY_CLAIM, file, &claim.node), kv.key);
	ck_assert_uint_eq(claim.bytes.count, 3);
	ck_assert_mem_eq(claim.bytes.items, items, sizeof(items));
}
END_TEST

void add_format_cases(TCase *tcase)
{
	tcase_add_test(tcase, cluster_keys_read_as_documented);
	tcase_add_test(tcase, census_keys_read_as_documented);
	tcase_add_test(tcase, history_reads_as_documented_and_back);
	tcase_add_test(tcase, recovery_keys_read_as_documented);
	tcase_add_loop_test(tcase, roster_change_reads_as_documented, 0, ARRAY_SIZE(roster_writes));
	tcase_add_test(tcase, types_and_modes_have_their_names);
	tcase_add_test(tcase, lock_keys_read_as_documented);
	tcase_add_test(tcase, spans_cover_what_they_name);
	tcase_add_test(tcase, lock_values_read_as_documented);
	tcase_add_loop_test(tcase, wait_reads_as_documented, 0, ARRAY_SIZE(wait_texts));
	tcase_add_loop_test(tcase, wait_for_bytes_reads_as_documented_and_back, 0,
			    ARRAY_SIZE(file_waits));
	tcase_add_test(tcase, claim_of_bytes_reads_as_documented_and_back);
}
