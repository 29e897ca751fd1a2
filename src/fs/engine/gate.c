// SPDX-License-Identifier: Apache-2.0
#include "fs/engine/gate.h"

#include <utlist.h>

#include "base/fiber.h"

struct gate_waiter {
	bool exclusive, admitted;
	struct fiber_queue queue;
	struct gate_waiter *prev, *next;
};

static void gate_admit(struct gate *gate)
{
	struct gate_waiter *first;

	while ((first = gate->waiters) &&
	       (!gate->holders || (!gate->exclusive && !first->exclusive))) {
		DL_DELETE(gate->waiters, first);
		gate->holders++;
		gate->exclusive = first->exclusive;
		first->admitted = true;
		fiber_wake(&first->queue);
	}
}

void gate_enter(struct gate *gate, bool exclusive)
{
	struct gate_waiter waiter = { .exclusive = exclusive };

	DL_APPEND(gate->waiters, &waiter);
	gate_admit(gate);
	while (!waiter.admitted)
		fiber_wait(&waiter.queue, FIBER_FOREVER);
}

bool gate_try(struct gate *gate)
{
	if (gate->holders)
		return false;
	gate->holders = 1;
	gate->exclusive = true;
	return true;
}

void gate_share(struct gate *gate)
{
	gate->exclusive = false;
	gate_admit(gate);
}

void gate_leave(struct gate *gate)
{
	gate->holders--;
	gate_admit(gate);
}
