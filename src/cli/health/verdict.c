// SPDX-License-Identifier: Apache-2.0
#include "cli/health/verdict.h"

#include <errno.h>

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

static void verdict_on_node(const json_t *daemon, const char *who, json_t *problems)
{
	json_t *volume, *recovery;
	size_t i;

	if (*field_text(daemon, "problem"))
		ADD(problems, "%s waits: %s", who, field_text(daemon, "problem"));
	else if (!json_is_true(json_object_get(daemon, "registered")))
		ADD(problems, "%s has not registered yet", who);
	json_array_foreach(json_object_get(daemon, "volumes"), i, volume)
		if (*field_text(volume, "problem"))
			ADD(problems, "volume %s waits: %s", field_text(volume, "name"),
			    field_text(volume, "problem"));
	json_array_foreach(json_object_get(daemon, "recoveries"), i, recovery)
		json_array_append_new(problems, verdict_on_attempt(recovery));
}

void verdict_on_daemon(const json_t *daemon, const struct config *config, json_t *problems)
{
	if (!daemon)
		return;
	if (!field_is(daemon, "cluster", config->cluster))
		ADD(problems, "etlmd serves cluster \"%s\", not \"%s\"",
		    field_text(daemon, "cluster"), config->cluster);
	verdict_on_node(daemon, "etlmd", problems);
}

json_t *verdict_on_mount(struct inquiry *inquiry, const struct local_mount *mount, json_t *problems)
{
	const char *why_not;
	json_t *reply = inquiry_finish(inquiry, &why_not);
	json_t *who = json_sprintf("the mount on %s", mount->point);

	if (reply)
		verdict_on_node(reply, json_string_value(who), problems);
	else if (inquiry->error == ENOENT || inquiry->error == ECONNREFUSED)
		ADD(problems, "the mount on %s has ended, by a fence or a crash; mount it again",
		    mount->point);
	else
		ADD(problems, "the mount on %s does not answer: %s", mount->point, why_not);
	json_decref(who);
	return reply;
}

void verdict_on_losses(const json_t *mount, json_t *warnings)
{
	const json_t *figures = json_object_get(json_object_get(mount, "daemon"), "etlmfs");
	const char *point = field_text(mount, "mount_point");

	if (field_number(figures, "lost_files"))
		ADD(warnings,
		    "files that have lost unpublished writes on %s: %lld; its log names them",
		    point, field_number(figures, "lost_files"));
	if (field_number(figures, "checksum_errors"))
		ADD(warnings,
		    "reads that have failed their checksum on %s: %lld; its log names the files",
		    point, field_number(figures, "checksum_errors"));
}

json_t *verdict_on_recovery(const json_t *recovery)
{
	return json_sprintf("recovery of node %s on volume %s (%s%s%s) waits for %s",
			    field_text(recovery, "node"), field_text(recovery, "volume"),
			    field_text(recovery, "state"),
			    *field_text(recovery, "fencer") ? ", fencer " : "",
			    field_text(recovery, "fencer"), field_text(recovery, "waits_for"));
}

static void warn_of_nodes(const json_t *etcd, const struct domain *domain, json_t *warnings)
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
		    "node %s (boot %s) is fenced but may still be running%s; "
		    "once it is off, run \"etlm fence confirm %s%s\"",
		    field_text(boot, "node"), field_text(boot, "boot"),
		    domain->is_etlmfs ? "" : ", so disk reservations stay",
		    field_text(boot, "node"), domain->option);
}

/* Whether a fence of the boot is yet to end, and may free its arenas. */
static bool is_recovering(const json_t *etcd, const char *boot)
{
	json_t *recovery;
	size_t i;

	json_array_foreach(json_object_get(etcd, "recoveries"), i, recovery)
		if (field_is(recovery, "boot", boot))
			return true;
	return false;
}

static void verdict_on_space(const json_t *etcd, const struct domain *domain, json_t *problems,
			     json_t *warnings)
{
	const json_t *space = json_object_get(etcd, "space");
	json_t *owner;
	size_t i;

	if (json_is_null(space))
		ADD(problems, "etcd has no description of volume %s that this etlm can read",
		    domain->config.cluster);
	json_array_foreach(json_object_get(space, "owners"), i, owner)
		if (field_is(owner, "state", "set aside") &&
		    !is_recovering(etcd, field_text(owner, "boot")))
			ADD(warnings,
			    "%.1f MiB of volume %s are set aside, since nothing proves that node "
			    "%s "
			    "has stopped writing; mount it again on that machine, or once its "
			    "mount process is gone, run \"etlm fence confirm %s%s\"",
			    (double)field_number(owner, "free_bytes") / (1 << 20),
			    domain->config.cluster, field_text(owner, "node"),
			    field_text(owner, "node"), domain->option);
}

void verdict_on_cluster(const json_t *etcd, const struct domain *domain, json_t *problems,
			json_t *warnings)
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
	warn_of_nodes(etcd, domain, warnings);
	verdict_on_space(etcd, domain, problems, warnings);
}

void verdict_on_room_for_files(const json_t *members, json_t *problems)
{
	json_t *member;
	size_t i;

	json_array_foreach(members, i, member) {
		json_int_t quota = field_number(member, "quota_bytes");

		if (quota && field_number(member, "used_bytes") >= quota / 5 * 4)
			ADD(problems,
			    "etcd member %s has 80%% of its quota in use, so etlmfs gives ENOSPC; "
			    "delete files, or raise the quota",
			    field_text(member, "endpoint"));
	}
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
