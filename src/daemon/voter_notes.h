/* SPDX-License-Identifier: Apache-2.0 */
/* Keeps config/voters.h's note up to date. It belongs to the transport's thread. */
#ifndef ETLM_DAEMON_VOTER_NOTES_H
#define ETLM_DAEMON_VOTER_NOTES_H

#include <uv.h>

#include "config/config.h"
#include "etcd/transport.h"

/* The socket's folder must exist. The loop must run until it drains after the close. */
struct voter_notes *voter_notes_open(uv_loop_t *loop, const struct config *config,
				     const struct etcd_transport *transport);
void voter_notes_close(struct voter_notes *notes);

#endif
