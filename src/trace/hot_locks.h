/* SPDX-License-Identifier: Apache-2.0 */
/* Finds the locks that requests spent the most time on. */
#ifndef ETLM_TRACE_HOT_LOCKS_H
#define ETLM_TRACE_HOT_LOCKS_H

#include <jansson.h>

#include "latency.h"

#define HOT_LOCKS_SHOWN 10
/* At this many, the colder half is forgotten. */
#define HOT_LOCKS_KEPT 65536

/* Zeroed, it is empty. */
struct hot_locks {
	struct hot_lock *table;
};

void hot_locks_fini(struct hot_locks *locks);
void hot_locks_add(struct hot_locks *locks, const struct latency_event *event);
/* The hottest first. */
json_t *hot_locks_describe(struct hot_locks *locks);

#endif
