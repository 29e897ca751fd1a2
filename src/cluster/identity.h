/* SPDX-License-Identifier: Apache-2.0 */
/* Who a member is, and how it can be cut off. */
#ifndef ETLM_CLUSTER_IDENTITY_H
#define ETLM_CLUSTER_IDENTITY_H

#include "lock/state.h"

#define UUID_TEXT_BYTES 37
#define METHOD_NAME_BYTES 16

/* One run of one machine's kernel. All of it is letters, digits, '.', '-' and '_'. */
struct identity {
	struct node_name node;
	char boot[UUID_TEXT_BYTES];
	char machine[UUID_TEXT_BYTES]; /* from the hardware; empty if it has no trustworthy id */
};

static inline bool identity_is(const struct identity *a, const struct identity *b)
{
	return node_is(&a->node, &b->node) && !strcmp(a->boot, b->boot);
}

/*
 * One machine runs one kernel at a time, so @later proves that @earlier has stopped. The names
 * must agree too, since cloned guests can share a hardware id.
 */
static inline bool identity_replaces(const struct identity *later, const struct identity *earlier)
{
	return node_is(&later->node, &earlier->node) && later->machine[0] &&
	       !strcmp(later->machine, earlier->machine) && strcmp(later->boot, earlier->boot) != 0;
}

/* How to fence one boot on one volume. What is zero or empty does not apply. */
struct fence_handle {
	uint64_t key;	      /* its registration on the volume's disk */
	char plug[64];	      /* its name for the fence agent: printable ASCII without spaces */
	char instance[32];    /* its EC2 instance */
	uint32_t watchdog_ms; /* its watchdog has reset it this long after it was doomed */
	uint32_t timer_ms;    /* likewise, it has fenced itself; for etlmfs only */
};

#endif
