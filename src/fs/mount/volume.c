// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/volume.h"

#include <errno.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "cluster/timeouts.h"
#include "config/voters.h"
#include "fs/tools/registry.h"

/* For a quorum of machines that boot together. systemd gives a mount 90 s. */
#define BOOT_PATIENCE_MS 75000
#define RETRY_MS 250

static void check_once(struct mount_volume *volume, const struct fs_label *label,
		       struct problem *problem)
{
	struct registry registry = { 0 };
	struct client client;

	*problem = (struct problem){ 0 };
	/* Each try looks the names up afresh, and a dead name server takes 5 s. */
	if (client_init(&client, &volume->config, MAX(volume->config.timeout_ms, ETCD_PATIENCE_MS)))
		problem_set_unreachable(problem, client.error);
	else if (!registry_read(&registry, &client, label->volume, problem))
		registry_match(&registry, label, problem);
	volume->super = registry.super;
	registry_fini(&registry);
	client_fini(&client);
}

static bool check_against_etcd(struct mount_volume *volume, const struct fs_label *label,
			       bool at_boot, struct problem *problem)
{
	uint64_t deadline_ms = clock_now_ms() + (at_boot ? BOOT_PATIENCE_MS : ETCD_PATIENCE_MS);

	for (;; uv_sleep(RETRY_MS)) {
		check_once(volume, label, problem);
		if (problem->error != EHOSTUNREACH || !clock_left_ms(deadline_ms))
			return !problem->error;
	}
}

/* The watchdog is the machine's, and etlmd's to feed. A plain file has no reservations. */
static bool choose_fencing(struct mount_volume *volume, struct problem *problem)
{
	struct fence_config *fence = &volume->config.fence;
	struct stat status = { 0 };
	size_t kept = 0;

	for (size_t i = 0; i < fence->method_count; i++)
		if (fence->methods[i] != FENCE_BY_WATCHDOG &&
		    (fence->methods[i] != FENCE_BY_RESERVATION || !volume->device.is_file))
			fence->methods[kept++] = fence->methods[i];
	fence->method_count = kept;

	fstat(volume->device.fd, &status);
	volume->fence_host = this_machine;
	volume->fence_host.own_device = arena_printf(volume->config.texts, "/sys/dev/block/%u:%u",
						     major(status.st_rdev), minor(status.st_rdev));
	/* When its lease ends, half of its time to fence itself has passed. */
	volume->fence_host.timer_ms = volume->node.lease_s * 1000;
	return !config_fences_by(&volume->config, FENCE_BY_RESERVATION) ||
	       berth_take_disk(&volume->berth, status.st_rdev, problem);
}

bool mount_volume_open(struct mount_volume *volume, const struct mount_options *options,
		       struct problem *problem)
{
	struct config *config = &volume->config;
	struct fs_label label;

	if (device_open(&volume->device, options->device, DEVICE_SHARE, problem) ||
	    device_read_label(&volume->device, &label, problem))
		return false;
	/* Under the names that etlmd has, if one runs here. */
	voters_recall(config);
	snprintf(config->cluster, sizeof(config->cluster), "%s", label.volume);
	if (options->node)
		snprintf(config->node, sizeof(config->node), "%s", options->node);
	volume->node = (struct node_options){ .cluster = config->cluster,
					      .workers = 1,
					      .quota_bytes = (uint64_t)config->quota_mib << 20,
					      .lease_s = options->lease_s,
					      .is_mount = true };
	if (!berth_take(&volume->berth, config, &volume->node, problem))
		return false;
	voters_recall(config);
	return check_against_etcd(volume, &label, options->needs_network, problem) &&
	       choose_fencing(volume, problem);
}

void mount_volume_end_lease(const struct mount_volume *volume, int64_t lease)
{
	struct client client;

	if (!client_init(&client, &volume->config, volume->config.timeout_ms))
		client_revoke(&client, lease);
	client_fini(&client);
}
