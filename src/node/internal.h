/* SPDX-License-Identifier: Apache-2.0 */
/* What the node's files share. */
#ifndef ETLM_NODE_INTERNAL_H
#define ETLM_NODE_INTERNAL_H

#include "cluster/fence_record.h"
#include "etcd/purge.h"
#include "node/meter.h"
#include "node/session.h"

enum job_state { JOB_NOT_STARTED, JOB_RUNNING, JOB_DONE };

/* What a recovery will add to the cluster's history. */
struct history_entry {
	struct fence_record record;
	int64_t oldest_kept; /* the number below which records then go; or 0 */
};

/* This node's part in removing one absent member from one volume. */
struct recovery {
	struct volume *volume;
	unsigned slot;
	struct tenant victim;
	int64_t slot_revision;
	uint64_t since_ms, retry_ms;
	uint64_t doom_seen_ms; /* or 0 */
	struct doom doom;      /* as last seen */
	bool busy;	       /* with a call, a commit or a job */
	bool cutting_off;
	bool wants_lock;
	/* Anew for each try: a fencer that was paused must not go on to stop the victim's next
	 * boot. */
	bool has_won;
	unsigned tries;
	enum fence_proof proof;
	struct history_entry history;
	bool logged_start, logged_wait, logged_proof;
	struct purge purge;
	unsigned purge_calls; /* under way */
	const char *state;    /* for the operator */
	char failure[200];
	struct recovery *next;
};

/* A slot as the log last had it. */
struct logged_slot {
	int64_t revision; /* of the join; 0 while it is free */
	struct identity owner;
};

/* The search for the claims that an earlier daemon has left. */
struct inheritance {
	struct paging paging;
	bool reading;
	int64_t floor; /* a page older than this was served by a member that lags */
	uint64_t retry_ms;
};

/* One mount of one lockspace, from the kernel's MOUNT to our LEFT. */
struct volume {
	struct node *node;
	struct etlm_mount mount; /* as the kernel knows it */
	struct arena *arena;
	const char *prefix;
	uint64_t since_ms;
	struct problem problem;
	struct volume *next;

	/* The kernel's side. */
	bool synced, refused, closed, abandoned, withdrawn;
	struct records for_workers[NODE_MAX_WORKERS];
	struct request_meter request_meter;

	/* etcd's side. */
	struct feed feed; /* of the roster and the waits */
	struct roster roster;
	struct inheritance inheritance;
	bool may_have_slot;
	unsigned changing_roster; /* commits in flight */
	bool has_called;
	unsigned called_after; /* this many of the session's failures */
	uint64_t called_ms;
	struct logged_slot *logged_slots; /* NULL until the first roster */

	/* The shards' side. */
	bool started, leaving, ended;
	unsigned drained, batches_in_flight;
	struct lock_batch *parked[NODE_MAX_WORKERS];

	/* Fencing. */
	enum job_state enrolment, retirement;
	uint64_t enrol_ms;
	struct fence_handle handle;
	struct problem fencing_problem;
	struct recovery *recoveries;
	int64_t seen_present[ETLM_SLOTS +
			     1]; /* the join of each slot's owner, if we have seen it alive */
};

/* Of the keys that retirements have left on disks. */
struct release {
	bool due, running;
	uint64_t retry_ms; /* 0 unless the last try failed */
};

/* One job at a time, through each way for each of the victim's slots. */
struct drill {
	struct drill_status status;
	struct fence_job *targets, *results;
	size_t target_count, next_target;
};

struct node {
	struct node_options options;
	struct node_driver *driver;
	struct etcd_transport *transport;
	struct session session;
	struct volume *volumes; /* oldest first */
	struct records to_kernel;
	struct problem problem;
	bool releasing_fence;
	struct release release;
	struct drill drill;
	uint64_t now_ms;
	struct commit_meter commit_meter;
	uint64_t requests, fences, fence_failures;
};

/* volume.c: the life of a mount */
struct volume *volume_new(struct node *node, const struct etlm_mount *mount);
void volume_free(struct volume *volume);
void volume_tell_shard(struct volume *volume, unsigned worker, struct shard_input input);
void volume_tell_shards(struct volume *volume, struct shard_input input);
/* The record is the caller's to fill. */
union etlm_record *volume_tell_kernel(struct volume *volume, enum etlm_kind kind);
/* Does nothing once the mount has succeeded. */
void volume_refuse(struct volume *volume, const struct problem *problem);
void volume_invalidate(struct volume *volume);
struct fence_job volume_job(const struct volume *volume, enum fence_job_kind kind);
void volume_take_job(struct volume *volume, const struct fence_job *job);
/* May free the volume. */
uint64_t volume_poll(struct volume *volume);

/* tenancy.c: joining and leaving */
/* Tells the kernel of a newly listed roster. False if nothing can be built on it. */
bool tenancy_take_roster(struct volume *volume);
/* Only while the feed is current and no change of the roster is in flight. */
void tenancy_advance(struct volume *volume);

/* enrolment.c: getting ready to fence and be fenced */
uint64_t enrolment_poll(struct volume *volume);
void enrolment_take_job(struct volume *volume, const struct fence_job *job);

/* retirement.c: undoing an enrolment */
/* For a volume that has left. True once that is done. */
bool retirement_advance(struct volume *volume);
void retirement_take_job(struct volume *volume, const struct fence_job *job);
uint64_t release_poll(struct node *node);
void release_take_job(struct node *node, const struct fence_job *job);

/* listing.c: what the feed brings */
void listing_init(struct volume *volume);

/* inheritance.c: the claims that an earlier daemon has left */
void inheritance_init(struct volume *volume);
uint64_t inheritance_poll(struct volume *volume);
/* The shards must not start before. */
bool inheritance_is_known(const struct volume *volume);

/* batches.c: the shards' commits */
void batches_submit(struct volume *volume);

/* chronicle.c: the log's lines on who comes and goes */
void chronicle_take_roster(struct volume *volume);

/* drill.c: trying the ways to fence without fencing */
void drill_take_job(struct node *node, const struct fence_job *job);
void drill_fini(struct drill *drill);

/* history.c: the record of fences */
/* Adds a last operation to a transaction that wins a fence, whose reply the next one takes. */
void history_request(struct etcd_txn *txn, const char *cluster);
void history_take_win(struct history_entry *entry, const char *cluster,
		      const struct etcd_reply *reply);
void history_write(const struct history_entry *entry, const char *cluster, struct etcd_txn *txn);

/* recovery.c: fencing absent members and purging their keys */
void recoveries_review(struct volume *volume, bool takes_part);
uint64_t recoveries_poll(struct volume *volume);
void recoveries_take_job(struct volume *volume, const struct fence_job *job);
void recoveries_release_fence(struct node *node);
/* Takes it out of the list in which @link points to it. */
void recovery_free(struct recovery **link);

#endif
