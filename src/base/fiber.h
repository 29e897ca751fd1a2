/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Fibers: calls that wait without a thread. All fibers of a scheduler run on the thread that polls
 * it, one at a time and in a repeatable order, and lose the thread only where they wait.
 */
#ifndef ETLM_BASE_FIBER_H
#define ETLM_BASE_FIBER_H

#include <stddef.h>
#include <stdint.h>

#define FIBER_FOREVER UINT64_MAX

struct fiber;

/* Those who wait for one thing. Starts zeroed. */
struct fiber_queue {
	struct fiber *waiters;
};

struct fibers *fibers_new(void);
/* All fibers have returned. */
void fibers_free(struct fibers *fibers);

/* The fiber starts in the next fibers_run(), or later in this one. */
void fibers_spawn(struct fibers *fibers, void (*run)(void *arg), void *arg);
/* Runs until all fibers wait. Returns when to call again, if nothing wakes one before. */
uint64_t fibers_run(struct fibers *fibers, uint64_t now_ms);
/* Ends every wait, for a shutdown. */
void fibers_wake_all(struct fibers *fibers);
size_t fibers_alive(const struct fibers *fibers);
/* As given to the latest fibers_run(). */
uint64_t fibers_now_ms(const struct fibers *fibers);

/*
 * On a fiber only. Returns once @queue, which may be NULL, is woken or the time has come, and may
 * return sooner: check the condition in a loop.
 */
void fiber_wait(struct fiber_queue *queue, uint64_t until_ms);
/* On a fiber or off. */
void fiber_wake(struct fiber_queue *queue);

/* One pointer that belongs to the running fiber, and starts as NULL. */
void **fiber_local(void);

#endif
