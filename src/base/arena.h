/* SPDX-License-Identifier: Apache-2.0 */
/* Many small allocations that are freed together, on glibc's obstack. */
#ifndef ETLM_BASE_ARENA_H
#define ETLM_BASE_ARENA_H

#include <stddef.h>

struct arena;

struct arena *arena_new(void);
void arena_free(struct arena *arena);

/* None of these returns NULL. Memory is zeroed; a copy gains a terminating NUL. */
void *arena_alloc(struct arena *arena, size_t size);
char *arena_copy(struct arena *arena, const void *data, size_t size);
char *arena_printf(struct arena *arena, const char *format, ...)
	__attribute__((format(printf, 2, 3)));
/* NULL for NULL. */
char *arena_copy_text(struct arena *arena, const char *text);

#endif
