/* SPDX-License-Identifier: Apache-2.0 */
/* The errand that searches this node, so that "etlm why" needs neither its daemon nor etcd. */
#ifndef ETLM_CLI_INSPECT_SCOUT_H
#define ETLM_CLI_INSPECT_SCOUT_H

#include "cli/domain.h"
#include "cli/errand.h"
#include "cli/inspect/dossier.h"

struct scout {
	const struct domain *domain;
	struct errand errand;
	int orders[2]; /* a pipe, since the question is not known when an errand must start */
};

void scout_start(struct scout *scout, const struct domain *domain);
void scout_ask(const struct scout *scout, const struct question *question);
/*
 * Adds the testimony of @node, and the paths of the files in it, which come from @arena. Only the
 * asker's own node tells paths: they stay out of etcd.
 */
void scout_finish(struct scout *scout, uint64_t deadline_ms, const struct node_name *node,
		  struct arena *arena, struct dossier *dossier);

#endif
