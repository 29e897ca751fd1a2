/* SPDX-License-Identifier: Apache-2.0 */
/* Tells "etlm why", here and on other nodes, which processes hold and await this mount's locks. */
#ifndef ETLM_FS_MOUNT_SPOKESMAN_H
#define ETLM_FS_MOUNT_SPOKESMAN_H

#include "fs/mount/channel.h"
#include "fs/mount/report.h"

/* Belongs to the loop's thread, and starts zeroed. */
struct spokesman {
	const char *volume;
	const struct channel *channel;
	struct informant *informant;
};

/* The channel is open and has its file system. */
void spokesman_start(struct spokesman *spokesman, const struct report *report,
		     const struct channel *channel);
/* It may block for 2 s. */
void spokesman_stop(struct spokesman *spokesman);

#endif
