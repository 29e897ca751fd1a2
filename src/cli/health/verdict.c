// SPDX-License-Identifier: Apache-2.0
#include "cli/health/verdict.h"

#include "cli/fields.h"

#define ADD(array, ...) json_array_append_new(array, json_sprintf(__VA_ARGS__))

json_t *verdict_on_attempt(const json_t *recovery)
{
	if (!*field_text(recovery, "failure"))
		return NULL;
	return json_sprintf("the last fence of node %s on volume %s failed: %s",
			    field_text(recovery, "node"), field_text(recovery, "volume"),
			    field_text(recovery, "failure"));
}

void verdict_on_daemon(const json_t *daemon, const struct config *config, json_t *problems)
{
	json_t *volume, *recovery;
	size_t i;

	if (!daemon)
		return;
	if (!field_is(daemon, "cluster", config->cluster))
		ADD(problems, "etlmd serves cluster \"%s\", not \"%s\"",
		    field_text(daemon, "cluster"), config->cluster);
	if (*field_text(daemon, "problem"))
		ADD(problems, "etlmd waits: %s", field_text(daemon, "problem"));
	else if (!json_is_true(json_object_get(daemon, "registered")))
		ADD(problems, "etlmd has not registered yet");
	json_array_foreach(json_object_get(daemon, "volumes"), i, volume)
		if (*field_text(volume, "problem"))
			ADD(problems, "volume %s waits: %s", field_text(volume, "name"),
			    field_text(volume, "problem"));
	json_array_foreach(json_object_get(daemon, "recoveries"), i, recovery)
		json_array_append_new(problems, verdict_on_attempt(recovery));
}

json_t *verdict_on_recovery(const json_t *recovery)
{
	return json_sprintf("recovery of node %s on volume %s (%s%s%s) waits for %s",
			    field_text(recovery, "node"), field_text(recovery, "volume"),
			    field_text(recovery, "state"),
			    *field_text(recovery, "fencer") ? ", fencer " : "",
			    field_text(recovery, "fencer"), field_text(recovery, "waits_for"));
}

static void warn_of_nodes(const json_t *etcd, json_t *warnings)
{
	json_t *volume, *slot, *boot;
	size_t i, j;

	json_array_foreach(json_object_get(etcd, "volumes"), i, volume)
		json_array_foreach(json_object_get(volume, "slots"), j, slot)
			if (json_is_true(json_object_get(slot, "owes_answer")))
				ADD(warnings,
				    "node %s has not answered a roll call on volume %s; the "
				    "caller's "
				    "new locks wait",
				    field_text(slot, "node"), field_text(volume, "name"));
	json_array_foreach(json_object_get(etcd, "shut_out"), i, boot)
		ADD(warnings,
		    "node %s (boot %s) is fenced but may still be running, so disk reservations "
		    "stay; once it is off, run \"etlm fence confirm %s\"",
		    field_text(boot, "node"), field_text(boot, "boot"), field_text(boot, "node"));
}

void verdict_on_cluster(const json_t *etcd, json_t *problems, json_t *warnings)
{
	json_int_t unreadable = field_number(etcd, "unreadable_count");
	const char *witness = field_text(etcd, "witness");
	json_t *recovery;
	size_t i;

	if (json_is_true(json_object_get(etcd, "halted")))
		ADD(problems,
		    "the cluster is halted: node %s found that etcd was restored and has forgotten "
		    "locks",
		    *witness ? witness : "?");
	json_array_foreach(json_object_get(etcd, "recoveries"), i, recovery)
		json_array_append_new(problems, verdict_on_recovery(recovery));
	if (unreadable)
		ADD(problems, "etcd has %lld unreadable %s", unreadable,
		    unreadable == 1 ? "key" : "keys");
	warn_of_nodes(etcd, warnings);
}

void verdict_on_etcd_members(const json_t *members, json_t *problems, json_t *warnings)
{
	json_t *member;
	size_t i;

	json_array_foreach(members, i, member) {
		const char *endpoint = field_text(member, "endpoint");
		json_int_t size = field_number(member, "size_bytes");
		json_int_t quota = field_number(member, "quota_bytes");

		if (*field_text(member, "alarms"))
			ADD(problems, "etcd member %s reports: %s", endpoint,
			    field_text(member, "alarms"));
		if (*field_text(member, "error"))
			ADD(warnings, "etcd member %s does not serve: %s", endpoint,
			    field_text(member, "error"));
		if (quota && size >= quota / 4 * 3)
			ADD(warnings,
			    "etcd member %s has used %lld%% of its quota; see \"etlm doctor\"",
			    endpoint, 100 * size / quota);
	}
}
