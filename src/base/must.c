// SPDX-License-Identifier: Apache-2.0
#include "base/must.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define LAST_WORDS_MS 100

void must_fail(const char *file, int line, const char *what)
{
	fprintf(stderr, "%s:%d: failed: %s\n", file, line, what);
	abort();
}

void must_fail_for_memory(void)
{
	static const char line[] = "error: out of memory\n";

	/* Not through the log, whose thread needs memory. A full pipe must not keep us alive. */
	if (poll(&(struct pollfd){ .fd = STDERR_FILENO, .events = POLLOUT }, 1, LAST_WORDS_MS) > 0)
		(void)!write(STDERR_FILENO, line, sizeof(line) - 1);
	_exit(EXIT_NO_MEMORY);
}

void *must_have(void *memory)
{
	if (!memory)
		must_fail_for_memory();
	return memory;
}

void *must_calloc(size_t count, size_t size)
{
	return must_have(calloc(count ? count : 1, size));
}

void *must_resize(void *array, size_t count, size_t size)
{
	return must_have(reallocarray(array, count ? count : 1, size));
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
	return must_have(strdup(text));
}
