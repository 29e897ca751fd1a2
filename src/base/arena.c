// SPDX-License-Identifier: Apache-2.0
#include "base/arena.h"

#include <obstack.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"

#define obstack_chunk_alloc chunk_new
#define obstack_chunk_free free

struct arena {
	struct obstack stack;
};

static void *chunk_new(size_t size)
{
	return must_have(malloc(size));
}

struct arena *arena_new(void)
{
	struct arena *arena = must_calloc(1, sizeof(*arena));

	obstack_init(&arena->stack);
	return arena;
}

void arena_free(struct arena *arena)
{
	if (!arena)
		return;
	obstack_free(&arena->stack, NULL);
	free(arena);
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return memset(obstack_alloc(&arena->stack, (int)size), 0, size);
}

char *arena_copy(struct arena *arena, const void *data, size_t size)
{
	return obstack_copy0(&arena->stack, size ? data : "", (int)size);
}

char *arena_copy_text(struct arena *arena, const char *text)
{
	return text ? arena_copy(arena, text, strlen(text)) : NULL;
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	obstack_vprintf(&arena->stack, format, args);
	va_end(args);
	obstack_1grow(&arena->stack, '\0');
	return obstack_finish(&arena->stack);
}
