/* SPDX-License-Identifier: Apache-2.0 */
/* Drives a node from a libuv loop, between its parts and the workers. It never blocks. */
#ifndef ETLM_DAEMON_REACTOR_H
#define ETLM_DAEMON_REACTOR_H

#include <uv.h>

#include "daemon/keeper.h"
#include "fence/fencer.h"
#include "kernel/link.h"
#include "node/node.h"

/* Another user of the node's session, on its thread. */
struct reactor_guest {
	/* Just before each node_poll(). Returns how long it may be until the next call. */
	uint64_t (*poll)(struct reactor_guest *guest);
	/* The transport is closed, and the node is about to go. */
	void (*close)(struct reactor_guest *guest);
};

struct reactor_parts {
	struct kernel_link *link;
	struct etcd_transport *transport;
	struct fencer *fencer;
	struct keeper *keeper;	     /* may be NULL; it stays the caller's */
	struct reactor_guest *guest; /* may be NULL */
};

/* Takes over the parts. If the link breaks, it stops the loop. */
struct reactor *reactor_open(uv_loop_t *loop, const struct node_options *options,
			     const struct reactor_parts *parts);
/* The loop must run until it drains after this. */
void reactor_close(struct reactor *reactor);

struct node *reactor_node(const struct reactor *reactor);
bool reactor_failed(const struct reactor *reactor);

#endif
