// SPDX-License-Identifier: Apache-2.0
#include "cli/health/etcd_members.h"

#include <errno.h>
#include <string.h>
#include <sys/param.h>

#include "cli/errand.h"
#include "tool/client.h"
#include "tool/text.h"

#define TIMED_COMMITS 3
#define NS_PER_US 1000

static json_t *text_or_null(const char *text)
{
	return text ? text_to_json(text, strlen(text)) : json_null();
}

static json_t *describe_silent(const char *address, const char *error)
{
	return json_pack("{ss sb so}", "endpoint", address, "reachable", false, "error",
			 text_or_null(error));
}

json_t *etcd_members_unheard(const struct config *config)
{
	json_t *members = json_array();

	for (size_t i = 0; i < config->endpoint_count; i++)
		json_array_append_new(members,
				      describe_silent(config->endpoints[i], "no reply in time"));
	return members;
}

/* Some releases of etcd keep their status for the root role. */
static bool has_answered(const struct etcd_reply *reply)
{
	return !reply->status || reply->status == -EINVAL;
}

static json_t *describe(const struct config *config, const struct client_endpoint *endpoint)
{
	const struct etcd_reply *reply = &endpoint->reply;
	const char *role = reply->is_learner ? "learner" : "follower";

	if (!has_answered(reply))
		return describe_silent(endpoint->address, reply->error);
	if (reply->status)
		return json_pack("{ss sb sn sn}", "endpoint", endpoint->address, "reachable", true,
				 "error", "latency_us");
	return json_pack("{ss sb sn ss so sn sI sI sI so}", "endpoint", endpoint->address,
			 "reachable", true, "error", "role", reply->is_leader ? "leader" : role,
			 "version", text_or_null(reply->version), "latency_us", "size_bytes",
			 (json_int_t)reply->size_bytes, "used_bytes", (json_int_t)reply->used_bytes,
			 "quota_bytes", (json_int_t)config->quota_mib << 20, "alarms",
			 text_or_null(reply->alarms));
}

/* A nested transaction goes through Raft and to the disks as a lock does, and writes no key. */
static void time_commits(const struct config *config, const char *address, unsigned patience_ms,
			 json_t *member)
{
	struct config only = *config;
	uint64_t best_ns = UINT64_MAX;
	struct client client;
	struct etcd_txn *txn;
	int error;

	only.endpoints = (char **)&address;
	only.endpoint_count = 1;
	only.access.discover = false;
	only.timeout_ms = patience_ms;
	error = client_init(&client, &only, patience_ms);
	txn = etcd_txn_new(client.arena);
	etcd_nest(&txn->then, etcd_txn_new(client.arena));
	for (unsigned i = 0; i < TIMED_COMMITS && !error; i++) {
		uint64_t start_ns = uv_hrtime(), took_ns;

		error = client_txn(&client, txn, NULL, NULL);
		took_ns = uv_hrtime() - start_ns;
		best_ns = MIN(best_ns, took_ns);
	}
	if (error)
		json_object_set_new(member, "error", text_or_null(client.error));
	else
		json_object_set_new(member, "latency_us", json_integer(best_ns / NS_PER_US));
	client_fini(&client);
}

void etcd_members_report(const struct config *config, unsigned patience_ms)
{
	const struct client_endpoint *endpoints;
	json_t *members = json_array();
	struct client client;
	size_t count;

	/* It only discovers members. One without a quorum still answers the next call. */
	client_init(&client, config, patience_ms / 2);
	count = client_status(&client, patience_ms, &endpoints);
	for (size_t i = 0; i < count; i++)
		json_array_append_new(members, describe(config, &endpoints[i]));
	errand_report(json_pack("{sO}", "etcd_members", members));

	for (size_t i = 0; i < count; i++) {
		if (!has_answered(&endpoints[i].reply) || endpoints[i].reply.is_learner)
			continue;
		time_commits(config, endpoints[i].address, patience_ms, json_array_get(members, i));
		errand_report(json_pack("{sO}", "etcd_members", members));
	}
	json_decref(members);
	client_fini(&client);
}
