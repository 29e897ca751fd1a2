/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What this node knows of the preemptions of a key. A disk may drop the key at once and only then
 * drain the victim's writes, and it tells none but the sender when it has. Any thread may call
 * these.
 */
#ifndef ETLM_FENCE_PREEMPTIONS_H
#define ETLM_FENCE_PREEMPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "fence/site.h"

/* The caller's, and left alone from begin to end. */
struct preemption {
	const char *disk_id;
	uint64_t victim;
	bool succeeded; /* set before the end */
	struct preemption *next;
};

void preemption_begin(struct preemption *preemption);
void preemption_end(const struct site *site, struct preemption *preemption);
/* Whether the disk has yet to answer one that this process sent. */
bool preemption_is_outstanding(const char *disk_id, uint64_t victim);
/*
 * For a key that is gone: the ms until the victim's writes count as drained, or a negative errno.
 * Unless a preemption has succeeded in this boot, the wait starts with the first call.
 */
int preemption_wait_ms(const struct site *site, const char *disk_id, uint64_t victim);

#endif
