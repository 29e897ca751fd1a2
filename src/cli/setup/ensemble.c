// SPDX-License-Identifier: Apache-2.0
#include "cli/setup/ensemble.h"

#include <signal.h>
#include <sys/param.h>

#include "base/clock.h"
#include "cli/fields.h"
#include "cli/setup/etcdctl.h"
#include "cli/setup/local_etcd.h"
#include "etcd/schema.h"

#define TURN_TTL "--ttl=10"
/* Then the members are surveyed again: those that were asked may have left. */
#define TURN_PATIENCE_MS 60000
#define TURN_LEAST_PATIENCE_MS 3000
#define TURN_POLL_MS 20

static const char *first_text(const json_t *object, const char *name)
{
	const char *text = json_string_value(json_array_get(json_object_get(object, name), 0));

	return text ? text : "";
}

static struct peer peer_from(const json_t *member)
{
	const char *client_url = first_text(member, "clientURLs");
	const char *slashes = strstr(client_url, "//");

	return (struct peer){
		.id = field_text(member, "ID"),
		.url = first_text(member, "peerURLs"),
		.name = field_text(member, "name"),
		.endpoint = slashes ? slashes + 2 : "",
		.learner = json_is_true(json_object_get(member, "isLearner")),
	};
}

static void ensemble_take_members(struct ensemble *ensemble, const json_t *members)
{
	json_t *endpoints = setup_keep(ensemble->setup, json_array());
	struct arena *arena = ensemble->setup->arena;

	ensemble->count = json_array_size(members);
	ensemble->peers = arena_alloc(arena, ensemble->count * sizeof(struct peer));
	ensemble->voters = 0;
	for (size_t i = 0; i < ensemble->count; i++) {
		struct peer *peer = &ensemble->peers[i];

		*peer = peer_from(json_array_get(members, i));
		ensemble->voters += !peer->learner;
		if (!peer->learner && *peer->endpoint)
			json_array_append_new(endpoints, json_string(peer->endpoint));
	}
	endpoints_prefer(endpoints, ensemble->endpoint);
	ensemble->membership->endpoints = endpoints;
}

/* A member lists the others from its own state, which a linearizable read brings up to date. */
static bool ensemble_survey_at(struct ensemble *ensemble, const char *endpoint)
{
	struct setup *setup = ensemble->setup;
	const char *key = schema_format_key(setup->arena, ensemble->membership->cluster);
	const char *format =
		etcdctl_run(setup, endpoint, ARGUMENTS("get", "--print-value-only", key));
	json_t *list = format ? etcdctl_query(setup, endpoint, ARGUMENTS("member", "list")) : NULL;

	if (!list)
		return false;
	ensemble->endpoint = endpoint;
	ensemble->format = format;
	ensemble_take_members(ensemble, json_object_get(list, "members"));
	return true;
}

bool ensemble_survey(struct ensemble *ensemble)
{
	json_t *endpoints = ensemble->membership->endpoints, *endpoint;
	struct setup *setup = ensemble->setup;
	size_t i;

	json_array_foreach(endpoints, i, endpoint) {
		if (ensemble_survey_at(ensemble, arena_printf(setup->arena, "%s",
							      json_string_value(endpoint))))
			return true;
		if (setup->refused)
			break;
	}
	return false;
}

bool ensemble_await_survey(struct ensemble *ensemble)
{
	setup_say(ensemble->setup, "asking etcd for its members");
	while (!ensemble_survey(ensemble))
		if (!setup_may_retry(ensemble->setup))
			return false;
	return true;
}

bool ensemble_check_cluster(const struct ensemble *ensemble)
{
	const struct etcd_kv kv = { .value = ensemble->format,
				    .value_size = strlen(ensemble->format) };
	struct membership *membership = ensemble->membership;
	char *uuid = arena_alloc(ensemble->setup->arena, UUID_TEXT_BYTES);
	unsigned version;

	if (schema_parse_format(&kv, &version, uuid))
		return setup_refuse(ensemble->setup,
				    "etcd no longer has cluster \"%s\" in a form that this etlm "
				    "reads; see \"etlm status\" on a member",
				    membership->cluster);
	membership->uuid = uuid;
	return true;
}

const struct peer *ensemble_find_own(const struct ensemble *ensemble)
{
	const struct membership *membership = ensemble->membership;
	const char *url = local_etcd_peer_url(ensemble->setup->arena, membership->address);
	const struct peer *at_address = NULL;

	for (size_t i = 0; i < ensemble->count; i++) {
		if (strcmp(ensemble->peers[i].id, membership->member) == 0)
			return &ensemble->peers[i];
		if (strcmp(ensemble->peers[i].url, url) == 0)
			at_address = &ensemble->peers[i];
	}
	return at_address;
}

const bool *ensemble_check_health(struct ensemble *ensemble)
{
	struct setup *setup = ensemble->setup;
	json_t *reports =
		etcdctl_query(setup, endpoints_join(setup->arena, ensemble->membership->endpoints),
			      ARGUMENTS("endpoint", "health"));
	bool *healthy = arena_alloc(setup->arena, ensemble->count * sizeof(bool));
	json_t *report;
	size_t n;

	json_array_foreach(reports, n, report)
		for (size_t i = 0; i < ensemble->count; i++)
			if (field_is(report, "endpoint", ensemble->peers[i].endpoint))
				healthy[i] = json_is_true(json_object_get(report, "health"));
	return reports ? healthy : NULL;
}

bool ensemble_ask_status(struct setup *setup, const char *endpoint, struct peer_status *status)
{
	json_t *replies = etcdctl_query(setup, endpoint, ARGUMENTS("endpoint", "status"));
	const json_t *reply = json_object_get(json_array_get(replies, 0), "Status");

	if (!replies)
		return false;
	if (!reply)
		return setup_fail(setup, "etcd at %s does not answer", endpoint);
	status->id = field_text(json_object_get(reply, "header"), "member_id");
	status->leads = field_is(reply, "leader", status->id);
	status->index = field_number(reply, "raftIndex");
	status->applied_index = field_number(reply, "raftAppliedIndex");
	return true;
}

/* "etcdctl lock" prints its key once it has the lock, and exits when it loses it. */
bool ensemble_take_turn(struct ensemble *ensemble)
{
	struct setup *setup = ensemble->setup;
	const struct membership *membership = ensemble->membership;
	const char *name = arena_printf(setup->arena, "%setcd/turn",
					schema_cluster_prefix(setup->arena, membership->cluster));
	uint64_t limit_ms = clock_now_ms() + MAX(MIN(setup_left_ms(setup), TURN_PATIENCE_MS),
						 TURN_LEAST_PATIENCE_MS);
	struct program *turn = &ensemble->turn;

	ensemble_end_turn(ensemble);
	setup_say(setup, "waiting for this node's turn to change etcd's members");
	if (!etcdctl_start(setup, turn, endpoints_join(setup->arena, membership->endpoints),
			   ARGUMENTS("lock", TURN_TTL, name)))
		return false;
	while (!ensemble_has_turn(ensemble)) {
		if (program_await(turn, TURN_POLL_MS)) {
			program_finish(setup, turn, 0);
			return setup_fail(setup, "etcd gave this node no turn: %s", turn->errors);
		}
		if (clock_now_ms() > limit_ms) {
			ensemble_end_turn(ensemble);
			return setup_fail(setup, "another node is joining or leaving");
		}
	}
	return true;
}

bool ensemble_has_turn(const struct ensemble *ensemble)
{
	const struct program *turn = &ensemble->turn;

	return turn->pid && program_has_output(turn) && !program_await(turn, 0);
}

void ensemble_end_turn(struct ensemble *ensemble)
{
	struct setup *setup = ensemble->setup;
	const char *error = setup->error;

	if (!ensemble->turn.pid)
		return;
	kill(ensemble->turn.pid, SIGTERM);
	/* If it cannot let go, the lease ends the turn. */
	program_finish(setup, &ensemble->turn, TURN_LEAST_PATIENCE_MS);
	setup->error = error;
}

const char *ensemble_add_learner(struct ensemble *ensemble, const char *url)
{
	struct setup *setup = ensemble->setup;
	/* etcdctl wants a name, but sends it nowhere. */
	json_t *reply =
		etcdctl_query(setup, ensemble->endpoint,
			      ARGUMENTS("member", "add", "new", "--learner", "--peer-urls", url));

	if (reply)
		return field_text(json_object_get(reply, "member"), "ID");
	if (strstr(setup->error, "unhealthy cluster"))
		setup_fail(setup,
			   "etcd takes a new member only once all its voters have been up for 5 s; "
			   "\"etlm leave NODE\" removes one that is gone for good");
	return NULL;
}

bool ensemble_promote(struct ensemble *ensemble, const struct peer *peer)
{
	return etcdctl_run(ensemble->setup, ensemble->endpoint,
			   ARGUMENTS("member", "promote", peer->id));
}

bool ensemble_remove(struct ensemble *ensemble, const struct peer *peer)
{
	return etcdctl_run(ensemble->setup, ensemble->endpoint,
			   ARGUMENTS("member", "remove", peer->id));
}

bool ensemble_hand_over(struct ensemble *ensemble, const struct peer *peer, const struct peer *heir)
{
	struct peer_status status = { 0 };

	return ensemble_ask_status(ensemble->setup, peer->endpoint, &status) &&
	       (!status.leads ||
		etcdctl_run(ensemble->setup, peer->endpoint, ARGUMENTS("move-leader", heir->id)));
}
