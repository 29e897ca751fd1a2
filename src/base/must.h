/* SPDX-License-Identifier: Apache-2.0 */
/* Assertions and allocations that end the process rather than fail. */
#ifndef ETLM_BASE_MUST_H
#define ETLM_BASE_MUST_H

#include <stddef.h>

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
/* For sorting: -1, 0 or 1. */
#define ORDER(a, b) (((a) > (b)) - ((a) < (b)))

/* For our own invariants only. It stays in release builds. */
#define ASSERT(condition) ((condition) ? (void)0 : must_fail(__FILE__, __LINE__, #condition))

/* ENOMEM's number. To fsck's callers it says that the check has failed. */
#define EXIT_NO_MEMORY 12

_Noreturn void must_fail(const char *file, int line, const char *what);

/*
 * The kernel and etcd hold all state that matters, so a process without memory does best to end
 * and start again. This says so and exits with EXIT_NO_MEMORY, at once and from any thread.
 */
_Noreturn void must_fail_for_memory(void);

/* Returns the result of an allocation, unless that is NULL. */
void *must_have(void *memory) __attribute__((returns_nonnull));
void *must_calloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *must_resize(void *array, size_t count, size_t size) __attribute__((returns_nonnull));
char *must_copy_text(const char *text) __attribute__((returns_nonnull));

/* Grows a heap array by one zeroed element and yields a pointer to it. */
#define APPEND(array, count)                                                                       \
	((array) = must_extend((array), (count), sizeof(*(array))), &(array)[(count)++])

void *must_extend(void *array, size_t count, size_t size) __attribute__((returns_nonnull));

#endif
