/* SPDX-License-Identifier: Apache-2.0 */
/* The rules by which requests for one name are granted. */
#ifndef ETLM_LOCK_QUEUE_H
#define ETLM_LOCK_QUEUE_H

#include "lock/state.h"

enum obstacle {
	BY_HOLD = ETLM_BIT(0),
	BY_CLAIM = ETLM_BIT(1),
	BY_QUEUE = ETLM_BIT(2),
};

struct occupant {
	const struct node_name *node;
	uint8_t mode;
	enum obstacle kind;
};

struct contender {
	const struct lock_wait *wait;
	unsigned obstacles; /* none: it can be granted, with all those before it that can */
	bool served;
};

/* Starts zeroed, and points into whatever it is given. */
struct queue {
	struct occupant *occupants;
	struct contender *contenders;
	size_t occupant_count, contender_count;
};

void queue_fini(struct queue *queue);

/* Replaces what was said of this node's hold before. */
void queue_set_hold(struct queue *queue, const struct node_name *node, unsigned mode);
void queue_add_claim(struct queue *queue, const struct node_name *node, unsigned mode);
/* @wait is live. It also says what its node holds. */
void queue_add_wait(struct queue *queue, const struct lock_wait *wait);

/* Below zero if @a is served first. Both are live. */
int queue_order(const struct lock_wait *a, const struct lock_wait *b);

/* Puts the contenders in the order of service, and finds what stops each. Those that an
 * earlier call has served stay served. */
void queue_serve(struct queue *queue);

/* Whether @conversion must give way to @other, which cannot be granted while it keeps its mode. */
bool queue_deadlocks(const struct lock_wait *conversion, const struct lock_wait *other);

#endif
