/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Who wrote what to one file, and when, while calls overlap and some are lost. The file is made of
 * cells, each of which names the write that it comes from. Times are counts of events.
 */
#ifndef ETLM_TEST_FS_SIM_ANNALS_H
#define ETLM_TEST_FS_SIM_ANNALS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define CELL_BYTES 512
#define NOT_YET UINT64_MAX

struct annal {
	enum { ANNAL_WRITE, ANNAL_ZEROS, ANNAL_APPEND } kind;
	uint64_t first, count; /* cells */
	const void *writer;    /* its node */
	int fd;		       /* while that is open, or -1 */
	uint64_t started;
	uint64_t ended;	    /* NOT_YET too if it failed, since it may still have an effect */
	uint64_t confirmed; /* from when no read may miss it */
	bool doubtful;	    /* it may have been lost, so nothing confirms it any more */
};

/* Starts zeroed. */
struct annals {
	struct annal *list;
	size_t count;
};

void annals_fini(struct annals *annals);
/* Returns its index. Fills @bytes, unless that is NULL, with what is to be written. */
size_t annals_add(struct annals *annals, struct annal annal, void *bytes);

/* A read that began at @started gave @size bytes, and zeros for the rest of its @count cells. */
void annals_check_read(const struct annals *annals, uint64_t started, uint64_t first,
		       uint64_t count, const void *bytes, size_t size);
/* The same for all of a file that is only appended to. */
void annals_check_log(const struct annals *annals, uint64_t started, const void *bytes,
		      size_t size);

#endif
