/* SPDX-License-Identifier: Apache-2.0 */
/* A real node and control socket inside the test, on an in-memory etcd and without a kernel. */
#ifndef ETLM_TEST_CLI_LOCAL_DAEMON_H
#define ETLM_TEST_CLI_LOCAL_DAEMON_H

#include <stdbool.h>

/* Node "n1". Returns whether the workspace's socket opened; local_daemon_stop() is due anyway. */
bool local_daemon_start(const char *cluster);
/* Does nothing if none runs. */
void local_daemon_stop(void);

/* Serves the socket for one turn of the loop. Between such calls the daemon is frozen. */
void local_daemon_turn(void);
/* Founds its cluster in its etcd, and lets it register. */
void local_daemon_register(void);
/* Passes on a mount, as the kernel would. */
void local_daemon_mount(const char *volume);
/* Writes a key in its etcd, and lets it act on that. Every fence that it tries fails. */
void local_daemon_put(const char *key, const char *value);
/* Gives the doomed boot "b2" of "n2" a slot in the mounted volume "home". */
void local_daemon_lose_peer(void);

#endif
