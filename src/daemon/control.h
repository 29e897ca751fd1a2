/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The daemon's control socket. A client sends one line and gets one JSON object, which
 * docs/cli.md describes. It belongs to the node's thread, and never blocks it.
 */
#ifndef ETLM_DAEMON_CONTROL_H
#define ETLM_DAEMON_CONTROL_H

#include <jansson.h>
#include <uv.h>

#include "node/node.h"

#define CONTROL_STATUS_REQUEST "status\n"
/* With a space and a node, it starts a drill. Either way the reply is about the latest. */
#define CONTROL_DRILL_REQUEST "drill"
/* One more is hung up on at once. */
#define CONTROL_MAX_CLIENTS 16
/* For a client's whole stay. */
#define CONTROL_PATIENCE_MS 2000

/* What the socket reports on. All of it must last until control_close(). */
struct control_subject {
	struct node *node;
	const struct node_options *options;
	const struct etcd_transport *transport;
	const char *(*endpoint_of)(const struct etcd_transport *transport);
};

/*
 * Replaces any socket at @path, so the caller must know that no other daemon runs, and it must
 * ignore SIGPIPE. On failure it logs why and returns NULL.
 */
struct control *control_open(uv_loop_t *loop, const char *path,
			     const struct control_subject *subject);
/* Has @extend add to each reply to a request for the status. */
void control_extend(struct control *control, void (*extend)(void *arg, json_t *status), void *arg);
/* Has @reply answer @request, a line with its newline, too. There is room for one such. */
void control_add_request(struct control *control, const char *request, json_t *(*reply)(void *arg),
			 void *arg);
/* Removes the socket. The loop must run until it drains after this, and after a failed open. */
void control_close(struct control *control);

#endif
