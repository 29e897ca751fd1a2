// SPDX-License-Identifier: Apache-2.0
/* Checks of this node's standing, of its ways to fence, and of its timeouts. */
#include <sys/param.h>
#include <unistd.h>

#include "base/must.h"
#include "cli/fields.h"
#include "cli/health/doctor/exam.h"
#include "cluster/timeouts.h"
#include "etcd/failure.h"
#include "fence/files.h"

/* Linux gives up on a disk's command after this long. */
#define DISK_COMMAND_MS 30000
/* Commits are much slower under load than when one is timed alone. */
#define LATENCY_MARGIN 20
/* An etcd election, and the time that nodes then have to return. */
#define SHORT_OUTAGE_S (2 * RETURN_MS / 1000)

static const char *cure_of(const struct exam *exam, const char *problem)
{
	static const struct {
		const char *part, *cure;
	} cures[] = {
		{ "only root may", "run this as root" },
		{ "but not mounted", "mount it; if that fails, mount.etlmfs says why" },
		{ "the mount on", "read the mount's log; if it has ended, mount the volume again" },
		{ "etlmd does not answer",
		  "run \"systemctl restart etlmd\"; \"journalctl -u etlmd\" says why it stops" },
		{ "etlmd serves", "drain this node, and restart etlmd with this configuration" },
		{ "has been fenced", "reboot this node" },
		{ "restored", "reboot every node and found the cluster again, as the manual's "
			      "failure.md says" },
		{ "etcd has no cluster",
		  "check [cluster] name and [etcd] prefix, or run \"etlm init\"" },
		{ FAILURE_NO_ACCESS, "check [etcd] user and password_file, and the user's role" },
		{ "etcd does not answer",
		  "check [etcd] endpoints, and that most of etcd's members run" },
		{ "etcd is unreachable",
		  "check [etcd] endpoints, and that most of etcd's members run" },
		{ "etcd member", "see the findings on etcd" },
		{ "unreadable", "mend or delete the keys that \"etlm status\" lists" },
		{ "of node", "if it lasts, repair the way to fence, or power that node off and run "
			     "\"etlm fence confirm NODE\"" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(cures); i++)
		if (strstr(problem, cures[i].part))
			return cures[i].cure;
	if (exam->only_etlmfs)
		return "if it lasts, see \"etlm status\" and the mount's log";
	return "if it lasts, see \"etlm status\" and \"journalctl -u etlmd\"";
}

void check_cluster(struct exam *exam)
{
	json_t *item;
	size_t i;

	json_array_foreach(json_object_get(exam->status, "problems"), i, item)
		exam_fail(exam, cure_of(exam, json_string_value(item)), "%s",
			  json_string_value(item));
}

static void check_etlmfs_slot(struct exam *exam, const char *volume, const json_t *slot)
{
	const json_t *methods = json_object_get(slot, "fence_by");

	if (json_array_size(methods) == 1 &&
	    strcmp(json_string_value(json_array_get(methods, 0)), "timer") == 0)
		exam_warn(exam,
			  "use a disk with reservations, or list another of the [fence] methods",
			  "only a timer fences node %s on volume %s, so its crash sets space aside",
			  field_text(slot, "node"), volume);
}

void check_etlmfs(struct exam *exam)
{
	json_t *volume, *slot;
	size_t i, j;

	json_array_foreach(json_object_get(exam->status, "etlmfs"), i, volume) {
		const json_t *etcd = json_object_get(volume, "etcd");
		const json_t *roster = json_array_get(json_object_get(etcd, "volumes"), 0);
		const char *name = field_text(volume, "name");

		if (json_is_true(json_object_get(volume, "ready")))
			exam_pass(exam, "volume %s is mounted and ready", name);
		if (field_number(json_object_get(etcd, "space"), "set_aside_bytes"))
			exam_warn(exam, "\"etlm status\" says what frees it",
				  "volume %s has space set aside for a node that has failed", name);
		json_array_foreach(json_object_get(roster, "slots"), j, slot)
			check_etlmfs_slot(exam, name, slot);
	}
}

static bool lists(const json_t *methods, enum fence_method method)
{
	json_t *name;
	size_t i;

	json_array_foreach(methods, i, name)
		if (strcmp(json_string_value(name), fence_method_names[method]) == 0)
			return true;
	return false;
}

static void check_slot(struct exam *exam, const char *volume, const json_t *slot)
{
	static const char fix[] =
		"list the same [fence] methods on every node, and look for \"way to "
		"fence unusable\" in that node's log";
	const struct fence_config *fence = &exam->config->fence;
	const char *missing = "";
	size_t usable = 0;

	for (size_t i = 0; i < fence->method_count; i++) {
		if (lists(json_object_get(slot, "fence_by"), fence->methods[i]))
			usable++;
		else
			missing =
				arena_printf(exam->arena, "%s%s%s", missing, *missing ? " or " : "",
					     fence_method_names[fence->methods[i]]);
	}
	if (*missing)
		(usable ? exam_warn : exam_fail)(exam, fix,
						 "node %s cannot be fenced by %s on volume %s",
						 field_text(slot, "node"), missing, volume);
}

void check_fencing(struct exam *exam)
{
	const struct config *config = exam->config;
	const json_t *etcd = json_object_get(exam->status, "etcd");
	json_t *volume, *slot, *boot;
	size_t i, j;

	if (config_fences_by(config, FENCE_BY_AGENT) && access(config->fence.agent.program, X_OK))
		exam_fail(exam, "install fence-agents, or mend [agent] program",
			  "the fence agent %s cannot be run: %m", config->fence.agent.program);
	if (config->exposed_option)
		exam_warn(exam, "run \"chmod 600\" on the configuration file",
			  "every user can read the fence agent's %s", config->exposed_option);
	/* To open it would arm it. */
	if (config_fences_by(config, FENCE_BY_WATCHDOG) &&
	    !file_exists(config->fence.watchdog.device))
		exam_fail(exam, "load the hardware watchdog's driver, or mend [watchdog] device",
			  "there is no watchdog %s", config->fence.watchdog.device);
	json_array_foreach(json_object_get(etcd, "volumes"), i, volume)
		json_array_foreach(json_object_get(volume, "slots"), j, slot)
			check_slot(exam, field_text(volume, "name"), slot);
	json_array_foreach(json_object_get(etcd, "shut_out"), i, boot)
		exam_warn(
			exam,
			arena_printf(exam->arena,
				     "reboot it; or once it is off, run \"etlm fence confirm %s\"",
				     field_text(boot, "node")),
			"node %s is fenced but may still be running, so disk reservations stay",
			field_text(boot, "node"));
}

void check_timeouts(struct exam *exam)
{
	const struct config *config = exam->config;
	json_int_t latency_ms = 0;
	json_t *member;
	size_t i;

	json_array_foreach(json_object_get(exam->status, "etcd_members"), i, member)
		latency_ms = MAX(latency_ms, field_number(member, "latency_us") / 1000);
	if (config->timeout_ms > LEASE_TTL_S * 1000)
		exam_warn(
			exam, "set [etcd] timeout to 2s or less",
			"[etcd] timeout is %u ms and the lease lasts %d s, so one frozen member of "
			"etcd can get this node fenced",
			config->timeout_ms, LEASE_TTL_S);
	else if (config->timeout_ms < LATENCY_MARGIN * latency_ms)
		exam_warn(
			exam, "raise [etcd] timeout towards 2s, or make etcd faster",
			"[etcd] timeout is %u ms and an idle commit takes %lld ms, so commits may "
			"time out under load",
			config->timeout_ms, latency_ms);
	if (config_fences_by(config, FENCE_BY_RESERVATION) &&
	    config->fence.drain_ms < DISK_COMMAND_MS)
		exam_warn(exam, "set [reservation] drain to 30s, unless the disk guarantees less",
			  "[reservation] drain is %u ms, so a fenced node's slow write could land "
			  "after its locks have been passed on",
			  config->fence.drain_ms);
	if (config_fences_by(config, FENCE_BY_WATCHDOG) &&
	    config->fence.watchdog.outage_s < SHORT_OUTAGE_S)
		exam_warn(exam, "raise [watchdog] outage, and list a faster method first",
			  "[watchdog] outage is %u s, so an outage of etcd that long resets every "
			  "node",
			  config->fence.watchdog.outage_s);
}
