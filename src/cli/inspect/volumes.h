/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the volumes that have keys in etcd, without reading those keys. */
#ifndef ETLM_CLI_INSPECT_VOLUMES_H
#define ETLM_CLI_INSPECT_VOLUMES_H

#include "cli/inspect/sprint.h"

#define MAX_VOLUMES 256
#define NO_SUCH_VOLUME "no node has a volume \"%s\" mounted"

struct volume_keys {
	const char *name;
	const char *space; /* what its keys start with */
};

struct volumes {
	struct arena *arena; /* owns the strings */
	const char *cluster;
	bool fixed; /* the user has named one */
	size_t count;
	struct volume_keys items[MAX_VOLUMES]; /* new ones are appended */
};

/* With @only, that one; else those that are mounted here. */
void volumes_init(struct volumes *volumes, struct arena *arena, const char *cluster,
		  const char *only);
/*
 * Adds the others, or checks that the named one exists. It always calls etcd. Returns the
 * sprint's status; or -ENOENT or -E2BIG, with the reason in the sprint.
 */
int volumes_find(struct volumes *volumes, struct sprint *sprint);
bool volumes_have(const struct volumes *volumes, const char *name);

#endif
