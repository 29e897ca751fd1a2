// SPDX-License-Identifier: Apache-2.0
/* The keys that say which nodes are present, doomed or being fenced, and which have been. */
#include <inttypes.h>
#include <stdio.h>

#include "base/must.h"
#include "etcd/scan.h"
#include "etcd/schema.h"

/* The last second of the year 9999. */
#define MAX_TIME_S 253402300799

static const char *const causes[DOOM_CAUSES] = { "absence", "withdrawal", "order" };
static const char *const proofs[] = {
	[PROOF_DISK] = "disk", [PROOF_MACHINE] = "machine", [PROOF_TIMER] = "timer"
};

const char *schema_cause_text(enum doom_cause cause)
{
	return causes[cause];
}

const char *schema_proof_text(enum fence_proof proof)
{
	return proofs[proof];
}

const char *schema_census_prefix(struct arena *arena, const char *cluster)
{
	return arena_printf(arena, "%snode/", schema_cluster_prefix(arena, cluster));
}

const char *schema_doom_key(struct arena *arena, const char *cluster, const struct identity *victim)
{
	return arena_printf(arena, "%s/%s",
			    schema_node_key(arena, cluster, "node/doomed", &victim->node),
			    victim->boot);
}

const char *schema_member_value(struct arena *arena, const struct identity *identity,
				const char *version)
{
	return arena_printf(arena, "boot=%s machine=%s version=%s", identity->boot,
			    identity->machine, version);
}

const char *schema_doom_value(struct arena *arena, const struct doom *doom)
{
	const char *value = arena_printf(arena, "stopped=%s machine=%s",
					 doom->stopped ? "yes" : "no", doom->victim.machine);

	if (doom->cause != DOOM_ABSENCE)
		value = arena_printf(arena, "%s cause=%s", value, causes[doom->cause]);
	if (doom->shut_out)
		value = arena_printf(arena, "%s shut_out=yes", value);
	if (doom->stopped_by[0] && strcmp(doom->stopped_by, STOPPED_BY_OPERATOR) != 0)
		value = arena_printf(arena, "%s by=%s", value, doom->stopped_by);
	return value;
}

const char *schema_fence_value(struct arena *arena, const struct node_name *fencer)
{
	return arena_printf(arena, "fencer=%s", fencer->text);
}

static void scan_doom(struct scan *key, struct scan *value, struct doom *doom)
{
	static const char *const answers[] = { "stopped=no", "stopped=yes" };

	scan_expect(key, "/");
	scan_name(key, doom->victim.boot, sizeof(doom->victim.boot));
	doom->stopped = scan_choice(value, answers, ARRAY_SIZE(answers));
	scan_field(value, " machine=", doom->victim.machine, sizeof(doom->victim.machine));
	if (scan_accept(value, " cause=")) {
		doom->cause = scan_choice(value, causes, DOOM_CAUSES);
		value->failed |= doom->cause == DOOM_ABSENCE;
	}
	doom->shut_out = scan_accept(value, " shut_out=yes");
	if (doom->stopped && scan_accept(value, " by=")) {
		scan_name(value, doom->stopped_by, sizeof(doom->stopped_by));
		value->failed |= strcmp(doom->stopped_by, STOPPED_BY_OPERATOR) == 0;
	} else if (doom->stopped) {
		snprintf(doom->stopped_by, sizeof(doom->stopped_by), STOPPED_BY_OPERATOR);
	}
}

static void scan_member(struct scan *value, struct member *member)
{
	scan_expect(value, "boot=");
	scan_name(value, member->identity.boot, sizeof(member->identity.boot));
	scan_field(value, " machine=", member->identity.machine, sizeof(member->identity.machine));
	scan_expect(value, " version=");
	scan_name(value, member->version, sizeof(member->version));
}

bool schema_parse_census(const char *prefix, const struct etcd_kv *kv, struct census *census)
{
	enum { DOOMED, FENCE, MEMBER, KINDS };
	static const char *const kinds[KINDS] = { "doomed/", "fence/", "member/" };
	struct scan key = scan_key(kv, prefix), value = scan_value(kv);
	unsigned kind = scan_choice(&key, kinds, KINDS);
	struct fence_lock lock = { .revision = kv->revision };
	struct member member = { .revision = kv->revision };
	struct doom doom = { .revision = kv->revision };

	scan_name(&key, lock.victim.text, sizeof(lock.victim.text));
	member.identity.node = doom.victim.node = lock.victim;
	if (kind == DOOMED) {
		scan_doom(&key, &value, &doom);
	} else if (kind == MEMBER) {
		scan_member(&value, &member);
	} else {
		scan_expect(&value, "fencer=");
		scan_name(&value, lock.fencer.text, sizeof(lock.fencer.text));
	}
	if (!scan_finished(&key) || !scan_finished(&value)) {
		census->damaged = true;
		return false;
	}

	if (kind == DOOMED)
		*APPEND(census->dooms, census->doom_count) = doom;
	else if (kind == MEMBER)
		*APPEND(census->members, census->member_count) = member;
	else
		*APPEND(census->locks, census->lock_count) = lock;
	return true;
}

const char *schema_history_prefix(struct arena *arena, const char *cluster)
{
	return arena_printf(arena, "%shistory/", schema_cluster_prefix(arena, cluster));
}

const char *schema_history_key(struct arena *arena, const char *cluster, int64_t number)
{
	return arena_printf(arena, "%s%016" PRIx64, schema_history_prefix(arena, cluster), number);
}

const char *schema_history_value(struct arena *arena, const struct fence_record *record)
{
	return arena_printf(arena,
			    "node=%s boot=%s volume=%s fencer=%s cause=%s method=%s proof=%s "
			    "time=%" PRIu64 " took_ms=%" PRIu64,
			    record->victim.text, record->boot, record->volume, record->fencer.text,
			    causes[record->cause], record->method, proofs[record->proof],
			    record->time_s, record->took_ms);
}

static void scan_labelled(struct scan *value, const char *label, char *name, size_t size)
{
	scan_expect(value, label);
	scan_name(value, name, size);
}

bool schema_parse_history(const char *prefix, const struct etcd_kv *kv, struct fence_record *record)
{
	struct scan key = scan_key(kv, prefix), value = scan_value(kv);
	uint64_t number = scan_hex(&key, 16);

	record->number = scan_finished(&key) && number <= INT64_MAX ? (int64_t)number : 0;
	scan_labelled(&value, "node=", record->victim.text, sizeof(record->victim.text));
	scan_labelled(&value, " boot=", record->boot, sizeof(record->boot));
	scan_labelled(&value, " volume=", record->volume, sizeof(record->volume));
	scan_labelled(&value, " fencer=", record->fencer.text, sizeof(record->fencer.text));
	scan_expect(&value, " cause=");
	record->cause = scan_choice(&value, causes, DOOM_CAUSES);
	scan_labelled(&value, " method=", record->method, sizeof(record->method));
	scan_expect(&value, " proof=");
	record->proof = scan_choice(&value, proofs, ARRAY_SIZE(proofs));
	scan_expect(&value, " time=");
	record->time_s = scan_decimal(&value, MAX_TIME_S);
	scan_expect(&value, " took_ms=");
	record->took_ms = scan_decimal(&value, INT64_MAX);
	return record->number && scan_finished(&value);
}
