/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The byte-range locks of one file. It is an entry, for its waits, timers and turns, with this
 * beside it. A node has the bytes of its claim and of its granted waits, and no others.
 */
#ifndef ETLM_LOCK_FILE_H
#define ETLM_LOCK_FILE_H

#include "lock/internal.h"

/* One of the kernel's requests, until the kernel says that it is over. */
struct want {
	uint64_t serial;
	struct etlm_extent bytes; /* asked for; once answered, granted, or else in NL */
	bool waits, answered;
};

/* A peer's wait, as put to the kernel. */
struct demand {
	uint64_t serial;
	struct lock_wait wait;
	enum etlm_bytes_state objection; /* HELD, FULL, or WAITS for none */
	struct etlm_extent held;
	uint32_t pid;
};

struct file {
	/* The kernel's side. */
	struct etlm_extents cached;
	struct etlm_extents usable; /* .cached, and the grants that may yet reach it */
	struct want *wants;
	struct demand *demands;
	size_t want_count, demand_count;

	/* etcd's side. Only this node's commits take anything away from the first two. */
	struct etlm_extents published; /* our claim */
	struct etlm_extents owned;     /* with the grants that we know of; covers .usable */
	struct file_claim *claims;     /* peers'; they are not watched */
	size_t claim_count;
	int64_t claims_revision;

	uint64_t retry_ms; /* when a wait that holds others back stops doing so; 0 for none */
};

static inline bool entry_is_file(const struct entry *entry)
{
	return entry->name.type == ETLM_PLOCK;
}

/* file.c: what the kernel and etcd say of a file, and what the kernel is told */
void file_destroy(struct file *file);
struct want *file_open_want(const struct file *file, uint64_t serial);
struct demand *file_demand(const struct file *file, const struct lock_wait *wait);
void file_take_record(struct shard *shard, const union etlm_record *record);
void file_take_result(struct shard *shard, const struct file_step *step, int64_t revision);
void file_react(struct shard *shard, struct entry *entry);

/* file_queue.c: the rules by which bytes are granted */
void file_queue_serve(const struct shard *shard, struct entry *entry,
		      const struct wait_list *unqueued, struct file_step *step);

/* file_plan.c: the step for etcd, if one is needed. The batch has room. May free the entry. */
void file_plan(struct shard *shard, struct entry *entry, struct lock_batch *batch);

#endif
