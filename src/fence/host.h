/* SPDX-License-Identifier: Apache-2.0 */
/* What fencing uses of the machine, so that tests can put a model in its place. */
#ifndef ETLM_FENCE_HOST_H
#define ETLM_FENCE_HOST_H

#include "fence/disk_io.h"
#include "fence/open.h"
#include "fence/watchdog_io.h"

/* It lasts as long as the process, since a call that hangs in a device outlives the fencer. */
struct fence_host {
	const char *sysfs;
	const struct disk_io *disk;
	const struct watchdog_io *watchdog;
	const char *mountinfo;

	/* These two are set if the process has its one volume mounted itself, as etlmfs has. */
	const char *own_device; /* its folder in sysfs, which a plain file lacks */
	uint32_t timer_ms;	/* for the handle */
};

extern const struct fence_host this_machine;

struct fencer *fencer_open_on(const struct fence_host *host, uv_loop_t *loop,
			      const struct config *config, const struct identity *self);
void machine_id_read_on(const struct fence_host *host, char machine[UUID_TEXT_BYTES]);

#endif
