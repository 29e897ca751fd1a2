/* SPDX-License-Identifier: Apache-2.0 */
/* A queue of items of one type. It starts zeroed, and holds no memory while it is empty. */
#ifndef ETLM_TEST_SIM_FIFO_H
#define ETLM_TEST_SIM_FIFO_H

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"

struct fifo {
	char *items;
	size_t first, count;
};

static inline void fifo_push(struct fifo *fifo, const void *item, size_t size)
{
	fifo->items = must_extend(fifo->items, fifo->count, size);
	memcpy(fifo->items + fifo->count++ * size, item, size);
}

static inline bool fifo_pop(struct fifo *fifo, void *item, size_t size)
{
	if (!fifo->count)
		return false;
	memcpy(item, fifo->items + fifo->first++ * size, size);
	if (fifo->first == fifo->count) {
		free(fifo->items);
		*fifo = (struct fifo){ 0 };
	}
	return true;
}

#define PUSH(fifo, item) fifo_push(fifo, item, sizeof(*(item)))
#define POP(fifo, item) fifo_pop(fifo, item, sizeof(*(item)))

#endif
