/* SPDX-License-Identifier: Apache-2.0 */
/* The cluster's volumes that this node has mounted, or is mounting. */
#ifndef ETLM_INSPECT_MOUNTS_H
#define ETLM_INSPECT_MOUNTS_H

#include <sys/types.h>

#include "inspect/lock_id.h"

struct mounted {
	char volume[VOLUME_NAME_BYTES];
	dev_t device;
	bool is_etlmfs;
};

struct mounts {
	struct mounted *items;
	size_t count;
};

/* @root is where /sys is: "" but in tests. */
struct mounts mounts_read(const char *root, const char *cluster);
void mounts_fini(struct mounts *mounts);

/* These return NULL if the device holds none of them. */
const struct mounted *mounts_find(const struct mounts *mounts, dev_t device);
const char *mounts_volume_on(const struct mounts *mounts, dev_t device);

#endif
