/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Tells systemd, if that started the daemon, when the node is ready and what it waits for. It
 * belongs to the node's thread, and never blocks it.
 */
#ifndef ETLM_DAEMON_NOTIFIER_H
#define ETLM_DAEMON_NOTIFIER_H

#include <uv.h>

#include "node/node.h"

struct notifier *notifier_open(uv_loop_t *loop, const struct node *node);
/* Says that the daemon is stopping. The loop must run until it drains after this. */
void notifier_close(struct notifier *notifier);

#endif
