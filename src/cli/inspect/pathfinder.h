/* SPDX-License-Identifier: Apache-2.0 */
/* The errand that looks up the path of an "etlm why", on whichever domain that leads to. */
#ifndef ETLM_CLI_INSPECT_PATHFINDER_H
#define ETLM_CLI_INSPECT_PATHFINDER_H

#include "cli/domain.h"
#include "cli/errand.h"
#include "cli/inspect/lookup.h"

/* The user zeroes it and sets the first group. */
struct pathfinder {
	const struct domain *domains;
	const char *path;
	uint64_t deadline_ms;

	struct errand errand;
	bool finished;
	struct lookup lookup; /* as far as it has come, with the path made printable */
	const char *silence;  /* why etcd could not tell a name; or NULL */
};

void pathfinder_start(struct pathfinder *finder);
/* Fills the rest by the deadline, unless that has been done. */
void pathfinder_finish(struct pathfinder *finder, struct arena *arena);

#endif
