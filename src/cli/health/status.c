// SPDX-License-Identifier: Apache-2.0
/* etlm status: gathers what the daemon and etcd know into one report, and judges it. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "cli/command.h"
#include "cli/fields.h"
#include "cli/health/report.h"
#include "cli/health/survey.h"
#include "cli/inquiry.h"
#include "cli/text.h"

/* The daemon and etcd use up this time side by side. */
#define PATIENCE_MS 1500

static void judge_daemon(const json_t *daemon, const struct config *config, json_t *problems)
{
	json_t *volume, *recovery;
	size_t i;

	if (!field_is(daemon, "cluster", config->cluster))
		json_array_append_new(problems,
				      json_sprintf("etlmd serves cluster \"%s\", not \"%s\"",
						   field_text(daemon, "cluster"), config->cluster));
	if (*field_text(daemon, "problem"))
		json_array_append_new(
			problems, json_sprintf("etlmd waits: %s", field_text(daemon, "problem")));
	else if (!json_is_true(json_object_get(daemon, "registered")))
		json_array_append_new(problems, json_string("etlmd has not registered yet"));
	json_array_foreach(json_object_get(daemon, "volumes"), i, volume)
		if (*field_text(volume, "problem"))
			json_array_append_new(problems,
					      json_sprintf("volume %s waits: %s",
							   field_text(volume, "name"),
							   field_text(volume, "problem")));
	json_array_foreach(json_object_get(daemon, "recoveries"), i, recovery)
		if (*field_text(recovery, "failure"))
			json_array_append_new(
				problems,
				json_sprintf("the last fence of node %s on volume %s failed: %s",
					     field_text(recovery, "node"),
					     field_text(recovery, "volume"),
					     field_text(recovery, "failure")));
}

static void judge_cluster(const json_t *etcd, json_t *problems)
{
	json_int_t unreadable = field_number(etcd, "unreadable_count");
	const char *witness = field_text(etcd, "witness");
	json_t *recovery;
	size_t i;

	if (json_is_true(json_object_get(etcd, "halted")))
		json_array_append_new(problems,
				      json_sprintf("the cluster is halted: node %s found that etcd "
						   "was restored and has forgotten locks",
						   *witness ? witness : "?"));
	json_array_foreach(json_object_get(etcd, "recoveries"), i, recovery)
		json_array_append_new(
			problems,
			json_sprintf("recovery of node %s on volume %s (%s%s%s) waits for %s",
				     field_text(recovery, "node"), field_text(recovery, "volume"),
				     field_text(recovery, "state"),
				     *field_text(recovery, "fencer") ? ", fencer " : "",
				     field_text(recovery, "fencer"),
				     field_text(recovery, "waits_for")));
	if (unreadable)
		json_array_append_new(problems,
				      json_sprintf("etcd has %lld unreadable %s", unreadable,
						   unreadable == 1 ? "key" : "keys"));
}

static json_t *hear_daemon(struct inquiry *inquiry, const struct config *config, json_t *problems)
{
	struct arena *arena = arena_new();
	const char *why_not;
	json_t *daemon = inquiry_finish(inquiry, &why_not);

	if (daemon)
		judge_daemon(daemon, config, problems);
	else
		json_array_append_new(problems, json_sprintf("etlmd does not answer on %s: %s",
							     text_escape(arena, config->socket,
									 strlen(config->socket)),
							     why_not));
	arena_free(arena);
	return daemon;
}

static json_t *gather_report(const struct config *config)
{
	json_t *problems = json_array(), *daemon, *etcd;
	struct inquiry inquiry;

	inquiry_start(&inquiry, config->socket, PATIENCE_MS);
	etcd = survey_cluster(config, MIN(config->timeout_ms, PATIENCE_MS), problems);
	judge_cluster(etcd, problems);
	daemon = hear_daemon(&inquiry, config, problems);
	return json_pack("{sb so so? so?}", "ready", !json_array_size(problems), "problems",
			 problems, "daemon", daemon, "etcd", etcd);
}

static int status_run(struct invocation *invocation)
{
	json_t *report = gather_report(invocation_config(invocation));
	bool ready = json_is_true(json_object_get(report, "ready"));

	invocation_print(invocation, report, report_print);
	return ready ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command status_command = {
	.name = "status",
	.summary = "show this node, the members, the volumes and any recovery",
	.details = "Shows this node as its daemon sees it, and the cluster as etcd has it.\n"
		   "\nExamples:\n  etlm status\n  etlm status --json | jq .problems\n"
		   "\nExit codes:\n  0  ready\n  1  not ready; the output says why\n",
	.run = status_run,
};
