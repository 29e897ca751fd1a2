/* SPDX-License-Identifier: Apache-2.0 */
/* The reactor of node "n1" in cluster "c", on a real etcd and a simulated kernel. */
#ifndef ETLM_TEST_MONITOR_RIG_H
#define ETLM_TEST_MONITOR_RIG_H

#include "daemon/reactor.h"
#include "sim/kernel.h"
#include "support/etcd_cluster.h"

struct rig {
	uv_loop_t loop;
	struct etcd_cluster *etcd;
	struct node_options options;
	struct reactor *reactor; /* NULL while the daemon is stopped */
	struct sim_kernel kernel;
	bool kernel_is_deaf; /* it takes no records */
};

extern struct rig rig;

/* These include the workspace's. The cluster is not founded yet, and the daemon is stopped. */
void rig_setup(void);
void rig_teardown(void);

void rig_start_daemon(void);
void rig_stop_daemon(void);
/* One turn of the kernel, the fencer and the loop. Every fence fails. */
void rig_turn(void);

void rig_found_cluster(void);
/* Waits until it is mounted. */
void rig_mount(const char *volume);
/* Gives the doomed node "n2" a slot in the mounted volume "home". */
void rig_lose_peer(void);

#endif
