/* SPDX-License-Identifier: Apache-2.0 */
/* What "etlm why" asks of every node, and the keys that carry questions and answers. */
#ifndef ETLM_INSPECT_QUESTION_H
#define ETLM_INSPECT_QUESTION_H

#include "base/arena.h"
#include "inspect/lock_id.h"

#define QUESTION_MAX_INTERESTS 128
#define QUESTION_MAX_BUDGET_MS 30000

/* Asks for the users of a lock; of an fcntl lock, for those that conflict with .bytes. */
struct interest {
	struct lock_id id; /* an empty volume stands for all */
	struct etlm_extent bytes;
};

/* A node always tells what its processes wait for. The interests add what its peers wait for. */
struct question {
	struct node_name asker;
	unsigned budget_ms; /* for looking */
	size_t count;
	struct interest interests[QUESTION_MAX_INTERESTS]; /* the most urgent first */
};

/* False if it is new and there is no room. */
bool question_add(struct question *question, const struct interest *interest);
/* The index of the first interest that matches, or the count of them. */
size_t question_rank(const struct question *question, const struct lock_id *id,
		     struct etlm_extent bytes);

const char *question_encode(struct arena *arena, const struct question *question);
bool question_decode(struct question *question, const char *text, size_t size);

/* A question goes by the lease that it and its answers are on. */
const char *question_prefix(struct arena *arena, const char *cluster);
const char *question_key(struct arena *arena, const char *cluster, int64_t lease);
/* The node's name follows. */
const char *answer_prefix(struct arena *arena, const char *cluster, int64_t lease);

/* Writes @json on one line, and releases it. */
const char *inquiry_value(struct arena *arena, json_t *json);

#endif
