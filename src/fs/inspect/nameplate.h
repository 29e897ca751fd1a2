/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A note that says whose mount has a device number, since one that hangs or has died cannot be
 * asked. It outlives the mount, until the next with that number replaces it.
 */
#ifndef ETLM_FS_INSPECT_NAMEPLATE_H
#define ETLM_FS_INSPECT_NAMEPLATE_H

#include <sys/types.h>

#include "fs/format/label.h"

struct nameplate {
	char volume[FS_MAX_VOLUME_BYTES + 1];
	struct node_name node;
};

/* @folder is the one that all volumes share. Returns 0 or a negative errno. */
int nameplate_write(const char *folder, dev_t device, const char *volume, const char *node);
bool nameplate_read(const char *folder, dev_t device, struct nameplate *plate);

#endif
