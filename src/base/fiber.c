// SPDX-License-Identifier: Apache-2.0
#include "base/fiber.h"

#include <sanitizer/asan_interface.h>
#include <sanitizer/tsan_interface.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <utlist.h>

#include "base/must.h"

#define STACK_BYTES ((size_t)512 * 1024)
#define GUARD_BYTES ((size_t)64 * 1024)
#define SPARE_FIBERS 256

struct fiber {
	struct fibers *fibers;
	ucontext_t context;
	char *stack;
	void *sanitizer;
	void (*run)(void *arg); /* NULL once it has returned */
	void *arg, *local;

	struct fiber_queue *queue;
	uint64_t until_ms;
	struct fiber *prev, *next;		 /* among the ready, the spare or a queue's */
	struct fiber *prev_parked, *next_parked; /* among the timed or the untimed */
};

struct fibers {
	ucontext_t context;
	const void *stack;
	size_t stack_bytes;
	void *sanitizer;

	uint64_t now_ms;
	struct fiber *ready, *spare;
	struct fiber *timed, *untimed; /* the first in the order of their times */
	size_t alive, spare_count;
};

static _Thread_local struct fiber *running;

/* The sanitizers must be told of every change of stack. */
#ifdef __SANITIZE_ADDRESS__
#define ASAN(call) call
#else
#define ASAN(call) ((void)0)
#endif
#ifdef __SANITIZE_THREAD__
#define TSAN(call) call
#else
#define TSAN(call) ((void)0)
#endif

/* Not swapcontext(), which AddressSanitizer warns of, and slows by clearing the whole stack. */
static void context_switch(ucontext_t *from, const ucontext_t *to)
{
	volatile bool resumed = false;

	getcontext(from);
	if (resumed)
		return;
	resumed = true;
	setcontext(to);
}

static void fiber_enter(struct fiber *fiber)
{
	struct fibers *fibers = fiber->fibers;
	__attribute__((unused)) void *frames;

	running = fiber;
	TSAN(fibers->sanitizer = __tsan_get_current_fiber());
	TSAN(__tsan_switch_to_fiber(fiber->sanitizer, 0));
	ASAN(__sanitizer_start_switch_fiber(&frames, fiber->stack, STACK_BYTES));
	context_switch(&fibers->context, &fiber->context);
	ASAN(__sanitizer_finish_switch_fiber(frames, NULL, NULL));
	running = NULL;
}

static void fiber_leave(struct fiber *fiber)
{
	struct fibers *fibers = fiber->fibers;
	__attribute__((unused)) void *frames;

	TSAN(__tsan_switch_to_fiber(fibers->sanitizer, 0));
	ASAN(__sanitizer_start_switch_fiber(&frames, fibers->stack, fibers->stack_bytes));
	context_switch(&fiber->context, &fibers->context);
	ASAN(__sanitizer_finish_switch_fiber(frames, &fibers->stack, &fibers->stack_bytes));
}

static void fiber_main(void)
{
	struct fiber *fiber = running;

	ASAN(__sanitizer_finish_switch_fiber(NULL, &fiber->fibers->stack,
					     &fiber->fibers->stack_bytes));
	for (;;) {
		fiber->run(fiber->arg);
		fiber->run = NULL;
		fiber_leave(fiber);
	}
}

static void fiber_prepare(struct fiber *fiber)
{
	getcontext(&fiber->context);
	fiber->context.uc_stack = (stack_t){ .ss_sp = fiber->stack, .ss_size = STACK_BYTES };
	makecontext(&fiber->context, fiber_main, 0);
}

static struct fiber *fiber_new(struct fibers *fibers)
{
	struct fiber *fiber = must_calloc(1, sizeof(*fiber));
	char *memory = mmap(NULL, GUARD_BYTES + STACK_BYTES, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK | MAP_NORESERVE, -1, 0);

	if (memory == MAP_FAILED || mprotect(memory, GUARD_BYTES, PROT_NONE))
		must_fail_for_memory();
	fiber->fibers = fibers;
	fiber->stack = memory + GUARD_BYTES;
	fiber_prepare(fiber);
	TSAN(fiber->sanitizer = __tsan_create_fiber(0));
	return fiber;
}

static void fiber_free(struct fiber *fiber)
{
	TSAN(__tsan_destroy_fiber(fiber->sanitizer));
	ASAN(__asan_unpoison_memory_region(fiber->stack, STACK_BYTES));
	munmap(fiber->stack - GUARD_BYTES, GUARD_BYTES + STACK_BYTES);
	free(fiber);
}

struct fibers *fibers_new(void)
{
	return must_calloc(1, sizeof(struct fibers));
}

void fibers_free(struct fibers *fibers)
{
	struct fiber *fiber, *next;

	ASSERT(!fibers->alive);
	LL_FOREACH_SAFE(fibers->spare, fiber, next)
		fiber_free(fiber);
	free(fibers);
}

void fibers_spawn(struct fibers *fibers, void (*run)(void *arg), void *arg)
{
	struct fiber *fiber = fibers->spare;

	if (fiber) {
		fibers->spare = fiber->next;
		fibers->spare_count--;
	} else {
		fiber = fiber_new(fibers);
	}
	fiber->run = run;
	fiber->arg = arg;
	fiber->local = NULL;
	fibers->alive++;
	DL_APPEND(fibers->ready, fiber);
}

static void fiber_retire(struct fiber *fiber)
{
	struct fibers *fibers = fiber->fibers;

	fibers->alive--;
	if (fibers->spare_count == SPARE_FIBERS) {
		fiber_free(fiber);
		return;
	}
	LL_PREPEND(fibers->spare, fiber);
	fibers->spare_count++;
}

static void fiber_make_ready(struct fiber *fiber)
{
	struct fibers *fibers = fiber->fibers;

	if (fiber->queue)
		DL_DELETE(fiber->queue->waiters, fiber);
	if (fiber->until_ms == FIBER_FOREVER)
		DL_DELETE2(fibers->untimed, fiber, prev_parked, next_parked);
	else
		DL_DELETE2(fibers->timed, fiber, prev_parked, next_parked);
	DL_APPEND(fibers->ready, fiber);
}

uint64_t fibers_run(struct fibers *fibers, uint64_t now_ms)
{
	ASSERT(!running);
	fibers->now_ms = now_ms;
	while (fibers->timed && fibers->timed->until_ms <= now_ms)
		fiber_make_ready(fibers->timed);
	while (fibers->ready) {
		struct fiber *fiber = fibers->ready;

		DL_DELETE(fibers->ready, fiber);
		fiber_enter(fiber);
		if (!fiber->run)
			fiber_retire(fiber);
	}
	return fibers->timed ? fibers->timed->until_ms : FIBER_FOREVER;
}

void fibers_wake_all(struct fibers *fibers)
{
	while (fibers->timed)
		fiber_make_ready(fibers->timed);
	while (fibers->untimed)
		fiber_make_ready(fibers->untimed);
}

size_t fibers_alive(const struct fibers *fibers)
{
	return fibers->alive;
}

uint64_t fibers_now_ms(const struct fibers *fibers)
{
	return fibers->now_ms;
}

static int fiber_is_later(const struct fiber *a, const struct fiber *b)
{
	return a->until_ms > b->until_ms ? 1 : -1;
}

void fiber_wait(struct fiber_queue *queue, uint64_t until_ms)
{
	struct fiber *fiber = running;
	struct fibers *fibers = fiber->fibers;

	fiber->queue = queue;
	fiber->until_ms = until_ms;
	if (queue)
		DL_APPEND(queue->waiters, fiber);
	if (until_ms == FIBER_FOREVER)
		DL_APPEND2(fibers->untimed, fiber, prev_parked, next_parked);
	else
		DL_INSERT_INORDER2(fibers->timed, fiber, fiber_is_later, prev_parked, next_parked);
	fiber_leave(fiber);
}

void fiber_wake(struct fiber_queue *queue)
{
	while (queue->waiters)
		fiber_make_ready(queue->waiters);
}

void **fiber_local(void)
{
	return &running->local;
}
