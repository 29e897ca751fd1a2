/* SPDX-License-Identifier: Apache-2.0 */
/* A copy of a node's figures, and its form for Prometheus, which docs/monitoring.md describes. */
#ifndef ETLM_DAEMON_METRICS_H
#define ETLM_DAEMON_METRICS_H

#include <stdio.h>
#include <time.h>

#include "node/node.h"

/* On the node's thread. The copy may then pass to another, and @options must outlive it. */
struct metrics *metrics_new(const struct node *node, const struct node_options *options,
			    time_t started);
/* One more series, without labels. A name that ends in "_total" is a counter's. Keeps the strings.
 */
void metrics_add(struct metrics *metrics, const char *name, uint64_t value, const char *help);
/* Takes NULL too. */
void metrics_free(struct metrics *metrics);

void metrics_write(const struct metrics *metrics, FILE *out);

#endif
