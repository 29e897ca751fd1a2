/* SPDX-License-Identifier: Apache-2.0 */
/*
 * A real etcd for one Check test: members on free loopback ports, with their data and logs in a
 * temporary folder. Any failure fails the test, and leaves that folder to be looked at.
 */
#ifndef ETLM_TEST_SUPPORT_ETCD_CLUSTER_H
#define ETLM_TEST_SUPPORT_ETCD_CLUSTER_H

#include <stddef.h>

#include "etcd/access.h"

struct etcd_cluster;

/* What it points to must outlive the cluster. */
struct etcd_cluster_options {
	const char *const *flags;  /* more for etcd, up to a NULL; may be NULL */
	struct etcd_access access; /* ca, cert and key of this module's own calls, for https */
};

/* Returns once every member answers. */
struct etcd_cluster *etcd_cluster_new(size_t member_count);
struct etcd_cluster *etcd_cluster_new_with(size_t member_count,
					   const struct etcd_cluster_options *options);
/* Returns its index, once it answers. */
size_t etcd_cluster_add_learner(struct etcd_cluster *cluster);
void etcd_cluster_free(struct etcd_cluster *cluster);

/* One "host:port" for each member. It stays the member's while that is down. */
const char *const *etcd_cluster_endpoints(const struct etcd_cluster *cluster);

void etcd_cluster_kill(struct etcd_cluster *cluster, size_t member);
/* Starts a killed member again, on its old data. */
void etcd_cluster_start(struct etcd_cluster *cluster, size_t member);
/* Freezes a member: its connections stay open, and nothing answers. */
void etcd_cluster_pause(struct etcd_cluster *cluster, size_t member);
/* Waits until the member serves a linearizable read, or refuses it for want of a user. */
void etcd_cluster_await(struct etcd_cluster *cluster, size_t member);
/* Restarts every member with this quota. */
void etcd_cluster_set_quota(struct etcd_cluster *cluster, size_t bytes);
void etcd_cluster_take_snapshot(struct etcd_cluster *cluster);
/* Restarts every member from the snapshot, as etcd's manual says to after a disaster. */
void etcd_cluster_restore_snapshot(struct etcd_cluster *cluster);

/* Runs etcdctl against the first member. @args ends in NULL; @input may be NULL. */
void etcd_cluster_ctl(struct etcd_cluster *cluster, const char *const *args, const void *input,
		      size_t input_size);

#endif
