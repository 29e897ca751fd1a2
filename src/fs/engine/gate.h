/* SPDX-License-Identifier: Apache-2.0 */
/* A lock among the fibers of one node, shared or exclusive, granted in order. */
#ifndef ETLM_FS_ENGINE_GATE_H
#define ETLM_FS_ENGINE_GATE_H

#include <stdbool.h>

/* Starts zeroed. */
struct gate {
	unsigned holders;
	bool exclusive;
	struct gate_waiter *waiters;
};

void gate_enter(struct gate *gate, bool exclusive);
/* Enters exclusively, if that takes no wait. */
bool gate_try(struct gate *gate);
/* The exclusive holder lets sharers in. */
void gate_share(struct gate *gate);
void gate_leave(struct gate *gate);

#endif
