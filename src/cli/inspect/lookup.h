/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finds the volume and inode of a path. GFS2 locks a file to look it up, so on a volume the
 * number comes from the folder's listing, and the file stays untouched. Any folder on the way can
 * hang the walk, which therefore tells of each step before it takes it.
 */
#ifndef ETLM_CLI_INSPECT_LOOKUP_H
#define ETLM_CLI_INSPECT_LOOKUP_H

#include <limits.h>

#include "inspect/mounts.h"

struct lookup {
	bool ended;
	int error;			/* a negative errno, once it has ended */
	char path[PATH_MAX];		/* of the place that it has come to */
	char volume[VOLUME_NAME_BYTES]; /* empty if that is on none of the volumes */
	uint64_t inode;
	uint64_t folder; /* whose lock the next step needs as well; or 0 */
};

typedef void lookup_fn(void *arg, const struct lookup *lookup);

void lookup_walk(const struct mounts *mounts, const char *path, lookup_fn *tell, void *arg);

#endif
