/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Finds the volume and inode of a path. GFS2 locks a file to look it up, so on a volume the
 * number comes from the folder's listing, and the file stays untouched. Any folder on the way can
 * hang the walk, which therefore tells of each step before it takes it. On etlmfs it asks the user
 * for each name, and touches nothing.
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
	bool is_etlmfs;
	uint64_t inode;
	uint64_t folder; /* whose lock the next step needs as well; or 0 */
};

struct lookup_entry {
	uint64_t inode;
	bool is_folder;
	const char *target; /* of a symbolic link; else NULL */
};

struct lookup_host {
	const struct mounts *mounts;
	const char *root_volume; /* an etlmfs volume whose root paths start at; or NULL */
	void (*tell)(void *arg, const struct lookup *lookup);
	/* In the etlmfs folder that @lookup has come to. Returns 0 or a negative errno. */
	int (*find)(void *arg, const struct lookup *lookup, const char *name,
		    struct lookup_entry *entry);
	void *arg;
};

void lookup_walk(const struct lookup_host *host, const char *path);

#endif
