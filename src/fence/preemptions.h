/* SPDX-License-Identifier: Apache-2.0 */
/*
 * This process's preemptions that a disk has yet to answer. A disk may drop the key at once and
 * only then drain the victim's writes. Any thread may call these.
 */
#ifndef ETLM_FENCE_PREEMPTIONS_H
#define ETLM_FENCE_PREEMPTIONS_H

#include <stdbool.h>
#include <stdint.h>

/* The caller's, and left alone from begin to end. */
struct preemption {
	const char *disk_id;
	uint64_t victim;
	struct preemption *next;
};

void preemption_begin(struct preemption *preemption);
void preemption_end(struct preemption *preemption);
bool preemption_is_outstanding(const char *disk_id, uint64_t victim);

#endif
