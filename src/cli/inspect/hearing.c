// SPDX-License-Identifier: Apache-2.0
#include "cli/inspect/hearing.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/must.h"
#include "cli/health/owners.h"
#include "cli/health/verdict.h"
#include "etcd/scan.h"
#include "fs/format/keys.h"

/* For each volume. */
#define MAX_WAITS 1000
#define LEASE_SPARE_S 3

/* The spans that one transaction reads, each with the volume or lock that it is about. */
struct reading {
	struct hearing *hearing;
	struct {
		const struct volume_keys *volume;
		struct lock_id id;
		bool is_roster;
	} items[ETCD_MAX_OPS], *current;
	size_t count;
	struct etcd_txn *txn;
	client_result_fn *take;
	int error;
};

static void hearing_complain(struct hearing *hearing, json_t *problem)
{
	json_array_append_new(hearing->problems, problem);
}

static int reading_flush(struct reading *reading)
{
	if (reading->count && !reading->error)
		reading->error =
			sprint_txn(reading->hearing->sprint, reading->txn, reading->take, reading);
	reading->count = 0;
	return reading->error;
}

static void reading_add(struct reading *reading, const struct volume_keys *volume,
			struct etlm_name name, struct etcd_span span)
{
	if (reading->count == ARRAY_SIZE(reading->items))
		reading_flush(reading);
	if (!reading->count)
		reading->txn = etcd_txn_new(reading->hearing->volumes->arena);
	reading->items[reading->count].volume = volume;
	reading->items[reading->count].is_roster = false;
	reading->items[reading->count++].id = lock_id_make(volume->name, name);
	etcd_get(&reading->txn->then, span)->limit = MAX_WAITS;
}

static void reading_take_record(void *arg, const struct record *record,
				const struct etlm_claim *claim)
{
	const struct reading *reading = arg;
	struct dossier *dossier = reading->hearing->dossier;
	struct record kept = *record;

	if (claim) {
		kept.id = reading->current->id;
		kept.bytes.mode = etlm_claim_get(claim, etlm_range_offset(kept.id.name));
	}
	if (kept.bytes.mode != ETLM_NL)
		*APPEND(dossier->records, dossier->record_count) = kept;
}

static void reading_parse(struct reading *reading, const struct etcd_result *read, record_fn *take)
{
	const struct volume_keys *volume = reading->current->volume;

	for (size_t i = 0; i < read->count; i++)
		if (!record_parse(volume, &read->kvs[i], take, reading))
			reading->hearing->has_unreadable = true;
}

static void reading_take_roster(struct reading *reading, const struct etcd_result *read)
{
	const struct volume_keys *volume = reading->current->volume;
	struct hearing *hearing = reading->hearing;
	struct roster roster = { 0 };

	for (size_t i = 0; i < read->count; i++)
		hearing->has_unreadable |=
			!schema_parse_roster(volume->space, &read->kvs[i], &roster);
	json_array_append_new(hearing->slots,
			      attendance_add_roster(&hearing->attendance, volume->name, &roster));
	for (unsigned slot = 1; slot <= roster.last_slot; slot++) {
		const struct identity *owner = &roster.slots[slot].owner.identity;

		if (census_has(&hearing->attendance.census, owner) &&
		    roster_owes_answer(&roster, slot))
			hearing_complain(
				hearing,
				json_sprintf("node %s has not answered a roll call on volume "
					     "%s, and the caller's new locks wait for that",
					     owner->node.text, volume->name));
	}
}

static void reading_take_volumes(void *arg, const struct etcd_result *result)
{
	struct reading *reading = arg;

	for (size_t i = 0; i < reading->count; i++) {
		const struct etcd_result *read = &result->results[i];

		reading->current = &reading->items[i];
		if (reading->current->is_roster) {
			reading_take_roster(reading, read);
			continue;
		}
		reading_parse(reading, read, reading_take_record);
		reading->hearing->has_more_waits |= read->more;
	}
}

static int hearing_read_volumes(struct hearing *hearing, client_result_fn *take)
{
	struct reading reading = { .hearing = hearing, .take = take };
	const struct volumes *volumes = hearing->volumes;

	for (size_t i = 0; i < volumes->count; i++) {
		const struct volume_keys *volume = &volumes->items[i];
		const struct etlm_name none = { 0 };

		reading_add(&reading, volume, none,
			    schema_all_of(volumes->arena, volume->space, KEY_ROSTER));
		reading.items[reading.count - 1].is_roster = true;
		reading_add(&reading, volume, none,
			    schema_all_of(volumes->arena, volume->space, KEY_WAIT));
		if (volume->files)
			reading_add(&reading, volume, none,
				    fs_table(volumes->arena, volume->files, FS_WAITS));
	}
	return reading_flush(&reading);
}

static void hearing_take_census(void *arg, const struct etcd_result *result)
{
	const struct etcd_result *nodes = &result->results[0], *halted = &result->results[1];
	struct hearing *hearing = arg;
	const char *prefix =
		schema_census_prefix(hearing->volumes->arena, hearing->config->cluster);

	for (size_t i = 0; i < nodes->count; i++)
		hearing->has_unreadable |=
			!schema_parse_census(prefix, &nodes->kvs[i], &hearing->attendance.census);
	if (halted->count)
		hearing_complain(hearing,
				 json_string("the cluster is halted, so no lock comes from "
					     "etcd; see \"etlm status\""));
}

static void hearing_note_attendance(struct hearing *hearing)
{
	const struct census *census = &hearing->attendance.census;
	struct dossier *dossier = hearing->dossier;
	json_t *summary = json_object(), *recovery;
	size_t i;

	attendance_describe(&hearing->attendance, summary);
	dossier->recoveries = json_incref(json_object_get(summary, "recoveries"));
	json_decref(summary);
	json_array_foreach(dossier->recoveries, i, recovery)
		hearing_complain(hearing, verdict_on_recovery(recovery));
	for (i = 0; i < census->member_count; i++) {
		const struct identity *member = &census->members[i].identity;

		if (census_has(census, member) &&
		    strcmp(member->node.text, hearing->config->node) != 0)
			APPEND(dossier->testimonies, dossier->testimony_count)->node = member->node;
	}
}

int hearing_survey(struct hearing *hearing)
{
	const char *cluster = hearing->config->cluster;
	struct arena *arena = hearing->volumes->arena;
	struct etcd_txn *txn = etcd_txn_new(arena);
	int error;

	hearing->slots = json_array();
	etcd_get(&txn->then, etcd_prefix(arena, schema_census_prefix(arena, cluster)));
	etcd_get(&txn->then, etcd_key(schema_halted_key(arena, cluster)));
	error = volumes_find(hearing->volumes, hearing->sprint);
	if (!error)
		error = sprint_txn(hearing->sprint, txn, hearing_take_census, hearing);
	if (!error)
		error = hearing_read_volumes(hearing, reading_take_volumes);
	if (!error)
		hearing_note_attendance(hearing);
	return error;
}

static int record_order(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	if (a->revision != b->revision)
		return a->revision < b->revision ? -1 : 1;
	return lock_id_compare(&a->id, &b->id);
}

void hearing_add_waits(struct hearing *hearing, struct question *question,
		       const struct question *subject)
{
	struct dossier *dossier = hearing->dossier;
	size_t kept = 0;

	if (dossier->record_count)
		qsort(dossier->records, dossier->record_count, sizeof(*dossier->records),
		      record_order);
	for (size_t i = 0; i < dossier->record_count; i++) {
		const struct record *record = &dossier->records[i];
		const size_t count = question->count;
		bool fits =
			!record_waits(record) ||
			(question_add(question, &(struct interest){ record->id, record->bytes }) &&
			 question->count + subject->count <= QUESTION_MAX_INTERESTS);

		if (!fits)
			question->count = count;
		if (fits || question_rank(subject, &record->id, record->bytes) < subject->count)
			dossier->records[kept++] = *record;
		else
			hearing->has_more_waits = true;
	}
	dossier->record_count = kept;
	if (hearing->has_more_waits)
		hearing_complain(hearing, json_sprintf("there are too many waits; only %zu were "
						       "followed",
						       kept));
	for (size_t i = 0; i < subject->count; i++)
		question_add(question, &subject->interests[i]);
}

static bool hearing_has_all(const struct hearing *hearing)
{
	for (size_t i = 0; i < hearing->dossier->testimony_count; i++)
		if (!hearing->dossier->testimonies[i].evidence)
			return false;
	return true;
}

static void hearing_take_answer(struct hearing *hearing, const struct etcd_kv *kv)
{
	for (size_t i = 0; i < hearing->dossier->testimony_count && !kv->deleted; i++) {
		struct testimony *testimony = &hearing->dossier->testimonies[i];
		struct scan key = scan_key(kv, hearing->answers);

		scan_expect(&key, testimony->node.text);
		if (!scan_finished(&key) || testimony->evidence)
			continue;
		testimony->evidence = must_calloc(1, sizeof(*testimony->evidence));
		evidence_decode(testimony->evidence, kv->value, kv->value_size);
	}
}

static void hearing_take_answers(void *arg, int status, const struct etcd_kv *events, size_t count)
{
	struct hearing *hearing = arg;

	if (status)
		hearing->watch = NULL;
	for (size_t i = 0; i < count; i++)
		hearing_take_answer(hearing, &events[i]);
	sprint_wake(hearing->sprint);
}

int hearing_ask(struct hearing *hearing, const struct question *question, unsigned patience_ms)
{
	struct etcd_transport *transport = hearing->sprint->client.transport;
	const char *cluster = hearing->config->cluster;
	struct arena *arena = hearing->volumes->arena;
	struct etcd_txn *txn = etcd_txn_new(arena);
	int error;

	if (hearing_has_all(hearing))
		return 0;
	error = sprint_grant(hearing->sprint, patience_ms / 1000 + LEASE_SPARE_S, &hearing->lease);
	if (error)
		return error;
	etcd_put(&txn->then, question_key(arena, cluster, hearing->lease),
		 question_encode(arena, question))
		->lease = hearing->lease;
	error = sprint_txn(hearing->sprint, txn, NULL, NULL);
	if (error)
		return error;
	hearing->answers = answer_prefix(arena, cluster, hearing->lease);
	hearing->watch =
		transport->watch(transport, etcd_prefix(arena, hearing->answers),
				 hearing->sprint->revision + 1, hearing_take_answers, hearing);
	return 0;
}

static void reading_take_owners(void *arg, const struct etcd_result *result)
{
	struct reading *reading = arg;

	for (size_t i = 0; i < result->count; i++) {
		reading->current = &reading->items[i];
		reading_parse(reading, &result->results[i], reading_take_record);
	}
}

static void reading_add_owners(struct reading *reading, const struct volume_keys *volume,
			       struct etlm_name name)
{
	struct arena *arena = reading->hearing->volumes->arena;
	const struct owner_spans owners = owners_locate(arena, volume->space, volume->files, name);

	reading_add(reading, volume, name, owners.holds);
	reading_add(reading, volume, name, owners.claims);
}

int hearing_read_owners(struct hearing *hearing, const struct question *question)
{
	struct reading reading = { .hearing = hearing, .take = reading_take_owners };

	for (size_t n = 0; n < hearing->volumes->count; n++) {
		const struct volume_keys *volume = &hearing->volumes->items[n];

		for (size_t i = 0; i < question->count; i++) {
			struct lock_id id =
				lock_id_make(volume->name, question->interests[i].id.name);

			/* Once for each lock, however many interests it has. */
			if (question_rank(question, &id, etlm_whole_file(ETLM_EX)) == i)
				reading_add_owners(&reading, volume, id.name);
		}
	}
	hearing->dossier->has_etcd = !reading_flush(&reading);
	if (hearing->has_unreadable)
		hearing_complain(hearing, json_string("etcd has unreadable keys, which stall what "
						      "they cover; \"etlm status\" lists them"));
	return reading.error;
}

void hearing_await(struct hearing *hearing)
{
	while (hearing->watch && !hearing_has_all(hearing) &&
	       clock_now_ms() < hearing->sprint->deadline_ms)
		sprint_sleep(hearing->sprint);
}

static void reading_confirm(void *arg, const struct record *record, const struct etlm_claim *claim)
{
	const struct dossier *dossier = ((const struct reading *)arg)->hearing->dossier;

	(void)claim;
	for (size_t i = 0; i < dossier->record_count; i++)
		dossier->records[i].confirmed |= !record_order(&dossier->records[i], record) &&
						 node_is(&dossier->records[i].node, &record->node);
}

static void reading_take_review(void *arg, const struct etcd_result *result)
{
	struct reading *reading = arg;

	for (size_t i = 0; i < reading->count; i++) {
		reading->current = &reading->items[i];
		if (!reading->current->is_roster)
			reading_parse(reading, &result->results[i], reading_confirm);
	}
}

void hearing_review(struct hearing *hearing)
{
	struct dossier *dossier = hearing->dossier;
	size_t kept = 0;

	if (hearing_read_volumes(hearing, reading_take_review))
		return;
	for (size_t i = 0; i < dossier->record_count; i++)
		if (!record_waits(&dossier->records[i]) || dossier->records[i].confirmed)
			dossier->records[kept++] = dossier->records[i];
	dossier->record_count = kept;
}

void hearing_fini(struct hearing *hearing)
{
	struct etcd_transport *transport = hearing->sprint->client.transport;

	if (hearing->watch)
		transport->unwatch(transport, hearing->watch);
	if (hearing->lease)
		sprint_revoke(hearing->sprint, hearing->lease);
	attendance_fini(&hearing->attendance);
	json_decref(hearing->slots);
}
