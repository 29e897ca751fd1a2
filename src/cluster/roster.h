/* SPDX-License-Identifier: Apache-2.0 */
/* Who has a lockspace mounted, in which slot, and the changes that a member makes to that. */
#ifndef ETLM_CLUSTER_ROSTER_H
#define ETLM_CLUSTER_ROSTER_H

#include "cluster/identity.h"

struct roster_slot {
	bool taken;
	struct identity owner;
	uint32_t joined; /* the generation that its join began */
	uint32_t failed; /* the generation that its last failure began, whoever had it; or 0 */
};

struct roster {
	uint32_t generation; /* 0 while the lockspace is empty */
	int64_t revision;    /* at which that generation began */
	bool damaged;
	struct roster_slot slots[ETLM_SLOTS + 1]; /* from 1 */
};

struct roster_change {
	enum {
		ROSTER_JOIN,
		ROSTER_FAIL, /* the slot's journal needs replaying */
		ROSTER_LEAVE,
		ROSTER_DISSOLVE, /* the last one leaves, and all keys go */
	} kind;
	unsigned slot;
	uint32_t generation; /* that it begins */
	int64_t revision;    /* of the roster that it changes */
};

/* The slot that any boot of this node has, or 0. */
unsigned roster_slot_of(const struct roster *roster, const struct node_name *node);
bool roster_has_failed(const struct roster *roster, unsigned slot);

/* Takes the lowest free slot; .slot is 0 if there is none. */
struct roster_change roster_join(const struct roster *roster);
struct roster_change roster_fail(const struct roster *roster, unsigned slot);
struct roster_change roster_leave(const struct roster *roster, unsigned slot);

/* What to tell a kernel that last heard of generation @since. Fills all but the head. */
void roster_describe(const struct roster *roster, unsigned slot, uint32_t since,
		     struct etlm_members *members);

#endif
