// SPDX-License-Identifier: Apache-2.0
#include "cli/operate/history.h"

#include <stdlib.h>
#include <time.h>

#include "cli/domain.h"
#include "cli/operate/muster.h"
#include "tool/print.h"
#include "tool/text.h"

struct reading {
	struct arena *arena;
	const char *prefix;
	json_t *fences;
};

static json_t *describe(const struct fence_record *record)
{
	const time_t seconds = (time_t)record->time_s;
	char when[sizeof("9999-12-31T23:59:59Z")];
	struct tm utc;

	strftime(when, sizeof(when), "%FT%TZ", gmtime_r(&seconds, &utc));
	return json_pack("{ss ss ss ss ss ss ss ss sI}", "time", when, "node", record->victim.text,
			 "boot", record->boot, "volume", record->volume, "cause",
			 schema_cause_text(record->cause), "fencer", record->fencer.text, "method",
			 record->method, "proof", schema_proof_text(record->proof), "took_ms",
			 (json_int_t)record->took_ms);
}

static void take_record(void *arg, const struct etcd_kv *kv)
{
	const struct reading *reading = arg;
	struct fence_record record;

	if (schema_parse_history(reading->prefix, kv, &record))
		json_array_append_new(reading->fences, describe(&record));
	else
		fprintf(stderr, "warning: passing over the unreadable key %s\n",
			text_escape(reading->arena, kv->key, kv->key_size));
}

int history_read(struct client *client, json_t *fences)
{
	const char *prefix = schema_history_prefix(client->arena, client->config->cluster);

	return client_walk(client, prefix, take_record,
			   &(struct reading){ client->arena, prefix, fences });
}

void history_print(const json_t *fences)
{
	print_table(fences,
		    COLUMNS({ "TIME", "time", NULL }, { "NODE", "node", NULL },
			    { "VOLUME", "volume", NULL }, { "CAUSE", "cause", NULL },
			    { "FENCER", "fencer", NULL }, { "METHOD", "method", NULL },
			    { "PROOF", "proof", NULL }, { "TOOK", "took_ms", print_seconds }));
}

static void print_result(const json_t *result)
{
	const json_t *fences = json_object_get(result, "fences");

	print_line("Fences on record: %zu", json_array_size(fences));
	history_print(fences);
}

static const char *gather(struct client *client, const struct config *config, json_t *fences)
{
	const char *failure = muster_connect(client, config);
	struct format format;

	if (failure)
		return failure;
	if (format_read(&format, client, config->cluster) ||
	    (!format.problem && history_read(client, fences)))
		return client_explain(client);
	return format.problem;
}

static int history_run(struct invocation *invocation)
{
	const struct config *config = &domain_choose(invocation)->config;
	json_t *fences = json_array();
	struct client client;
	const char *failure = gather(&client, config, fences);
	int exit_code = EXIT_SUCCESS;

	if (failure)
		exit_code = invocation_fail(invocation, "%s", failure);
	else
		invocation_print(invocation, json_pack("{sO}", "fences", fences), print_result);
	json_decref(fences);
	client_fini(&client);
	return exit_code;
}

const struct command fence_history_command = {
	.name = "fence history",
	.summary = "show who fenced whom, when, why and how",
	.options = OPTIONS(DOMAIN_OPTION),
	.details =
		"Shows the cluster's last 100 fences, oldest first, with a line for each volume\n"
		"that the node was cut off from. Times are UTC, by the fencer's clock.\n"
		"\nExamples:\n  etlm fence history\n"
		"  etlm fence history --json | jq '.fences[-1]'\n"
		"\nExit codes:\n  0  it was read\n  1  etcd did not answer, or has no such "
		"cluster\n",
	.run = history_run,
};
