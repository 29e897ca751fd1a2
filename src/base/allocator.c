// SPDX-License-Identifier: Apache-2.0
/*
 * Stands in front of malloc() and its kin, so that no allocation fails in the program or in any of
 * its libraries. Some would hide that: glob() finds no disks, and jansson leaves a field out.
 */
#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "base/must.h"

/* Libraries allocate before any constructor of ours has run. */
static void *find_next(void *_Atomic *known, const char *name)
{
	if (!*known)
		*known = dlsym(RTLD_NEXT, name);
	return *known;
}

#define NEXT(function) ((__typeof__(function) *)find_next(&next, #function))

/* Not must_have(), which is built with the sanitizers, and they allocate as they start. */
static void *insist(void *memory)
{
	if (!memory)
		must_fail_for_memory();
	return memory;
}

void *malloc(size_t size)
{
	static void *_Atomic next;

	return insist(NEXT(malloc)(size));
}

void *calloc(size_t nmemb, size_t size)
{
	static void *_Atomic next;

	return insist(NEXT(calloc)(nmemb, size));
}

void *realloc(void *ptr, size_t size)
{
	static void *_Atomic next;
	void *resized = NEXT(realloc)(ptr, size);

	return size ? insist(resized) : resized;
}

void *aligned_alloc(size_t alignment, size_t size)
{
	static void *_Atomic next;

	return insist(NEXT(aligned_alloc)(alignment, size));
}

int posix_memalign(void **memptr, size_t alignment, size_t size)
{
	static void *_Atomic next;
	int error = NEXT(posix_memalign)(memptr, alignment, size);

	if (error == ENOMEM)
		must_fail_for_memory();
	return error;
}
