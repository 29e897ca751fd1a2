/* SPDX-License-Identifier: Apache-2.0 */
/*
 * All that a node does between the kernel, etcd and its shards, but for the I/O itself. The
 * daemon's reactor and the simulator both drive this. It belongs to the transport's thread.
 */
#ifndef ETLM_NODE_NODE_H
#define ETLM_NODE_NODE_H

#include "cluster/fence_job.h"
#include "cluster/roster.h"
#include "etcd/transport.h"
#include "lock/shard.h"
#include "node/problem.h"

#define NODE_MAX_WORKERS 8

struct node_driver {
	/* Each keeps the order of its calls. to_worker() takes over the input's memory. */
	void (*to_kernel)(struct node_driver *driver, const void *bytes, size_t size);
	void (*to_worker)(struct node_driver *driver, unsigned worker, struct shard_input *input);
	/* Copies the job, and hands it to node_take_job() when it has ended. */
	void (*to_fencer)(struct node_driver *driver, const struct fence_job *job);
	/* The node's membership is, or will be, on this lease, just renewed; 0 once it is fenced.
	 */
	void (*keep_lease)(struct node_driver *driver, int64_t lease);
	/* May be NULL. A quorum has said that this node was not doomed at @asked_ms. */
	void (*vouch)(struct node_driver *driver, uint64_t asked_ms);
};

struct node_options {
	const char *cluster; /* outlives the node */
	struct identity self;
	uint64_t run; /* differs from one start to the next */
	unsigned workers;
	uint64_t quota_bytes; /* etcd's */
	unsigned lease_s;     /* of the membership; if that is above LEASE_TTL_S */
	/* The boot is one process, which has the cluster's only volume mounted. */
	bool is_mount;
	/* An earlier boot, proved to have stopped, whose lease need not be waited out; or "". */
	char stopped_boot[UUID_TEXT_BYTES];
};

struct node *node_new(const struct node_options *options, struct node_driver *driver,
		      struct etcd_transport *transport);
/* Close the transport first. Mounts and locks stay as they are, for the next daemon. */
void node_free(struct node *node);

struct session *node_session(struct node *node);

/*
 * Before a planned stop: has the polls move the membership to a lease of PARTING_TTL_S, if a volume
 * is mounted. Call it until it returns true, or for as long as the stop can wait.
 */
bool node_prepare_stop(struct node *node);

/* One message of valid records. */
void node_take_records(struct node *node, const void *bytes, size_t size);
/* Takes over the output's memory. */
void node_take_output(struct node *node, unsigned worker, struct shard_output *output);
void node_take_job(struct node *node, const struct fence_job *job);

/*
 * Does whatever is due. Call it after any of the above and after the transport's callbacks, and
 * otherwise at the time that it returns. @now_ms is above 0 and never decreases.
 */
uint64_t node_poll(struct node *node, uint64_t now_ms);

#define COMMIT_MS_BUCKETS 11
/* The most that each bucket takes, in rising order. The last bucket takes the rest. */
extern const uint64_t commit_ms_bounds[COMMIT_MS_BUCKETS - 1];

struct node_status {
	bool registered;
	const char *problem;	  /* why locks and mounts have to wait, or NULL */
	bool halted;		  /* etcd was wiped or restored, and locking has stopped */
	uint64_t etcd_used_bytes; /* as of the last minute; 0 until it is known */
	/* The kernel's unanswered requests, those of fcntl aside, and the age of the oldest. */
	uint64_t waiting, oldest_wait_ms;

	/* The rest count from the node's start. */
	uint64_t requests; /* that the kernel could not grant by itself, those of fcntl aside */
	uint64_t commits;
	uint64_t commit_failures; /* attempts, each of which is repeated */
	/* From the first attempt to the reply. Each commit is in one bucket only. */
	uint64_t commit_ms_buckets[COMMIT_MS_BUCKETS], commit_ms_sum;
	uint64_t fences, fence_failures; /* this node's tries that gave proof, and that failed */
	uint64_t lease_losses;
};

struct volume_status {
	const char *name;
	const char *state; /* "mounting", "mounted" or "unmounting" */
	const char *problem;
	unsigned slot;
	uint32_t generation;
	bool is_keyless; /* it has enrolled, and put no key on the disk */
};

struct recovery_status {
	const char *volume, *node;
	const char *state;   /* "absent" (not yet doomed), "fencing" or "purging" */
	const char *failure; /* of this node's last attempt to fence it, or NULL */
	uint64_t age_ms;
};

/* The strings live until the node is next called. */
struct node_status node_status(const struct node *node);
bool node_volume_status(const struct node *node, size_t index, struct volume_status *status);
bool node_recovery_status(const struct node *node, size_t index, struct recovery_status *status);

struct drill_status {
	unsigned serial; /* 0 before the first drill */
	struct node_name victim;
	bool running;
	const struct fence_job *results; /* so far; they live until the node is next called */
	size_t result_count;
};

/* Tries each way to fence @victim on each volume that it shares. .error is 0 if that has begun. */
struct problem node_start_drill(struct node *node, const struct node_name *victim);
/* Of the latest drill. */
struct drill_status node_drill_status(const struct node *node);

#endif
