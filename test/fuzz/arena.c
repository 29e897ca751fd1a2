// SPDX-License-Identifier: Apache-2.0
/* Replaces base/arena.c with one allocation for each item, so that the sanitizer knows its end. */
#include "base/arena.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/must.h"

struct arena {
	void **items;
	size_t count;
};

struct arena *arena_new(void)
{
	return must_calloc(1, sizeof(struct arena));
}

void arena_free(struct arena *arena)
{
	if (!arena)
		return;
	while (arena->count)
		free(arena->items[--arena->count]);
	free(arena->items);
	free(arena);
}

static void *arena_keep(struct arena *arena, void *item)
{
	*APPEND(arena->items, arena->count) = item;
	return item;
}

void *arena_alloc(struct arena *arena, size_t size)
{
	return arena_keep(arena, must_calloc(size, 1));
}

char *arena_copy(struct arena *arena, const void *data, size_t size)
{
	return memcpy(arena_alloc(arena, size + 1), size ? data : "", size);
}

char *arena_printf(struct arena *arena, const char *format, ...)
{
	va_list args;
	char *text;

	va_start(args, format);
	ASSERT(vasprintf(&text, format, args) >= 0);
	va_end(args);
	return arena_keep(arena, text);
}
