/* SPDX-License-Identifier: Apache-2.0 */
/* Who has a lockspace mounted, in which slot, and the changes that a member makes to that. */
#ifndef ETLM_CLUSTER_ROSTER_H
#define ETLM_CLUSTER_ROSTER_H

#include "cluster/identity.h"

/* Who has a slot. */
struct tenant {
	struct identity identity;
	uint64_t node_generation;
	struct fence_handle handle;
};

struct roster_slot {
	bool taken;
	struct tenant owner;
	int64_t revision; /* of the join */
	uint32_t joined;  /* the generation that its join began */
	uint32_t failed;  /* the generation that its last failure began, whoever had it; or 0 */
	/* Revisions: of its owner's last roll call, and of its last call or answer. */
	int64_t called, present;
	/* Its owner is fenced, and all locking waits until its keys are gone; or 0. */
	int64_t barrier_revision;
};

struct roster {
	uint32_t generation; /* 0 while the lockspace is empty */
	int64_t revision;    /* at which that generation began */
	bool damaged;
	unsigned last_slot;			  /* that any key mentions */
	struct roster_slot slots[ETLM_SLOTS + 1]; /* from 1 */
};

struct roster_change {
	enum {
		ROSTER_JOIN,
		ROSTER_FAIL, /* the slot's journal needs replaying */
		ROSTER_LEAVE,
		ROSTER_EVICT,	 /* FAIL and LEAVE at once, for a fenced node */
		ROSTER_DISSOLVE, /* the last one leaves, and all keys go */
	} kind;
	unsigned slot;
	uint32_t generation; /* that it begins */
	int64_t revision;    /* of the roster that it changes */
};

/* The slot that this very boot has, or 0. */
unsigned roster_slot_of(const struct roster *roster, const struct identity *boot);
bool roster_has_failed(const struct roster *roster, unsigned slot);

/* Takes the lowest free slot; .slot is 0 if there is none. */
struct roster_change roster_join(const struct roster *roster);
struct roster_change roster_fail(const struct roster *roster, unsigned slot);
struct roster_change roster_leave(const struct roster *roster, unsigned slot);
struct roster_change roster_evict(const struct roster *roster, unsigned slot);

bool roster_has_barrier(const struct roster *roster);
/*
 * An etcd that was restored from a snapshot has forgotten locks, and only their holders can tell.
 * So a node that may have missed a restore calls the roll, and its peers answer with a commit.
 */
bool roster_owes_answer(const struct roster *roster, unsigned slot);
bool roster_all_answered(const struct roster *roster, unsigned slot);

/* What to tell a kernel that last heard of generation @since. Fills all but the head. */
void roster_describe(const struct roster *roster, unsigned slot, uint32_t since,
		     struct etlm_members *members);

#endif
