/* SPDX-License-Identifier: Apache-2.0 */
/* Where a cluster's volumes are mounted, from sysfs and the mount table alone. */
#ifndef ETLM_CLI_MOUNT_POINTS_H
#define ETLM_CLI_MOUNT_POINTS_H

#include <stdbool.h>
#include <sys/types.h>

#include "base/arena.h"

struct mount_point {
	const char *volume;
	dev_t device;
	/* NULL if GFS2 has the volume but this mount namespace does not show it. */
	const char *target;
	bool covered; /* by a mount that is none of the cluster's */
};

struct mount_points {
	struct arena *arena;
	struct mount_point *each; /* in an order in which they can be unmounted */
	size_t count;
};

/* @root is "" but in tests. */
struct mount_points mount_points_list(const char *root, const char *cluster);
void mount_points_fini(struct mount_points *mounts);

#endif
