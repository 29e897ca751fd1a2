/* SPDX-License-Identifier: Apache-2.0 */
/* The life of a mount, on one loop: joining, serving, and leaving or fencing itself. */
#ifndef ETLM_FS_MOUNT_LIFE_H
#define ETLM_FS_MOUNT_LIFE_H

#include "fs/mount/volume.h"

struct life_outcome {
	int exit_code;
	struct problem problem; /* why it was never mounted, if so */
	bool is_stuck;		/* a thread is, in the device: end the process without joining it */
};

/* On the main thread. Calls @mounted once the volume can be used. */
struct life_outcome life_run(struct mount_volume *volume, const struct mount_options *options,
			     void (*mounted)(void));

#endif
