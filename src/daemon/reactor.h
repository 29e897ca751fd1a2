/* SPDX-License-Identifier: Apache-2.0 */
/* Drives a node from a libuv loop, between the kernel, etcd and the workers. It never blocks. */
#ifndef ETLM_DAEMON_REACTOR_H
#define ETLM_DAEMON_REACTOR_H

#include <uv.h>

#include "kernel/link.h"
#include "node/node.h"

/* Takes over the link and the transport. If the link breaks, it stops the loop. */
struct reactor *reactor_open(uv_loop_t *loop, const struct node_options *options,
			     struct kernel_link *link, struct etcd_transport *transport);
/* The loop must run until it drains after this. */
void reactor_close(struct reactor *reactor);

const struct node *reactor_node(const struct reactor *reactor);
bool reactor_failed(const struct reactor *reactor);

#endif
