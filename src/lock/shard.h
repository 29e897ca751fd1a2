/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The lock state machines for one worker's share of one lockspace. A shard compares what the
 * kernel holds and wants with what etcd is known to say, and works out what closes the gap.
 *
 * It has no I/O, clock or thread of its own: feed it inputs, then flush it.
 */
#ifndef ETLM_LOCK_SHARD_H
#define ETLM_LOCK_SHARD_H

#include "lock/batch.h"
#include "lock/records.h"

#define NEVER_MS UINT64_MAX

static inline void wake_at(uint64_t *wake_ms, uint64_t due_ms)
{
	if (due_ms < *wake_ms)
		*wake_ms = due_ms;
}

enum shard_input_kind {
	SHARD_RECORDS,	    /* .records, from the kernel */
	SHARD_WAIT_CHANGES, /* .waits: all changes up to .revision, in order */
	SHARD_WAIT_LIST,    /* .waits: all that there are at .revision */
	SHARD_OWN_CLAIM,    /* .range: etcd has a claim of ours, perhaps unknown to the kernel */
	SHARD_START,  /* .slot: the kernel's report is complete; nothing happens before this */
	SHARD_REVIEW, /* a node's locks may have gone, with nobody to pass them on */
	SHARD_RESULT, /* .batch */
	SHARD_LEAVE,  /* give up everything */
	SHARD_END,    /* the lockspace is no more */
};

/* The shard takes over the memory that this points to. */
struct shard_input {
	enum shard_input_kind kind;
	uint32_t space;
	struct records records;
	struct wait_list waits;
	int64_t revision;
	struct etlm_name range;
	unsigned slot;
	struct lock_batch *batch;
};

struct shard_output {
	uint32_t space;
	struct records records;
	struct lock_batch *batch; /* there is no next one until this comes back as a RESULT */
	uint64_t wake_ms;
	bool drained; /* once, after LEAVE: nothing of ours is left in etcd */
};

/* Which of @count shards a name belongs to. */
unsigned shard_of(struct etlm_name name, unsigned count);

struct shard *shard_new(uint32_t space, const struct node_name *self);
void shard_free(struct shard *shard);

/* @now_ms never decreases. */
void shard_receive(struct shard *shard, struct shard_input *input, uint64_t now_ms);
struct shard_output shard_flush(struct shard *shard, uint64_t now_ms);

/* For those that nobody will receive. */
void shard_input_fini(struct shard_input *input);
void shard_output_fini(struct shard_output *output);

#endif
