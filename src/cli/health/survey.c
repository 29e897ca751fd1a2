// SPDX-License-Identifier: Apache-2.0
#include "cli/health/survey.h"

#include "cli/format.h"
#include "cli/health/attendance.h"
#include "cli/health/backlog.h"
#include "cli/health/stock.h"
#include "cli/volume_names.h"
#include "etcd/grpc_transport.h"
#include "etcd/scan.h"
#include "fs/format/keys.h"
#include "fs/inspect/search.h"
#include "tool/text.h"

#define MAX_LISTED_UNREADABLE 1000

/* A volume's keys are adjacent, so only one is tallied at a time. */
struct tally {
	const char *space; /* NULL before the first */
	const char *name;
	struct roster roster;
	json_int_t claims, holds, waits;
	json_t *waiting;
};

struct survey {
	struct arena *arena;
	const char *cluster, *prefix, *census_prefix, *history_prefix;
	bool counts; /* it reads all keys */
	struct stock stock;
	struct attendance attendance;
	bool halted;
	struct node_name witness; /* empty if the key is unreadable */
	struct format format;
	struct tally tally;
	struct backlog waits;
	json_t *volumes, *unreadable;
	json_int_t unreadable_count;
};

static json_t *survey_count(const struct survey *survey, json_int_t count)
{
	return survey->counts ? json_integer(count) : json_null();
}

static void survey_end_volume(struct survey *survey)
{
	const struct tally *tally = &survey->tally;

	if (!tally->space)
		return;
	json_array_append_new(
		survey->volumes,
		json_pack("{ss sI so so so sI so}", "name", tally->name, "generation",
			  (json_int_t)tally->roster.generation, "slots",
			  attendance_add_roster(&survey->attendance, tally->name, &tally->roster),
			  "claims", survey_count(survey, tally->claims), "holds",
			  survey_count(survey, tally->holds), "waits", tally->waits, "waiting",
			  tally->waiting));
}

static void survey_enter_volume(struct survey *survey, const char *name)
{
	if (survey->tally.space && strcmp(survey->tally.name, name) == 0)
		return;
	survey_end_volume(survey);
	survey->tally = (struct tally){
		.space = schema_space_prefix(survey->arena, survey->cluster, name),
		.name = arena_printf(survey->arena, "%s", name),
		.waiting = json_array(),
	};
}

/* This and the next two return whether the key is readable. */
static bool survey_take_wait(struct survey *survey, const struct etcd_kv *kv)
{
	struct tally *tally = &survey->tally;
	struct lock_wait wait;

	if (schema_parse_wait(tally->space, kv, &wait) != PARSED)
		return false;
	if (wait_is_live(&wait)) {
		tally->waits++;
		backlog_add(&survey->waits, tally->space, &wait, tally->waiting);
	}
	return true;
}

static bool survey_take_volume_key(struct survey *survey, const struct etcd_kv *kv)
{
	struct tally *tally = &survey->tally;
	struct file_claim bytes;
	struct lock_claim claim;
	struct etlm_name range;
	struct lock_hold hold;
	struct etlm_lvb lvb;
	uint64_t journal;

	switch (schema_kind_of(tally->space, kv->key)) {
	case KEY_CLAIM:
		tally->claims++;
		return schema_parse_claim(tally->space, kv, &range, &claim) == PARSED ||
		       schema_parse_file_claim(survey->arena, tally->space, kv, &range, &bytes) ==
			       PARSED;
	case KEY_HOLD:
		tally->holds++;
		return schema_parse_hold(tally->space, kv, &hold) == PARSED;
	case KEY_JOURNAL:
		return schema_parse_journal(tally->space, kv, &journal);
	case KEY_LVB:
		return schema_parse_lvb(tally->space, kv, &lvb) == PARSED;
	case KEY_ROSTER:
		return schema_parse_roster(tally->space, kv, &tally->roster);
	case KEY_WAIT:
		return survey_take_wait(survey, kv);
	default:
		return false;
	}
}

static bool survey_take_key(struct survey *survey, const struct etcd_kv *kv)
{
	enum {
		FORMAT,
		GENERATION,
		HALTED,
		HISTORY,
		VOLUME,
		CENSUS,
		SEQUENCE,
		ETCD,
		INQUIRY,
		KINDS
	};
	static const char *const kinds[KINDS] = { "format", "gen/", "halted", "history/", "ls/",
						  "node/",  "seq/", "etcd/",  "inquiry/" };
	struct scan key = scan_key(kv, survey->prefix);
	unsigned kind = scan_choice(&key, kinds, KINDS);
	struct identity boot;
	struct node_name name;
	uint64_t number;

	/* These say nothing of locks, and the commands that write them judge them. */
	if (kind == ETCD || kind == INQUIRY)
		return true;
	if (kind == HISTORY)
		return schema_parse_history(survey->history_prefix, kv,
					    &(struct fence_record){ 0 });
	if (kind == FORMAT)
		return scan_finished(&key);
	if (kind == HALTED) {
		survey->halted |= scan_finished(&key);
		return scan_finished(&key) && schema_parse_halted(kv, &survey->witness);
	}
	if (kind == CENSUS)
		return schema_parse_census(survey->census_prefix, kv, &survey->attendance.census);
	scan_name(&key, name.text, sizeof(name.text));
	if (kind == VOLUME && scan_accept(&key, "/")) {
		survey_enter_volume(survey, name.text);
		return survey_take_volume_key(survey, kv);
	}
	if (kind == VOLUME || !scan_finished(&key))
		return false;
	return kind == GENERATION ? schema_parse_node_generation(kv, &number, &boot)
				  : schema_parse_sequence(kv, &number);
}

static void survey_list_unreadable(void *arg, const struct etcd_kv *kv)
{
	struct survey *survey = arg;

	if (survey->unreadable_count++ < MAX_LISTED_UNREADABLE)
		json_array_append_new(survey->unreadable,
				      json_pack("{so so}", "key",
						text_to_json(kv->key, kv->key_size), "value",
						text_to_json(kv->value, kv->value_size)));
}

static void survey_visit(void *survey, const struct etcd_kv *kv)
{
	if (!survey_take_key(survey, kv))
		survey_list_unreadable(survey, kv);
}

static void survey_visit_inode_wait(void *arg, const struct etcd_kv *kv)
{
	struct survey *survey = arg;
	struct tally *tally = &survey->tally;
	struct fs_lock wait;

	if (!fs_parse_wait(survey->waits.files, kv, &wait)) {
		survey_list_unreadable(survey, kv);
		return;
	}
	tally->waits++;
	backlog_add(&survey->waits, tally->space,
		    &(struct lock_wait){ .name = { ETLM_INODE, wait.inode },
					 .node = wait.node,
					 .wanted = fs_shown_mode(wait.mode),
					 .state = WAIT_QUEUED },
		    tally->waiting);
}

static int survey_etlmfs(struct survey *survey, struct client *client)
{
	int error;

	survey->stock = (struct stock){ .unreadable = survey_list_unreadable, .arg = survey };
	survey_enter_volume(survey, survey->cluster);
	error = stock_read(&survey->stock, client);
	return error ? error
		     : client_walk(client, fs_key(survey->arena, survey->waits.files, FS_WAITS),
				   survey_visit_inode_wait, survey);
}

static int survey_outline_volume(void *arg, struct client *client, const char *name)
{
	struct survey *survey = arg;
	const char *space = schema_space_prefix(survey->arena, survey->cluster, name);
	int error = client_walk(client, schema_all_of(survey->arena, space, KEY_ROSTER).key,
				survey_visit, survey);

	return error ? error
		     : client_walk(client, schema_all_of(survey->arena, space, KEY_WAIT).key,
				   survey_visit, survey);
}

/* This and the next return the client's status. */
static int survey_outline(struct survey *survey, struct client *client)
{
	int error = client_walk(client, schema_halted_key(survey->arena, survey->cluster),
				survey_visit, survey);

	if (!error)
		error = volume_names_visit(client, survey_outline_volume, survey);
	return error ? error : client_walk(client, survey->census_prefix, survey_visit, survey);
}

static int survey_gather(struct survey *survey, struct client *client)
{
	int error = format_read(&survey->format, client, survey->cluster);

	if (error || survey->format.problem)
		return error;
	if (survey->waits.files)
		error = survey_etlmfs(survey, client);
	if (!error)
		error = survey->counts ? client_walk(client, survey->prefix, survey_visit, survey)
				       : survey_outline(survey, client);
	survey_end_volume(survey);
	return error ? error : backlog_find_blockers(&survey->waits, client);
}

static json_t *survey_describe(const struct survey *survey, const struct client *client)
{
	json_t *summary = json_pack(
		"{ss ss ss si sb ss? sb sO sI sO}", "endpoint",
		etcd_grpc_endpoint(client->transport), "cluster", survey->cluster, "uuid",
		survey->format.uuid, "schema_version", (int)survey->format.version, "halted",
		survey->halted, "witness", survey->witness.text[0] ? survey->witness.text : NULL,
		"counted", survey->counts, "volumes", survey->volumes, "unreadable_count",
		survey->unreadable_count, "unreadable", survey->unreadable);

	attendance_describe(&survey->attendance, summary);
	if (survey->waits.files)
		stock_describe(&survey->stock, &survey->attendance.census, summary);
	return summary;
}

json_t *survey_read(struct client *client, enum survey_depth depth, json_t *problems)
{
	const char *cluster = client->config->cluster;
	struct arena *arena = arena_new();
	struct survey survey = {
		.arena = arena,
		.cluster = cluster,
		.prefix = schema_cluster_prefix(arena, cluster),
		.census_prefix = schema_census_prefix(arena, cluster),
		.history_prefix = schema_history_prefix(arena, cluster),
		.counts = depth == SURVEY_ALL_KEYS,
		.waits.files = depth == SURVEY_ETLMFS ? fs_prefix(arena, cluster) : NULL,
		.volumes = json_array(),
		.unreadable = json_array(),
	};
	json_t *summary = NULL;

	if (survey_gather(&survey, client))
		json_array_append_new(problems, json_string(client_explain(client)));
	else if (survey.format.problem)
		json_array_append_new(problems, json_string(survey.format.problem));
	else
		summary = survey_describe(&survey, client);
	stock_fini(&survey.stock);
	attendance_fini(&survey.attendance);
	json_decref(survey.volumes);
	json_decref(survey.unreadable);
	arena_free(arena);
	return summary;
}
