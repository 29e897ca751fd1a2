// SPDX-License-Identifier: Apache-2.0
/* The side of countdown.h that is loaded into the program, in front of the C library. */
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "support/countdown.h"

static countdown_t *countdown;

/* Past the sanitizers, which may not have started yet. */
__attribute__((constructor)) static void attach(void)
{
	long fd = syscall(SYS_openat, AT_FDCWD, getenv(COUNTDOWN_VARIABLE), O_RDWR);

	/* NOLINTNEXTLINE(performance-no-int-to-ptr): syscall() has one type for all results. */
	countdown = (countdown_t *)syscall(SYS_mmap, 0L, sizeof(*countdown), PROT_READ | PROT_WRITE,
					   MAP_SHARED, fd, 0L);
	syscall(SYS_close, fd);
}

static bool fails(void)
{
	if (!countdown || --*countdown)
		return false;
	errno = ENOMEM;
	return true;
}

#define FAILING(function, parameters, arguments)                                                   \
	void *function parameters                                                                  \
	{                                                                                          \
		static __typeof__(function) *_Atomic next;                                         \
                                                                                                   \
		if (!next)                                                                         \
			next = dlsym(RTLD_NEXT, #function);                                        \
		return fails() ? NULL : next arguments;                                            \
	}

FAILING(malloc, (size_t size), (size))
FAILING(calloc, (size_t nmemb, size_t size), (nmemb, size))
FAILING(realloc, (void *ptr, size_t size), (ptr, size))
FAILING(aligned_alloc, (size_t alignment, size_t size), (alignment, size))
