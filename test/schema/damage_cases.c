// SPDX-License-Identifier: Apache-2.0
/* No parser accepts what no formatter writes, and a damaged lock key never reads as a free lock. */
#include <errno.h>

#include "schema/cases.h"

#define KV(key, value)                                                                             \
	{                                                                                          \
		key, value, sizeof(key) - 1, sizeof(value) - 1, 9, 0, false                        \
	}
#define NUMBER "0000000000012000"
#define HOLD SPACE "hold/inode/" NUMBER
#define WAIT SPACE "wait/inode/" NUMBER
#define CLAIM SPACE "claim/inode/" NUMBER
#define FILE_WAIT SPACE "wait/plock/" NUMBER
#define FILE_REQUEST FILE_WAIT "/" NUMBER "/n"
#define FILE_CLAIM SPACE "claim/plock/" NUMBER
#define LVB SPACE "lvb/rgrp/" NUMBER
#define SLOT SPACE "member/slot/"
#define PRESENT SPACE "member/present/"
#define BARRIER SPACE "member/recovery/"
#define JOURNAL SPACE "journal/"
#define BOOT "boot=b machine="
#define TENANT "node=n " BOOT " generation=1 joined=1"
#define HANDLE " key=" NUMBER " plug= instance= watchdog_ms=0"
#define OWNER TENANT HANDLE
#define QUEUED "queued wanted=EX held=none request=1"
#define PAST_UINT64 "18446744073709551616"
#define NAME_OF_64 LVB_HEX

static bool format_reads(const struct etcd_kv *kv)
{
	char uuid[UUID_TEXT_BYTES];
	unsigned version;

	return schema_parse_format(kv, &version, uuid) == 0;
}

static bool census_reads(const struct etcd_kv *kv)
{
	struct census census = { 0 };
	bool reads = schema_parse_census(CENSUS, kv, &census);

	ck_assert_int_eq(census.damaged, !reads);
	ck_assert_uint_eq(census.member_count + census.doom_count + census.lock_count, reads);
	census_fini(&census);
	return reads;
}

static bool generation_reads(const struct etcd_kv *kv)
{
	return schema_parse_node_generation(kv, &(uint64_t){ 0 }, &(struct identity){ 0 });
}

static bool halted_reads(const struct etcd_kv *kv)
{
	return schema_parse_halted(kv, &(struct node_name){ 0 });
}

static bool journal_reads(const struct etcd_kv *kv)
{
	return schema_parse_journal(SPACE, kv, &(uint64_t){ 0 });
}

static bool sequence_reads(const struct etcd_kv *kv)
{
	return schema_parse_sequence(kv, &(uint64_t){ 0 });
}

static bool roster_reads(const struct etcd_kv *kv)
{
	struct roster roster = { .generation = 1 };
	bool reads = schema_parse_roster(SPACE, kv, &roster);

	ck_assert_int_eq(roster.damaged, !reads);
	return reads;
}

/* A key that starts with a lock's whole name must be taken to be about that lock. */
static bool check_verdict(enum parsed parsed, const struct etcd_kv *kv, const char *named)
{
	ck_assert_msg((parsed == PARSED_NAMELESS) == (strncmp(kv->key, named, strlen(named)) != 0),
		      "%s", kv->key);
	return parsed == PARSED;
}

static bool hold_reads(const struct etcd_kv *kv)
{
	struct lock_hold hold;
	enum parsed parsed = schema_parse_hold(SPACE, kv, &hold);

	if (parsed == PARSED_DAMAGED)
		ck_assert_uint_ge(hold.mode, ETLM_PR);
	return check_verdict(parsed, kv, HOLD);
}

static bool wait_reads(const struct etcd_kv *kv)
{
	struct lock_wait wait;
	enum parsed parsed = schema_parse_wait(SPACE, kv, &wait);

	if (parsed == PARSED_DAMAGED)
		ck_assert_int_eq(wait.state, WAIT_DAMAGED);
	return check_verdict(parsed, kv, strstr(kv->key, "plock") ? FILE_WAIT : WAIT);
}

static bool claim_reads(const struct etcd_kv *kv)
{
	struct lock_claim claim;
	enum parsed parsed = schema_parse_claim(SPACE, kv, &(struct etlm_name){ 0 }, &claim);
	unsigned exclusive = 0;

	if (parsed == PARSED_DAMAGED) {
		for (unsigned offset = 0; offset < ETLM_RANGE_NAMES; offset++)
			exclusive += etlm_claim_get(&claim.claim, offset) == ETLM_EX;
		ck_assert_uint_eq(exclusive, ETLM_RANGE_NAMES);
	}
	return check_verdict(parsed, kv, CLAIM);
}

static bool file_claim_reads(const struct etcd_kv *kv)
{
	struct file_claim claim;
	enum parsed parsed =
		schema_parse_file_claim(arena, SPACE, kv, &(struct etlm_name){ 0 }, &claim);

	if (parsed == PARSED_DAMAGED)
		ck_assert(etlm_extents_cover(&claim.bytes, etlm_whole_file(ETLM_EX)));
	return check_verdict(parsed, kv, FILE_CLAIM);
}

static bool lvb_reads(const struct etcd_kv *kv)
{
	struct etlm_lvb lvb;
	enum parsed parsed = schema_parse_lvb(SPACE, kv, &lvb);

	if (parsed == PARSED_DAMAGED)
		ck_assert_uint_eq(lvb.state, ETLM_LVB_INVALID);
	return parsed == PARSED;
}

struct sample {
	bool (*reads)(const struct etcd_kv *kv);
	struct etcd_kv kv;
};

/* No shorter value than these is sound. An empty key stands for one that the parser ignores. */
static const struct sample sound[] = {
	{ format_reads, KV("", "version=1 uuid=u") },
	{ halted_reads, KV("", "witness=n") },
	{ census_reads, KV(CENSUS "member/n", BOOT " version=1") },
	{ census_reads, KV(CENSUS "fence/n", "fencer=m") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped=no machine=") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped=yes machine=") },
	{ generation_reads, KV("", "generation=1 " BOOT) },
	{ journal_reads, KV(JOURNAL NUMBER, "exists") },
	{ roster_reads, KV(PRESENT "01", "called=now") },
	{ roster_reads, KV(PRESENT "01", "called=9") },
	{ roster_reads, KV(BARRIER "01", "fencer=n") },
	{ sequence_reads, KV("", "commits=1 run=" NUMBER) },
	{ roster_reads, KV(SPACE "member/epoch", "generation=1") },
	{ roster_reads, KV(SPACE "member/failed/01", "generation=1") },
	{ roster_reads, KV(SLOT "c0", OWNER) },
	{ hold_reads, KV(HOLD "/PR/n", "request=1") },
	{ wait_reads, KV(WAIT "/n", QUEUED) },
	{ wait_reads, KV(WAIT "/n", "granted wanted=EX held=PR request=1 lvb=valid:" LVB_HEX) },
	{ lvb_reads, KV(LVB, "invalid:" LVB_HEX) },
	{ claim_reads, KV(CLAIM "/n", "EX=000-03f,041 PR=") },
	{ file_claim_reads, KV(FILE_CLAIM "/n", "PR:10-end") },
	{ wait_reads, KV(FILE_REQUEST, "queued EX:0-9") },
	{ wait_reads, KV(FILE_REQUEST, "refused PR:5-end pid=7") },
	{ wait_reads, KV(FILE_REQUEST, "refused full") },
};

/* Whether the text ends in the label of a field that may hold any printable word. */
static bool ends_in_free_label(const char *text, size_t size)
{
	static const char *const labels[] = { "machine=", "plug=", "instance=" };

	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (size >= strlen(labels[i]) &&
		    !strncmp(text + size - strlen(labels[i]), labels[i], strlen(labels[i])))
			return true;
	return false;
}

/* Tries every truncation, and a stray byte at every place. @text and @size point into @kv. */
static void refuses_all_damage(const struct sample *sample, const struct etcd_kv *kv,
			       const char **text, size_t *size)
{
	static const char strays[] = { '\0', ' ', '\n', '/', '\xff' };
	const char *whole = *text;
	size_t length = *size;

	for (size_t at = 0; length && at <= length; at++) {
		*text = arena_copy(arena, whole, at);
		*size = at;
		ck_assert_msg(sample->reads(kv) == (at == length), "cut to \"%s\"", *text);
		for (size_t i = 0; i < sizeof(strays); i++) {
			*text = arena_printf(arena, "%.*s%c%s", (int)at, whole, strays[i],
					     whole + at);
			*size = length + 1;
			ck_assert_msg(sample->reads(kv) ==
					      (strays[i] == '/' && ends_in_free_label(whole, at)),
				      "byte %d at %zu", strays[i], at);
		}
	}
}

START_TEST(cut_or_stray_byte_in_a_key_is_refused)
{
	struct etcd_kv kv = sound[_i].kv;

	ck_assert(sound[_i].reads(&kv));
	refuses_all_damage(&sound[_i], &kv, &kv.key, &kv.key_size);
}
END_TEST

START_TEST(cut_or_stray_byte_in_a_value_is_refused)
{
	struct etcd_kv kv = sound[_i].kv;

	refuses_all_damage(&sound[_i], &kv, &kv.value, &kv.value_size);
}
END_TEST

static const struct sample damaged[] = {
	{ format_reads, KV("", "version=0 uuid=" UUID) },
	{ format_reads, KV("", "version=01 uuid=" UUID) },
	{ format_reads, KV("", "version=4294967297 uuid=" UUID) },
	{ format_reads, KV("", "Version=1 uuid=" UUID) },
	{ format_reads, KV("", "version=1 uuid=" UUID "0") },
	{ format_reads, KV("", "version=1 uuid=" UUID " more=1") },
	{ halted_reads, KV("", "witness=" NAME_OF_64) },
	{ halted_reads, KV("", "fencer=n") },
	{ census_reads, KV(CENSUS "member/n", "boot=" UUID "0 machine= version=1") },
	{ census_reads, KV(CENSUS "member/n", "boot= machine= version=1") },
	{ census_reads, KV(CENSUS "member/n", BOOT UUID "0 version=1") },
	{ census_reads, KV(CENSUS "member/n", BOOT " version=" NAME_OF_64) },
	{ census_reads, KV(CENSUS "member/n", "boot=b version=1") },
	{ census_reads, KV(CENSUS "member/n/b", BOOT " version=1") },
	{ census_reads, KV(CENSUS "member/" NAME_OF_64, BOOT " version=1") },
	{ census_reads, KV(CENSUS "members/n", BOOT " version=1") },
	{ census_reads, KV(CENSUS "fence/n", "fencer=" NAME_OF_64) },
	{ census_reads, KV(CENSUS "fence/n/b", "fencer=m") },
	{ census_reads, KV(CENSUS "fence/n", "stopped=no machine=") },
	{ census_reads, KV(CENSUS "doomed/n/" UUID "0", "stopped=no machine=") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped=no machine= by=agent") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped=no machine= cause=absence") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped=yes machine= by=") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped=yes machine= by=operator") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped=YES machine=") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped=not machine=") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped= machine=") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped=yes machine=\x1b") },
	{ census_reads, KV(CENSUS "doomed/n/b", "stopped=yes machine=" UUID "0") },
	{ generation_reads, KV("", "generation=0 " BOOT) },
	{ generation_reads, KV("", "generation=-1 " BOOT) },
	{ generation_reads, KV("", "generation=+1 " BOOT) },
	{ generation_reads, KV("", "generation=1x " BOOT) },
	{ generation_reads, KV("", "generation=9223372036854775808 " BOOT) },
	{ generation_reads, KV("", "generation=18446744073709551617 " BOOT) },
	{ generation_reads, KV("", "generation=1 boot= machine=") },
	{ generation_reads, KV("", "generation=1 " BOOT UUID "0") },
	{ sequence_reads, KV("", "commits=9223372036854775808 run=" NUMBER) },
	{ sequence_reads, KV("", "commits=1 run=000000000000BEEF") },
	{ sequence_reads, KV("", "commits=1 run=" NUMBER "0") },

	{ roster_reads, KV(SPACE "member/epoch2", "generation=1") },
	{ roster_reads, KV(SPACE "member/Epoch", "generation=1") },
	{ roster_reads, KV(SPACE "member/failed/00", "generation=1") },
	{ roster_reads, KV(SLOT "00", OWNER) },
	{ roster_reads, KV(SLOT "0A", OWNER) },
	{ roster_reads, KV(SLOT "c1", OWNER) },
	{ roster_reads, KV(SLOT "001", OWNER) },
	{ roster_reads, KV(SPACE "member/epoch", "generation=0") },
	{ roster_reads, KV(SPACE "member/epoch", "generation=4294967295") },
	{ roster_reads, KV(SLOT "01", "node=n " BOOT " generation=1 joined=4294967296" HANDLE) },
	{ roster_reads,
	  KV(SLOT "01", "node=" NAME_OF_64 " " BOOT " generation=1 joined=1" HANDLE) },
	{ roster_reads, KV(SLOT "01", TENANT " key=1 plug= instance= watchdog_ms=0") },
	{ roster_reads,
	  KV(SLOT "01", TENANT " key=" NUMBER " plug=" NAME_OF_64 " instance= watchdog_ms=0") },
	{ roster_reads,
	  KV(SLOT "01", TENANT " key=" NUMBER " plug= instance=" NUMBER NUMBER " watchdog_ms=0") },
	{ roster_reads,
	  KV(SLOT "01", TENANT " key=" NUMBER " plug= instance= watchdog_ms=4294967296") },
	{ roster_reads, KV(PRESENT "00", "called=now") },
	{ roster_reads, KV(PRESENT "01", "called=now1") },
	{ roster_reads, KV(PRESENT "01", "called=-1") },
	/* Later than the key's own revision. */
	{ roster_reads, KV(PRESENT "01", "called=10") },
	{ roster_reads, KV(BARRIER "c1", "fencer=n") },
	{ roster_reads, KV(BARRIER "01", "fencer=" NAME_OF_64) },
	{ journal_reads, KV(JOURNAL NUMBER "0", "exists") },
	{ journal_reads, KV(JOURNAL "000000000000000A", "exists") },
	{ journal_reads, KV(JOURNAL NUMBER, "Exists") },

	{ hold_reads, KV(HOLD "/NL/n", "request=1") },
	{ hold_reads, KV(HOLD "/ex/n", "request=1") },
	{ hold_reads, KV(HOLD "0/EX/n", "request=1") },
	{ hold_reads, KV(HOLD "/EX/n/more", "request=1") },
	{ hold_reads, KV(HOLD "/EX/" NAME_OF_64, "request=1") },
	{ hold_reads, KV(HOLD "/EX/n", "request=" PAST_UINT64) },
	{ hold_reads, KV(HOLD "/EX/n", "request=01") },
	{ hold_reads, KV(SPACE "hold/INODE/" NUMBER "/EX/n", "request=1") },
	{ hold_reads, KV(SPACE "hold/inode/0000000000012ABC/EX/n", "request=1") },

	{ wait_reads, KV(WAIT "/" NAME_OF_64, QUEUED) },
	{ wait_reads, KV(WAIT "/n", QUEUED " lvb=absent") },
	{ wait_reads, KV(WAIT "/n", "Queued wanted=EX held=none request=1") },
	{ wait_reads, KV(WAIT "/n", "queued wanted=ex held=none request=1") },
	{ wait_reads, KV(WAIT "/n", "queued wanted=NL held=none request=1") },
	{ wait_reads, KV(WAIT "/n", "queued wanted=EX held=none request=0") },
	{ wait_reads, KV(WAIT "/n", "queued wanted=EX held=none request=" PAST_UINT64) },
	{ wait_reads, KV(WAIT "/n", "granted wanted=EX held=none request=1 lvb=absent:" LVB_HEX) },

	{ lvb_reads, KV(LVB "/n", "valid:" LVB_HEX) },
	{ lvb_reads, KV(LVB, "absent") },
	{ lvb_reads, KV(LVB, "VALID:" LVB_HEX) },
	{ lvb_reads, KV(LVB, "valid:" LVB_HEX "00") },

	{ claim_reads, KV(SPACE "claim/inode/0000000000012001/n", "EX=000 PR=") },
	{ claim_reads, KV(SPACE "claim/rgrp/" NUMBER "/n", "EX=000 PR=") },
	{ claim_reads, KV(CLAIM "/n", "ex=000 PR=") },
	{ claim_reads, KV(CLAIM "/n", "EX=00A PR=") },
	{ claim_reads, KV(CLAIM "/n", "EX=000-1000 PR=") },
	{ claim_reads, KV(CLAIM "/n", "EX= PR=000-") },
	{ claim_reads, KV(CLAIM "/n", "EX= PR=000,") },
	{ claim_reads, KV(CLAIM "/n", "EX=005-001 PR=") },
	{ claim_reads, KV(CLAIM "/n", "EX=005,001 PR=") },
	{ claim_reads, KV(CLAIM "/n", "EX=001-005,005 PR=") },
	{ claim_reads, KV(CLAIM "/n", "EX=005-005 PR=") },
	{ claim_reads, KV(CLAIM "/n", "EX=001,002 PR=") },
	{ claim_reads, KV(CLAIM "/n", "EX=001 PR=000-002") },

	{ file_claim_reads, KV(CLAIM "/n", "EX:0-9") },
	{ file_claim_reads, KV(FILE_CLAIM "/n", "CW:0-9") },
	{ file_claim_reads, KV(FILE_CLAIM "/n", "EX:9-0") },
	{ file_claim_reads, KV(FILE_CLAIM "/n", "EX:0-9223372036854775807") },
	{ file_claim_reads, KV(FILE_CLAIM "/n", "EX:9223372036854775808-end") },
	{ file_claim_reads, KV(FILE_CLAIM "/n", "EX:0-9 EX:10-19") },
	{ file_claim_reads, KV(FILE_CLAIM "/n", "EX:0-9 PR:9-19") },
	{ file_claim_reads, KV(FILE_CLAIM "/n", "EX:20-29 PR:0-9") },
	{ wait_reads, KV(FILE_WAIT "/n", "queued EX:0-9") },
	{ wait_reads, KV(FILE_WAIT "/0000000000000000/n", "queued EX:0-9") },
	{ wait_reads, KV(FILE_REQUEST, QUEUED) },
	{ wait_reads, KV(FILE_REQUEST, "asking EX:0-9") },
	{ wait_reads, KV(FILE_REQUEST, "granted full") },
	{ wait_reads, KV(FILE_REQUEST, "granted EX:0-9 pid=1") },
	{ wait_reads, KV(FILE_REQUEST, "refused EX:0-9 pid=2147483648") },
};

START_TEST(damaged_key_or_value_is_refused)
{
	const struct etcd_kv *kv = &damaged[_i].kv;

	ck_assert_msg(!damaged[_i].reads(kv), "accepted %s: %s", kv->key, kv->value);
}
END_TEST

START_TEST(slot_without_an_epoch_is_refused)
{
	ck_assert(!schema_parse_roster(SPACE, &(struct etcd_kv)KV(SLOT "01", OWNER),
				       &(struct roster){ 0 }));
}
END_TEST

START_TEST(newer_version_is_named_whatever_follows_it)
{
	const struct etcd_kv kv = KV("", "version=2 {}");
	char uuid[UUID_TEXT_BYTES];
	unsigned version;

	ck_assert_int_eq(schema_parse_format(&kv, &version, uuid), -EPROTONOSUPPORT);
	ck_assert_uint_eq(version, 2);
}
END_TEST

START_TEST(odd_name_cannot_stand_in_a_key)
{
	static const char *const odd[] = { "", "a/b", "a b", "caf\xc3\xa9", "a\n", (NAME_OF_64) };

	ck_assert(schema_name_valid("Node-1.a_b"));
	for (size_t i = 0; i < ARRAY_SIZE(odd); i++)
		ck_assert_msg(!schema_name_valid(odd[i]), "accepted \"%s\"", odd[i]);
	ck_assert_int_eq(schema_kind_of(SPACE, SPACE "holds/x"), KEY_UNKNOWN);
}
END_TEST

void add_damage_cases(TCase *tcase)
{
	tcase_add_loop_test(tcase, cut_or_stray_byte_in_a_key_is_refused, 0, ARRAY_SIZE(sound));
	tcase_add_loop_test(tcase, cut_or_stray_byte_in_a_value_is_refused, 0, ARRAY_SIZE(sound));
	tcase_add_loop_test(tcase, damaged_key_or_value_is_refused, 0, ARRAY_SIZE(damaged));
	tcase_add_test(tcase, slot_without_an_epoch_is_refused);
	tcase_add_test(tcase, newer_version_is_named_whatever_follows_it);
	tcase_add_test(tcase, odd_name_cannot_stand_in_a_key);
}
