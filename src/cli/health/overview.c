// SPDX-License-Identifier: Apache-2.0
#include "cli/health/overview.h"

#include <sys/param.h>

#include "base/clock.h"
#include "cli/fields.h"
#include "cli/health/etcd_members.h"
#include "cli/health/verdict.h"
#include "cli/text.h"

/* It leaves a fifth of a second to start and to print. */
#define DEFAULT_TIMEOUT_MS 1800
#define MIN_TIMEOUT_MS 100
#define MAX_TIMEOUT_MS 3600000

static unsigned patience_ms(const struct overview *overview, unsigned sixths)
{
	return MIN(overview->config->timeout_ms, overview->timeout_ms / 6 * sixths);
}

/* The outline comes first, so that a cluster with millions of locks still shows its nodes. */
static void read_keys(const void *arg)
{
	const struct overview *overview = arg;
	json_t *problems = json_array(), *etcd = NULL;
	struct client client;

	if (client_init(&client, overview->config, patience_ms(overview, 5)))
		json_array_append_new(problems, survey_explain_silence(&client));
	else
		etcd = survey_read(&client, SURVEY_OUTLINE, problems);
	errand_report(json_pack("{sO so?}", "problems", problems, "etcd", etcd));
	if (json_array_size(problems) || overview->depth == SURVEY_OUTLINE)
		return;
	etcd = survey_read(&client, SURVEY_ALL_KEYS, problems);
	if (etcd)
		errand_report(json_pack("{so}", "etcd", etcd));
}

static void ask_members(const void *arg)
{
	const struct overview *overview = arg;

	etcd_members_report(overview->config, patience_ms(overview, 3));
}

void overview_start(struct overview *overview, struct invocation *invocation,
		    enum survey_depth depth)
{
	unsigned timeout_ms =
		invocation_duration_ms(invocation, "timeout", MIN_TIMEOUT_MS, MAX_TIMEOUT_MS);

	*overview = (struct overview){ .config = invocation_config(invocation),
				       .depth = depth,
				       .timeout_ms = timeout_ms ? timeout_ms : DEFAULT_TIMEOUT_MS };
	overview->deadline_ms = clock_now_ms() + overview->timeout_ms;
	errand_start(&overview->keys, read_keys, overview);
	errand_start(&overview->members, ask_members, overview);
	inquiry_start(&overview->daemon, overview->config->socket, overview->timeout_ms);
}

static json_t *hear_daemon(struct overview *overview, json_t *problems)
{
	const char *socket = overview->config->socket, *why_not;
	json_t *daemon = inquiry_finish(&overview->daemon, &why_not);
	struct arena *arena = arena_new();

	if (!daemon)
		json_array_append_new(problems,
				      json_sprintf("etlmd does not answer on %s: %s",
						   text_escape(arena, socket, strlen(socket)),
						   why_not));
	arena_free(arena);
	return daemon;
}

json_t *overview_finish(struct overview *overview)
{
	json_t *report = json_pack("{sb s[s] s[] sn sn so}", "ready", false, "problems",
				   "etcd does not answer: no reply in time", "warnings", "daemon",
				   "etcd", "etcd_members", etcd_members_unheard(overview->config));
	json_t *problems, *warnings, *etcd, *daemon;

	errand_finish_over(&overview->keys, overview->deadline_ms, report);
	errand_finish_over(&overview->members, overview->deadline_ms, report);
	problems = json_object_get(report, "problems");
	warnings = json_object_get(report, "warnings");
	etcd = json_object_get(report, "etcd");

	verdict_on_cluster(etcd, problems, warnings);
	if (overview->depth == SURVEY_ALL_KEYS && json_is_false(json_object_get(etcd, "counted")))
		json_array_append_new(
			warnings, json_string("there was no time to count and check the keys of "
					      "locks; for that, add \"--timeout 1min\""));
	verdict_on_etcd_members(json_object_get(report, "etcd_members"), problems, warnings);
	daemon = hear_daemon(overview, problems);
	verdict_on_daemon(daemon, overview->config, problems);
	if (daemon)
		json_object_set_new(report, "daemon", daemon);
	json_object_set_new(report, "ready", json_boolean(!json_array_size(problems)));
	return report;
}
