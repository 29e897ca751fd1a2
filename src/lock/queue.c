// SPDX-License-Identifier: Apache-2.0
#include "lock/queue.h"

#include <stdlib.h>

#include "base/must.h"

void queue_fini(struct queue *queue)
{
	free(queue->occupants);
	free(queue->contenders);
}

void queue_set_hold(struct queue *queue, const struct node_name *node, unsigned mode)
{
	for (size_t i = 0; i < queue->occupant_count; i++) {
		struct occupant *occupant = &queue->occupants[i];

		if (occupant->kind == BY_HOLD && node_is(occupant->node, node)) {
			occupant->mode = mode;
			return;
		}
	}
	if (mode != ETLM_NL)
		*APPEND(queue->occupants, queue->occupant_count) =
			(struct occupant){ node, mode, BY_HOLD };
}

void queue_add_claim(struct queue *queue, const struct node_name *node, unsigned mode)
{
	if (mode != ETLM_NL)
		*APPEND(queue->occupants, queue->occupant_count) =
			(struct occupant){ node, mode, BY_CLAIM };
}

void queue_add_wait(struct queue *queue, const struct lock_wait *wait)
{
	queue_set_hold(queue, &wait->node, wait->held);
	(APPEND(queue->contenders, queue->contender_count))->wait = wait;
}

/*
 * Conversions go first. One from NL has given the lock up, so it goes with the new requests:
 * otherwise two nodes could pass a lock between them for ever while a third waits.
 */
static int service_class(const struct lock_wait *wait)
{
	if (wait->state != WAIT_QUEUED)
		return 2;
	return wait->held == ETLM_NL;
}

int queue_order(const struct lock_wait *a, const struct lock_wait *b)
{
	if (service_class(a) != service_class(b))
		return service_class(a) - service_class(b);
	return ORDER(a->revision, b->revision);
}

static int service_order(const void *left, const void *right)
{
	return queue_order(((const struct contender *)left)->wait,
			   ((const struct contender *)right)->wait);
}

static unsigned conflicts_of(const struct queue *queue, const struct lock_wait *wait)
{
	unsigned obstacles = 0;

	for (size_t i = 0; i < queue->occupant_count; i++) {
		const struct occupant *occupant = &queue->occupants[i];

		if (!etlm_compatible(occupant->mode, wait->wanted) &&
		    !node_is(occupant->node, &wait->node))
			obstacles |= occupant->kind;
	}
	return obstacles;
}

void queue_serve(struct queue *queue)
{
	bool someone_waits = false;

	if (queue->contender_count > 1)
		qsort(queue->contenders, queue->contender_count, sizeof(*queue->contenders),
		      service_order);

	for (size_t i = 0; i < queue->contender_count; i++) {
		struct contender *contender = &queue->contenders[i];
		const struct lock_wait *wait = contender->wait;
		bool queued = wait->state == WAIT_QUEUED;

		if (contender->served)
			continue;
		contender->obstacles = conflicts_of(queue, wait);
		/* A converting try overtakes, as it does in DLM. */
		if (someone_waits && (queued || !wait->converts))
			contender->obstacles |= BY_QUEUE;
		contender->served = !contender->obstacles;
		if (contender->served)
			queue_set_hold(queue, &wait->node, wait->wanted);
		else if (queued)
			someone_waits = true;
	}
}

bool queue_deadlocks(const struct lock_wait *conversion, const struct lock_wait *other)
{
	return conversion->state == WAIT_QUEUED && other->state == WAIT_QUEUED && other->converts &&
	       other->revision < conversion->revision &&
	       !etlm_compatible(conversion->held, other->wanted);
}
