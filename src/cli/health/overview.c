// SPDX-License-Identifier: Apache-2.0
#include "cli/health/overview.h"

#include <sys/param.h>
#include <utlist.h>

#include "base/clock.h"
#include "cli/fields.h"
#include "cli/health/etcd_members.h"
#include "cli/health/verdict.h"
#include "tool/text.h"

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
	const struct view *view = arg;
	const struct overview *overview = view->overview;
	const bool is_etlmfs = view->domain->is_etlmfs;
	json_t *problems = json_array(), *etcd = NULL;
	struct client client;

	if (client_init(&client, &view->domain->config, patience_ms(overview, 5)))
		json_array_append_new(problems, json_string(client_explain(&client)));
	else
		etcd = survey_read(&client, is_etlmfs ? SURVEY_ETLMFS : SURVEY_OUTLINE, problems);
	errand_report(json_pack("{sO so?}", "problems", problems, "etcd", etcd));
	if (json_array_size(problems) || is_etlmfs || overview->depth == SURVEY_OUTLINE)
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

static void view_ask_daemons(struct view *view, struct arena *arena)
{
	const unsigned timeout_ms = view->overview->timeout_ms;
	const struct local_mount *mount;
	size_t count;

	LL_COUNT(view->domain->mounts, mount, count);
	view->daemons = arena_alloc(arena, (count + 1) * sizeof(*view->daemons));
	if (!view->domain->is_etlmfs)
		inquiry_start(view->daemons, view->domain->config.socket, timeout_ms);
	count = 0;
	LL_FOREACH(view->domain->mounts, mount)
		inquiry_start(&view->daemons[count++], mount->socket, timeout_ms);
}

const char *overview_start(struct overview *overview, struct invocation *invocation,
			   const char *volume, enum survey_depth depth)
{
	unsigned timeout_ms = invocation_duration_ms(invocation, "timeout", MIN_TIMEOUT_MS,
						     MAX_TIMEOUT_MS, DEFAULT_TIMEOUT_MS);
	const char *failure;
	struct view *view;

	invocation_config(invocation);
	*overview = (struct overview){ .depth = depth };
	overview->deadline_ms = clock_now_ms() + timeout_ms;
	failure = domains_find(&overview->domains, invocation, volume, SCOPE_ETLMFS,
			       overview->deadline_ms - MIN_TIMEOUT_MS);
	if (failure)
		return failure;
	overview->config = &overview->domains.first->config;
	overview->timeout_ms = MAX(clock_left_ms(overview->deadline_ms), MIN_TIMEOUT_MS);
	for (const struct domain *domain = overview->domains.first; domain; domain = domain->next) {
		view = arena_alloc(invocation->arena, sizeof(*view));
		*view = (struct view){ .overview = overview, .domain = domain };
		errand_start(&view->keys, read_keys, view);
		LL_APPEND(overview->views, view);
	}
	errand_start(&overview->members, ask_members, overview);
	LL_FOREACH(overview->views, view)
		view_ask_daemons(view, invocation->arena);
	return NULL;
}

static json_t *view_hear_daemon(const struct view *view, json_t *problems)
{
	const char *socket = view->domain->config.socket, *why_not;
	json_t *daemon = inquiry_finish(view->daemons, &why_not);
	struct arena *arena = arena_new();

	if (!daemon)
		json_array_append_new(problems,
				      json_sprintf("etlmd does not answer on %s: %s",
						   text_escape(arena, socket, strlen(socket)),
						   why_not));
	arena_free(arena);
	verdict_on_daemon(daemon, &view->domain->config, problems);
	return daemon ? daemon : json_null();
}

static json_t *view_hear_mounts(const struct view *view, json_t *problems, json_t *warnings)
{
	struct inquiry *inquiry = view->daemons;
	json_t *mounts = json_array();

	if (view->domain->is_missing)
		json_array_append_new(problems,
				      json_sprintf("volume %s is in /etc/fstab, but not mounted",
						   view->domain->config.cluster));
	for (const struct local_mount *mount = view->domain->mounts; mount; mount = mount->next) {
		json_t *item =
			json_pack("{ss ss so?}", "mount_point", mount->point, "node", mount->node,
				  "daemon", verdict_on_mount(inquiry++, mount, problems));

		verdict_on_losses(item, warnings);
		json_array_append_new(mounts, item);
	}
	return mounts;
}

/* Adds the domain's part to @report. */
static void view_finish(struct view *view, json_t *report)
{
	json_t *part =
		errand_finish_over(&view->keys, view->overview->deadline_ms,
				   json_pack("{s[s] sn}", "problems",
					     "etcd does not answer: no reply in time", "etcd"));
	json_t *problems = json_object_get(part, "problems"), *etcd = json_object_get(part, "etcd");
	json_t *warnings = json_object_get(report, "warnings");

	verdict_on_cluster(etcd, view->domain, problems, warnings);
	if (view->domain->is_etlmfs) {
		json_t *mounts = view_hear_mounts(view, problems, warnings);

		json_array_append_new(
			json_object_get(report, "etlmfs"),
			json_pack("{ss sb so sO}", "name", view->domain->config.cluster, "ready",
				  !json_array_size(problems), "mounts", mounts, "etcd", etcd));
	} else {
		if (view->overview->depth == SURVEY_ALL_KEYS &&
		    json_is_false(json_object_get(etcd, "counted")))
			json_array_append_new(
				warnings,
				json_string("there was no time to count and check the keys of "
					    "locks; for that, add \"--timeout 1min\""));
		json_object_set(report, "etcd", etcd);
		json_object_set_new(report, "daemon", view_hear_daemon(view, problems));
	}
	fields_add_new_items(json_object_get(report, "problems"), problems);
	json_decref(part);
}

json_t *overview_finish(struct overview *overview)
{
	json_t *report = json_pack("{sb s[] s[] sn sn s[] so}", "ready", false, "problems",
				   "warnings", "daemon", "etcd", "etlmfs", "etcd_members",
				   etcd_members_unheard(overview->config));
	json_t *problems = json_object_get(report, "problems"), *members;

	for (struct view *view = overview->views; view; view = view->next)
		view_finish(view, report);
	errand_finish_over(&overview->members, overview->deadline_ms, report);
	members = json_object_get(report, "etcd_members");
	verdict_on_etcd_members(members, problems, json_object_get(report, "warnings"));
	if (json_array_size(json_object_get(report, "etlmfs")))
		verdict_on_room_for_files(members, problems);
	json_object_set_new(report, "ready", json_boolean(!json_array_size(problems)));
	return report;
}
