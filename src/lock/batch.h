/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a shard wants committed, and what came of it. The steps of a batch go in one transaction
 * and succeed or fail one by one. Each reads back the keys that it is about.
 */
#ifndef ETLM_LOCK_BATCH_H
#define ETLM_LOCK_BATCH_H

#include "base/arena.h"
#include "lock/state.h"

/* These keep a commit within etcd's limit on nested operations. */
#define BATCH_STEPS 48
#define STEP_ANSWERS 12
#define FILE_STEP_ITEMS 8

#define NO_REVISION (-1)

struct wait_list {
	struct lock_wait *items; /* in key order, so those of one name are adjacent */
	size_t count;
};

struct hold_list {
	struct lock_hold *items;
	size_t count;
};

/* What becomes of this node's own keys. */
struct own_keys {
	uint8_t mode;
	uint64_t request; /* not 0: the hold is granted to this request */
	enum { WAIT_KEEP, WAIT_PUT, WAIT_DELETE } wait;
};

struct name_step {
	struct etlm_name name;
	uint64_t version; /* of the kernel's lock, when this was planned */

	/* The condition. Each answered wait must be unchanged, too. */
	unsigned forbidden_modes; /* held by nobody but this node and those granted */
	int64_t waits_revision, claims_revision, lvb_revision; /* nothing written since */
	int64_t own_wait_revision;

	uint8_t mode_before;
	struct own_keys then, otherwise;
	struct lock_wait wait;	   /* for WAIT_PUT */
	struct etlm_lvb lvb_write; /* in either case, unless ABSENT */
	struct wait_list answers;  /* with their new states and old revisions */

	struct {
		struct hold_list holds;
		struct wait_list waits;
		struct etlm_lvb lvb;
		bool damaged; /* a hold or the value block is unreadable */
	} found;
	struct name_step *next;
};

enum range_action {
	RANGE_LOOK,  /* reads the claims */
	RANGE_CHECK, /* and the waits */
	RANGE_LOWER, /* after writing .claim */
	RANGE_WIDEN, /* and the holds, after writing .claim if nothing else has been written */
};

/* Runs after all name steps. */
struct range_step {
	struct etlm_name name;
	enum range_action action;
	struct etlm_claim *claim;
	int64_t claims_revision, survey_revision; /* WIDEN: for claims; for holds and waits */

	struct {
		bool succeeded;
		struct lock_claim *claims;
		size_t claim_count;
		struct hold_list holds;
		struct wait_list waits;
	} found;
	struct range_step *next;
};

struct file_grant {
	struct lock_wait wait; /* live */
	struct etlm_extent bytes;
	/* This node has had all of them in that mode, so no peer's claim can be in the way. */
	bool gift;
};

static inline struct lock_wait file_grant_as_wait(const struct file_grant *grant)
{
	struct lock_wait answer = grant->wait;

	answer.state = WAIT_GRANTED;
	answer.bytes = grant->bytes;
	return answer;
}

/* Each grant to a peer and each refusal stands or falls by itself, and the takes together. */
struct file_step {
	struct etlm_name name;
	int64_t claims_revision, waits_revision; /* what is known of the file */
	bool waiting; /* a wait of ours stays live, and a peer may have granted it */

	bool writes_claim;
	struct etlm_extents claim, claim_if_taken;
	struct wait_list puts, drops; /* our own */
	struct wait_list refusals;    /* with their new values and old revisions */
	struct file_grant grants[FILE_STEP_ITEMS], takes[FILE_STEP_ITEMS];
	size_t grant_count, take_count;

	struct {
		bool taken;
		struct file_claim *claims;
		size_t claim_count;
		struct wait_list waits;
		bool damaged; /* a claim is unreadable */
	} found;
	struct file_step *next;
};

struct lock_batch {
	struct arena *arena; /* holds the batch and all that it points to */
	struct name_step *names;
	struct range_step *ranges;
	struct file_step *files;
	size_t step_count;
	/* Of the commit. 0 if it is over and may or may not have landed; then nothing is found. */
	int64_t revision;
};

#endif
