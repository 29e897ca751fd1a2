// SPDX-License-Identifier: Apache-2.0
/* etlm locks: lists the waits, holds and claims in etcd, as far as the limits allow. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/must.h"
#include "cli/fields.h"
#include "cli/inspect/options.h"
#include "cli/inspect/record.h"
#include "cli/inspect/volumes.h"
#include "cli/inspect/wording.h"
#include "fs/format/keys.h"
#include "inspect/evidence.h"
#include "tool/print.h"

#define DEFAULT_LIMIT 1000
#define MAX_LIMIT 100000

struct row {
	struct record record;
	unsigned names; /* how many locks of its range a claim has in that mode; else 0 */
};

struct listing {
	const char *node; /* or NULL for all */
	unsigned type;	  /* or 0 for all */
	size_t limit;

	const struct volume_keys *volume; /* that is being read */
	struct row *rows;
	size_t count;
	json_int_t unreadable;
	const char *cut_short_by; /* an option's name, or NULL */
};

static void listing_add(struct listing *listing, const struct record *record, unsigned names)
{
	if (listing->count == listing->limit)
		listing->cut_short_by = "limit";
	else
		*APPEND(listing->rows, listing->count) = (struct row){ *record, names };
}

static void listing_take(void *arg, const struct record *record, const struct etlm_claim *claim)
{
	struct listing *listing = arg;
	struct record shared = *record;
	unsigned exclusive = 0, all = 0;

	if (listing->node && strcmp(listing->node, record->node.text) != 0)
		return;
	if (listing->type && listing->type != record->id.name.type)
		return;
	for (unsigned word = 0; claim && word < ETLM_RANGE_WORDS; word++) {
		exclusive += __builtin_popcountll(claim->exclusive[word]);
		all += __builtin_popcountll(claim->shared[word]);
	}
	shared.bytes.mode = ETLM_PR;
	if (!claim || exclusive)
		listing_add(listing, record, exclusive);
	if (all > exclusive)
		listing_add(listing, &shared, all - exclusive);
}

static void listing_visit(void *arg, const struct etcd_kv *kv)
{
	struct listing *listing = arg;

	listing->unreadable += !record_parse(listing->volume, kv, listing_take, listing);
}

/* In this order: waits are the last thing to leave out, and cached inodes the first. */
static const struct pass {
	enum space_key kind;
	const char *table; /* of etlmfs, instead */
} passes[] = {
	{ KEY_WAIT, NULL },  { KEY_UNKNOWN, FS_WAITS }, { KEY_HOLD, NULL },
	{ KEY_CLAIM, NULL }, { KEY_UNKNOWN, FS_LOCKS },
};

/* Without a key if the pass has nothing to find. */
static struct etcd_span listing_span(const struct listing *listing, struct arena *arena,
				     const struct pass *pass)
{
	const struct volume_keys *volume = listing->volume;
	unsigned type = listing->type;
	struct etcd_span all;

	if (pass->table && volume->files && (!type || type == ETLM_INODE))
		return fs_table(arena, volume->files, pass->table);
	if (pass->table)
		return (struct etcd_span){ 0 };
	all = schema_all_of(arena, volume->space, pass->kind);
	if (volume->files && type == ETLM_FLOCK)
		type = ETLM_PLOCK;
	if (!type)
		return all;
	return etcd_prefix(arena, arena_printf(arena, "%s%s/", all.key, schema_type_text(type)));
}

static int listing_read_pass(struct listing *listing, struct sprint *sprint,
			     const struct pass *pass)
{
	struct arena *arena = sprint->client.arena;
	struct etcd_span rest = listing_span(listing, arena, pass);
	/* On etlmfs, flocks lie among the fcntl locks. */
	const bool sifts =
		listing->node || (listing->volume->files && listing->type && !pass->table);
	int error = 0;

	while (rest.key && !error && !listing->cut_short_by) {
		size_t wanted = sifts ? SIZE_MAX : listing->limit - listing->count + 1;

		error = sprint_page(sprint, arena, &rest, MIN(wanted, CLIENT_PAGE_KEYS),
				    listing_visit, listing);
	}
	return error;
}

static int listing_read(struct listing *listing, struct sprint *sprint, struct volumes *volumes)
{
	int error = volumes_find(volumes, sprint);

	if (error)
		return error;
	for (size_t pass = 0; pass < ARRAY_SIZE(passes) && !error; pass++) {
		for (size_t i = 0; i < volumes->count && !error; i++) {
			listing->volume = &volumes->items[i];
			error = listing_read_pass(listing, sprint, &passes[pass]);
		}
	}
	if (error == SPRINT_LATE)
		listing->cut_short_by = "patience";
	return error == SPRINT_LATE ? 0 : error;
}

/* A lock's holders, and then its waiters as they came. */
static int row_order(const void *left, const void *right)
{
	const struct record *a = left, *b = right;
	int order = lock_id_compare(&a->id, &b->id);

	if (!order)
		order = (int)a->kind - (int)b->kind;
	if (!order && record_waits(a))
		order = (a->revision > b->revision) - (a->revision < b->revision);
	if (!order)
		order = strcmp(a->node.text, b->node.text);
	if (!order)
		order = (a->bytes.first > b->bytes.first) - (a->bytes.first < b->bytes.first);
	return order ? order : (int)b->bytes.mode - (int)a->bytes.mode;
}

static json_t *listing_describe(struct listing *listing)
{
	const uint64_t now_ms = clock_unix_ms();
	json_t *rows = json_array();

	if (listing->count)
		qsort(listing->rows, listing->count, sizeof(*listing->rows), row_order);
	for (size_t i = 0; i < listing->count; i++) {
		const struct record *record = &listing->rows[i].record;
		unsigned names = listing->rows[i].names;

		json_array_append_new(
			rows, json_pack("{ss so ss ss ss so so}", "volume", record->id.volume,
					"lock", lock_name_to_json(record->id.name), "kind",
					record_kind_names[record->kind], "node", record->node.text,
					"mode", schema_mode_text(record->bytes.mode), "bytes",
					bytes_to_json(&record->id, record->bytes), "names",
					names ? json_integer(names) : json_null()));
		if (record->since_ms)
			json_object_update_new(
				json_array_get(rows, i),
				json_pack("{so so}", "pid",
					  record->pid ? json_integer(record->pid) : json_null(),
					  "age_ms", ms_to_json(record_age_ms(record, now_ms))));
	}
	return json_pack("{so ss? sI}", "locks", rows, "cut_short_by", listing->cut_short_by,
			 "unreadable_count", listing->unreadable);
}

static void listing_print(const json_t *report)
{
	const json_t *rows = json_object_get(report, "locks");
	bool has_ages = false;
	json_t *row;
	size_t i;

	json_array_foreach(rows, i, row)
		has_ages |= json_is_integer(json_object_get(row, "age_ms"));
	print_line("Waits, holds and claims: %zu", json_array_size(rows));
	if (*field_text(report, "cut_short_by"))
		print_line("WARNING: the list is cut short; narrow it down, or raise --%s",
			   field_text(report, "cut_short_by"));
	if (field_number(report, "unreadable_count"))
		print_line("WARNING: unreadable keys: %lld; \"etlm status\" lists them",
			   field_number(report, "unreadable_count"));
	print_table(rows,
		    COLUMNS({ "VOLUME", "volume", NULL }, { "LOCK", "lock", NULL },
			    { "KIND", "kind", NULL }, { "NODE", "node", NULL },
			    { "MODE", "mode", NULL }, { "BYTES", "bytes", write_bytes },
			    { "NAMES", "names", NULL }, { has_ages ? "PID" : NULL, "pid", NULL },
			    { "AGE", "age_ms", write_duration }));
}

static unsigned option_type(const struct invocation *invocation)
{
	const char *word = invocation_option(invocation, "type"), *choices = "--type takes ";

	if (!word)
		return 0;
	for (unsigned type = ETLM_NONDISK; type < ETLM_TYPES; type++) {
		if (strcasecmp(word, schema_type_text(type)) == 0)
			return type;
		choices =
			arena_printf(invocation->arena, "%s%s, ", choices, schema_type_text(type));
	}
	invocation_refuse(arena_printf(invocation->arena, "%snot", choices), word);
}

static int locks_run(struct invocation *invocation)
{
	const uint64_t deadline_ms = clock_now_ms() + option_patience_ms(invocation);
	const unsigned limit = invocation_number(invocation, "limit", 1, MAX_LIMIT, DEFAULT_LIMIT);
	const char *volume = domain_option(invocation);
	struct listing listing = { .node = invocation_option(invocation, "node"),
				   .type = option_type(invocation),
				   .limit = limit };
	struct domains domains;
	const char *failure;
	struct volumes volumes;
	struct sprint sprint;
	int exit_code = EXIT_SUCCESS;

	if (listing.node && !schema_name_valid(listing.node))
		invocation_refuse("no node can be named", listing.node);
	failure = domains_find(&domains, invocation, volume, SCOPE_ANY_VOLUME, deadline_ms);
	if (failure)
		return invocation_fail(invocation, "%s", failure);
	volumes_init(&volumes, invocation->arena, domains.first, domains.gfs2_volume);
	for (const struct domain *domain = domains.first->next; domain; domain = domain->next)
		volumes_add_etlmfs(&volumes, domain);
	if (sprint_init(&sprint, &domains.first->config, deadline_ms) ||
	    listing_read(&listing, &sprint, &volumes))
		exit_code = invocation_fail(invocation, "%s", sprint.error);
	else
		invocation_print(invocation, listing_describe(&listing), listing_print);
	sprint_fini(&sprint);
	free(listing.rows);
	return exit_code;
}

const struct command locks_command = {
	.name = "locks",
	.summary = "list the nodes that hold, claim or wait for locks",
	.options =
		OPTIONS(VOLUME_OPTION, { "node", "NODE", "only this node" },
			{ "type", "TYPE", "only this type, such as inode, rgrp, flock or plock" },
			{ "limit", "N", "list this many at most; default: 1000" }, PATIENCE_OPTION),
	.details = "Lists the waits, holds and claims that etcd has. A lock that one node uses\n"
		   "alone shows only as part of a claim. The output says if it is cut short.\n"
		   "An etlmfs volume is included if it is mounted here, or named.\n"
		   "\nExamples:\n  etlm locks --volume home --type flock\n"
		   "  etlm locks --json | jq '.locks[] | select(.kind == \"wait\")'\n"
		   "\nExit codes:\n  0  listed, in full or in part\n"
		   "  1  etcd does not answer, or there is no such volume\n",
	.run = locks_run,
};
