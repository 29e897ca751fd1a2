// SPDX-License-Identifier: Apache-2.0
#include "base/must.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

void must_fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
	abort();
}

void *must_calloc(size_t count, size_t size)
{
	void *memory = calloc(count ? count : 1, size);

	ASSERT(memory);
	return memory;
}

void *must_resize(void *array, size_t count, size_t size)
{
	void *memory = reallocarray(array, count ? count : 1, size);

	ASSERT(memory);
	return memory;
}

void *must_extend(void *array, size_t count, size_t size)
{
	/* Doubling at each power of two needs no record of the capacity. */
	if ((count & (count - 1)) == 0)
		array = must_resize(array, 2 * count, size);
	memset((char *)array + count * size, 0, size);
	return array;
}

char *must_copy_text(const char *text)
{
	char *copy = strdup(text);

	ASSERT(copy);
	return copy;
}
