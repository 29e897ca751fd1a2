// SPDX-License-Identifier: Apache-2.0
/* etlm drain: plain unmounts, never lazy or forced, and then a wait for the daemon to leave. */
#include <errno.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>
#include <uv.h>

#include "base/clock.h"
#include "base/must.h"
#include "cli/errand.h"
#include "cli/fields.h"
#include "cli/operate/muster.h"
#include "cli/operate/users.h"
#include "cli/operate/vigil.h"
#include "config/boot.h"
#include "fence/files.h"
#include "kernel/link.h"
#include "tool/inquiry.h"
#include "tool/print.h"
#include "tool/text.h"

/* A mount is busy for a moment whenever anything looks at it. */
#define BUSY_TRIES 4
#define BUSY_PAUSE_MS 100
#define SEARCH_MS 1200
#define ETCD_MS 10000

struct drain {
	const struct config *config;
	struct vigil vigil;
	bool unmounting; /* the errand has begun on .asked */
	struct errand errand;
	struct mount_points asked;
	json_t *unmounted, *stuck;
};

static int unmount(const struct mount_point *mount)
{
	for (unsigned tries = 1; !mount->covered; tries++) {
		if (umount2(mount->target, UMOUNT_NOFOLLOW) == 0)
			return 0;
		if (errno != EBUSY || tries == BUSY_TRIES)
			return errno;
		uv_sleep(BUSY_PAUSE_MS);
	}
	return EBUSY;
}

/* It is never killed, so that GFS2 can finish an unmount that outlasts the command. */
static void unmount_all(const void *arg)
{
	const struct drain *drain = arg;

	for (size_t i = 0; i < drain->asked.count && drain->asked.each[i].target &&
			   clock_now_ms() < drain->vigil.deadline_ms;
	     i++)
		errand_report(json_pack("{si}", "error", unmount(&drain->asked.each[i])));
}

static json_t *describe(const struct mount_point *mount)
{
	return json_pack("{so so?}", "volume", text_to_json(mount->volume, strlen(mount->volume)),
			 "target",
			 mount->target ? text_to_json(mount->target, strlen(mount->target)) : NULL);
}

static void drain_note_stuck(struct drain *drain, const struct mount_point *mount,
			     const char *reason)
{
	json_t *stuck = describe(mount);

	json_object_set_new(stuck, "reason", json_string(reason));
	json_object_set_new(stuck, "processes", users_find(mount, clock_now_ms() + SEARCH_MS));
	json_array_append_new(drain->stuck, stuck);
}

static bool is_mounted(const struct mount_points *mounts, const struct mount_point *mount)
{
	for (size_t i = 0; i < mounts->count; i++)
		if (mounts->each[i].target && strcmp(mounts->each[i].target, mount->target) == 0)
			return true;
	return false;
}

static void drain_end_errand(struct drain *drain)
{
	json_t *reports = errand_abandon(&drain->errand), *report;
	struct mount_points now = mount_points_list("", drain->config->cluster);
	size_t i;

	json_array_foreach(reports, i, report) {
		const struct mount_point *mount = &drain->asked.each[i];
		int error = (int)field_number(report, "error");

		/* One unmount can take its peers with it. */
		if (!error || !is_mounted(&now, mount))
			json_array_append_new(drain->unmounted, describe(mount));
		else if (mount->covered)
			drain_note_stuck(drain, mount, "another file system is mounted over it");
		else
			drain_note_stuck(drain, mount,
					 error == EBUSY ? "it is busy" : strerror(error));
	}
	json_decref(reports);
	mount_points_fini(&now);
	mount_points_fini(&drain->asked);
	drain->unmounting = false;
}

/* The daemon's word on the first volume that is left, or NULL. */
static const json_t *find_volume(const json_t *daemon, const struct mount_points *mounts)
{
	json_t *volume;
	size_t i;

	json_array_foreach(json_object_get(daemon, "volumes"), i, volume)
		if (!mounts->count || field_is(volume, "name", mounts->each[0].volume))
			return volume;
	return NULL;
}

/* Returns false at the deadline. */
static bool drain_wait(struct drain *drain, const json_t *daemon, const struct mount_points *mounts)
{
	const json_t *volume = find_volume(daemon, mounts);
	const char *problem =
		field_text(*field_text(daemon, "problem") ? daemon : volume, "problem");
	const char *name = mounts->count ? mounts->each[0].volume : field_text(volume, "name");
	bool elsewhere =
		!drain->unmounting && mounts->count && field_is(volume, "state", "mounted");
	const char *stage = "etlmd has yet to leave it";

	if (elsewhere)
		stage = "it is in use in another mount namespace, or after a lazy unmount";
	else if (field_is(volume, "state", "mounting"))
		stage = "it is being mounted";
	else if (drain->unmounting)
		stage = "GFS2 is unmounting it";
	if (vigil_wait(&drain->vigil, "volume %s: %s%s%s", name, stage, *problem ? "; " : "",
		       problem))
		return true;
	if (elsewhere)
		drain_note_stuck(drain, &mounts->each[0], stage);
	return false;
}

static void look_for_slot(const void *arg)
{
	const struct config *config = arg;
	struct muster muster = { 0 };
	struct identity self = { 0 };
	struct client client;
	bool has_slot = false;

	snprintf(self.node.text, sizeof(self.node.text), "%s", config->node);
	if (!boot_id_read(self.boot) || muster_connect(&client, config) ||
	    muster_read(&muster, &client))
		return;
	for (size_t i = 0; i < muster.seat_count; i++)
		has_slot |= identity_is(&muster.seats[i].owner.identity, &self);
	errand_report(
		json_pack("{sb}", "has_slot", has_slot && !census_doom(&muster.census, &self)));
	muster_fini(&muster);
}

/*
 * An unmount that was killed leaves its slot for the daemon to give up. So without the daemon only
 * etcd can tell, unless there is no module to have mounted anything.
 */
static bool may_have_slot(const struct config *config)
{
	json_t *found = json_pack("{sb}", "has_slot", file_exists(MODULE_FOLDER));
	struct errand errand;
	bool has_slot;

	errand_start(&errand, look_for_slot, config);
	errand_finish_over(&errand, clock_now_ms() + ETCD_MS, found);
	has_slot = json_is_true(json_object_get(found, "has_slot"));
	json_decref(found);
	return has_slot;
}

enum progress { WAITING, DRAINED, FAILED };

static enum progress drain_step(struct drain *drain, const json_t *daemon, const char *why_not)
{
	struct mount_points mounts;
	bool in_time;

	if (drain->unmounting && errand_await(&drain->errand, 0))
		drain_end_errand(drain);
	if (json_array_size(drain->stuck))
		return FAILED;
	mounts = mount_points_list("", drain->config->cluster);
	if (!mounts.count && !drain->unmounting &&
	    (daemon ? !json_array_size(json_object_get(daemon, "volumes"))
		    : !may_have_slot(drain->config))) {
		mount_points_fini(&mounts);
		return DRAINED;
	}
	/* Without the daemon an unmount could only hang. */
	if (daemon && !drain->unmounting && mounts.count && mounts.each[0].target) {
		drain->asked = mount_points_list("", drain->config->cluster);
		drain->unmounting = true;
		errand_start(&drain->errand, unmount_all, drain);
	}
	in_time = daemon ? drain_wait(drain, daemon, &mounts)
			 : vigil_wait(&drain->vigil, "etlmd does not answer on %s: %s",
				      drain->config->socket, why_not);
	mount_points_fini(&mounts);
	return in_time ? WAITING : FAILED;
}

static void print_result(const json_t *result)
{
	json_t *mount;
	size_t i;

	json_array_foreach(json_object_get(result, "unmounted"), i, mount)
		print_line("unmounted volume %s from %s", field_text(mount, "volume"),
			   field_text(mount, "target"));
	json_array_foreach(json_object_get(result, "stuck"), i, mount) {
		const json_t *processes = json_object_get(mount, "processes");
		const char *target = field_text(mount, "target");

		print_line("volume %s stays mounted%s%s: %s", field_text(mount, "volume"),
			   *target ? " on " : "", target, field_text(mount, "reason"));
		print_table(processes,
			    COLUMNS({ "PID", "pid", NULL }, { "COMMAND", "command", NULL },
				    { "USES", "uses", NULL }));
		if (json_array_size(processes))
			putchar('\n');
		else if (field_is(mount, "reason", "it is busy"))
			print_line(
				"no process was found; look for a mount inside it, an NFS export "
				"or a loop device");
	}
	if (json_is_true(json_object_get(result, "drained")))
		print_line("this node is drained");
	else if (*field_text(result, "waits_for"))
		print_line("this node is NOT drained in time: %s", field_text(result, "waits_for"));
	else
		print_line("this node is NOT drained");
}

static int drain_run(struct invocation *invocation)
{
	struct drain drain = { 0 };
	enum progress progress = WAITING;
	bool timed_out;

	vigil_init(&drain.vigil, invocation);
	drain.config = invocation_config(invocation);
	/* This process must not be what keeps a volume busy. */
	ASSERT(chdir("/") == 0);
	drain.unmounted = json_array();
	drain.stuck = json_array();
	while (progress == WAITING) {
		const char *why_not = NULL;
		json_t *daemon = inquiry_status(drain.config->socket, VIGIL_PATIENCE_MS, &why_not);

		progress = drain_step(&drain, daemon, why_not);
		json_decref(daemon);
	}
	timed_out = progress == FAILED && !json_array_size(drain.stuck);
	if (drain.unmounting)
		drain_end_errand(&drain);
	invocation_print(invocation,
			 json_pack("{sb so so ss?}", "drained", progress == DRAINED, "unmounted",
				   drain.unmounted, "stuck", drain.stuck, "waits_for",
				   timed_out ? drain.vigil.reason : NULL),
			 print_result);
	vigil_fini(&drain.vigil);
	return progress == DRAINED ? EXIT_SUCCESS : EXIT_FAILURE;
}

const struct command drain_command = {
	.name = "drain",
	.summary = "unmount this node's volumes, and wait until it has left them",
	.options = OPTIONS(VIGIL_TIMEOUT_OPTION),
	.details =
		"Unmounts each of the cluster's volumes on this node, and waits until etlmd has\n"
		"given up their locks. The node can then be stopped without being fenced. A busy\n"
		"volume stays mounted, and the processes that use it are named and left alone.\n"
		"\nExamples:\n  etlm drain\n  etlm drain --timeout 30s && poweroff\n"
		"\nExit codes:\n  0  no volume is mounted any more\n"
		"  1  one is busy, or it was not finished in time\n",
	.run = drain_run,
};
