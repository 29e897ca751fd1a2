/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the volumes that have keys in etcd, without reading those keys. */
#ifndef ETLM_CLI_INSPECT_VOLUMES_H
#define ETLM_CLI_INSPECT_VOLUMES_H

#include "cli/domain.h"
#include "cli/inspect/record.h"
#include "cli/inspect/sprint.h"

#define MAX_VOLUMES 256
#define NO_SUCH_VOLUME "no node has a volume \"%s\" mounted"

struct volumes {
	struct arena *arena; /* owns the strings */
	const char *cluster; /* that of GFS2, or NULL if all are etlmfs */
	bool fixed;	     /* the user has named one */
	size_t count;
	struct volume_keys items[MAX_VOLUMES]; /* new ones are appended */
};

/* With @only, that one; else those that are mounted here. */
void volumes_init(struct volumes *volumes, struct arena *arena, const struct domain *domain,
		  const char *only);
/* The volume of a further @domain. */
void volumes_add_etlmfs(struct volumes *volumes, const struct domain *domain);
/*
 * Adds GFS2's others, or checks that the named one exists; either calls etcd. Returns the
 * sprint's status; or -ENOENT or -E2BIG, with the reason in the sprint.
 */
int volumes_find(struct volumes *volumes, struct sprint *sprint);
bool volumes_have(const struct volumes *volumes, const char *name);

#endif
