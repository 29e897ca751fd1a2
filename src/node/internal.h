/* SPDX-License-Identifier: Apache-2.0 */
/* What the node's files share. */
#ifndef ETLM_NODE_INTERNAL_H
#define ETLM_NODE_INTERNAL_H

#include "node/session.h"

/* One mount of one lockspace, from the kernel's MOUNT to our LEFT. */
struct volume {
	struct node *node;
	struct etlm_mount mount; /* as the kernel knows it */
	struct arena *arena;
	const char *prefix;
	struct etcd_span watched;
	uint64_t since_ms;
	struct problem problem;
	struct volume *next;

	/* The kernel's side. */
	bool synced, refused, closed, abandoned;
	struct records for_workers[NODE_MAX_WORKERS];

	/* etcd's side. */
	struct roster roster;
	bool stale; /* the roster has changed, or the watch has ended: list before anything else */
	bool listing;
	int64_t list_floor; /* a list that is older than this was served by a lagging member */
	int64_t seen_revision;
	uint64_t list_ms;
	struct etcd_watch *watch;
	bool may_have_slot;
	bool changing_roster;

	/* The shards' side. */
	bool started, leaving;
	unsigned drained, batches_in_flight;
	struct lock_batch *parked[NODE_MAX_WORKERS];
};

struct node {
	struct node_options options;
	struct node_driver *driver;
	struct etcd_transport *transport;
	struct session session;
	struct volume *volumes; /* oldest first */
	struct records to_kernel;
	struct problem problem;
	uint64_t now_ms;
};

/* node.c */
const struct problem *node_problem(const struct node *node);

/* volume.c: joining and leaving */
struct volume *volume_new(struct node *node, const struct etlm_mount *mount);
void volume_free(struct volume *volume);
void volume_tell_shard(struct volume *volume, unsigned worker, struct shard_input input);
/* Tells the kernel of a newly listed roster. False if nothing can be built on it. */
bool volume_take_roster(struct volume *volume);
/* May free the volume. */
uint64_t volume_poll(struct volume *volume);

/* feed.c: the roster and the waits, listed and then watched */
uint64_t feed_poll(struct volume *volume);
void feed_invalidate(struct volume *volume);
void feed_stop(struct volume *volume);

/* batches.c: the shards' commits */
void batches_submit(struct volume *volume);

#endif
