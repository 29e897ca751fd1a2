/* SPDX-License-Identifier: Apache-2.0 */
/* What every write of a node compares: the cluster is the one it joined, and it is not fenced. */
#ifndef ETLM_ETCD_GUARD_H
#define ETLM_ETCD_GUARD_H

#include "cluster/identity.h"
#include "etcd/txn.h"

enum standing {
	STANDING_GOOD,
	STANDING_FENCED,  /* this boot is doomed, or another has taken its name */
	STANDING_REWOUND, /* etcd has lost some of this node's commits */
	STANDING_HALTED,  /* etcd has lost the cluster, or some node's commits */
};

enum guard_key {
	GUARD_FORMAT,
	GUARD_HALTED,
	GUARD_DOOM,
	GUARD_GENERATION,
	GUARD_SEQUENCE,
	GUARD_KEYS
};

struct guard {
	struct arena *arena;
	const char *keys[GUARD_KEYS];
	/* Set once the node has registered. The values live in .arena. */
	const char *format_value, *generation_value;
	uint64_t generation;
};

void guard_init(struct guard *guard, const char *cluster, const struct identity *self);
void guard_fini(struct guard *guard);

/* All but the sequence number, which is the committer's to compare. */
void guard_compare(const struct guard *guard, struct etcd_txn *txn);
/* Adds one read for each key, in their order. */
void guard_read(const struct guard *guard, struct etcd_branch *branch);
/* What those reads show, the sequence number aside. */
enum standing guard_judge(const struct guard *guard, const struct etcd_result *reads);

static inline bool guard_read_is(const struct etcd_result *read, const char *value)
{
	return read->count && !strcmp(read->kvs[0].value, value);
}

#endif
