/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Nodes n1 and n2 as processes of kernelless_etlmd, on the real etcd. The workspace's
 * configuration is n1's. Both fence by an agent that only takes notes.
 */
#ifndef ETLM_TEST_CLI_PEER_H
#define ETLM_TEST_CLI_PEER_H

#include "cli/real_etcd.h"

/* Starts etcd, and founds the cluster. */
struct etcd_cluster *peers_setup(void);
/* Does nothing if none runs. */
void peers_stop(void);

/* @volumes end in a NULL. */
void peer_launch(unsigned number, const char *boot, const char *const *volumes);
/* The same, but returns once it has registered and mounted them. */
void peer_start(unsigned number, const char *boot, const char *const *volumes);
/* After SIGKILL, it can be started again. */
void peer_signal(unsigned number, int signal_number);
/* Returns once its status, as workspace_compact() has it, contains @part. */
void peer_await(unsigned number, const char *part);

/* What the agent does for any action but "monitor", as a line of shell. At first "exit 0". */
void agent_will(const char *command);
/* A line for each of those calls, such as "action=off plug=n2 port=n2 port_as_ip=1". */
const char *agent_calls(void);

#endif
