/* SPDX-License-Identifier: Apache-2.0 */
/* All that is settled before a node starts: the device, its volume, and who mounts it. */
#ifndef ETLM_FS_MOUNT_VOLUME_H
#define ETLM_FS_MOUNT_VOLUME_H

#include "fence/host.h"
#include "fs/disk/device.h"
#include "fs/mount/berth.h"
#include "fs/mount/options.h"

/* The user loads .config, which then becomes this mount's. It must last as long as the process. */
struct mount_volume {
	struct config config;
	struct device device;
	struct fs_super super;
	struct berth berth;
	struct node_options node;
	struct fence_host fence_host;
};

/* It blocks, and changes nothing on the device or in etcd. */
bool mount_volume_open(struct mount_volume *volume, const struct mount_options *options,
		       struct problem *problem);
/* After an orderly unmount, so that the node's name is free at once. It blocks. */
void mount_volume_end_lease(const struct mount_volume *volume, int64_t lease);

#endif
