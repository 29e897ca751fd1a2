// SPDX-License-Identifier: Apache-2.0
/* Fencing through EC2: gives ec2.h its settings and the EBS volume under the mount. */
#include <stdio.h>

#include "fence/disks.h"
#include "fence/ec2.h"
#include "fence/files.h"
#include "fence/way.h"

#define EBS_ID_BYTES 32

static struct ec2_options options_of(const struct task *task)
{
	const struct fence_config *fence = &task->config->fence;

	return (struct ec2_options){
		.region = fence->ec2.region,
		.instance = fence->ec2.instance,
		.endpoint = fence->ec2.endpoint,
		.metadata_url = fence->ec2.metadata_url,
		.deadline_ms = fence->limits[FENCE_BY_EC2].timeout_ms,
		.abandoned = &task->closing->raised,
	};
}

/* EBS gives its id, less the dash, as the serial number. Detaching one of several is no proof. */
static const char *find_ebs_volume(const struct task *task, char id[EBS_ID_BYTES])
{
	char serial[EBS_ID_BYTES], digits[18];
	struct disks disks;

	if (disks_find(task->site, task->job.volume, &disks) || disks.count != 1)
		return NULL;
	file_read(
		PATH("%s/block/%s/device/serial", task->site->host->sysfs, disks.each[0].paths[0]),
		serial, sizeof(serial));
	if (sscanf(serial, "vol%17[0-9a-f]", digits) != 1)
		return NULL;
	snprintf(id, EBS_ID_BYTES, "vol-%s", digits);
	return id;
}

static void enrol(struct task *task)
{
	const struct ec2_options options = options_of(task);

	ec2_enrol(&options, &task->job);
}

static void cut_off(struct task *task)
{
	const struct ec2_options options = options_of(task);
	char id[EBS_ID_BYTES];

	ec2_cut_off(&options, find_ebs_volume(task, id), &task->job);
}

static void drill(struct task *task)
{
	const struct ec2_options options = options_of(task);

	ec2_drill(&options, &task->job);
}

static bool reaches(const struct fence_handle *victim)
{
	return victim->instance[0];
}

static bool confuses(const struct fence_handle *a, const struct fence_handle *b)
{
	return strcmp(a->instance, b->instance) == 0;
}

const struct way way_ec2 = {
	.enrol = enrol,
	.cut_off = cut_off,
	.drill = drill,
	.reaches = reaches,
	.confuses = confuses,
};
