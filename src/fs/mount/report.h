/* SPDX-License-Identifier: Apache-2.0 */
/* The daemon's control socket and metrics, with the file system's figures added. */
#ifndef ETLM_FS_MOUNT_REPORT_H
#define ETLM_FS_MOUNT_REPORT_H

#include "fs/engine/fs.h"
#include "fs/mount/volume.h"

/* Belongs to the loop's thread. The user sets the first group; .fs once there is one. */
struct report {
	const struct mount_options *options;
	const struct mount_volume *volume;
	const struct fs *fs;

	struct control *control;
	struct exporter *exporter;
};

/* If there can be no socket, it logs why and goes on without. */
void report_open(struct report *report, uv_loop_t *loop, struct node *node,
		 const struct etcd_transport *transport);
/* The loop must run until it drains after this. */
void report_close(struct report *report);

#endif
