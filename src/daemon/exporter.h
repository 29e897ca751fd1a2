/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Serves a node's metrics over HTTP. It belongs to the node's thread, which only hands a copy of
 * its figures to the server's thread once a second, and never waits for that.
 */
#ifndef ETLM_DAEMON_EXPORTER_H
#define ETLM_DAEMON_EXPORTER_H

#include <uv.h>

#include "config/endpoint.h"
#include "daemon/metrics.h"

/* One more from the same address is hung up on. */
#define EXPORTER_MAX_CLIENTS_PER_ADDRESS 16

/*
 * Never fails: if it cannot listen, it logs why and keeps trying. All that it is given must last
 * until exporter_close().
 */
struct exporter *exporter_open(uv_loop_t *loop, const struct listen_address *address,
			       const struct node *node, const struct node_options *options);
/* Has @extend add to each copy of the figures. */
void exporter_extend(struct exporter *exporter, void (*extend)(void *arg, struct metrics *metrics),
		     void *arg);
/* The loop must run until it drains after this. */
void exporter_close(struct exporter *exporter);

#endif
