/* SPDX-License-Identifier: Apache-2.0 */
/* Sparse bytes: a file of the reference, or what a kernel has cached of one. */
#ifndef ETLM_TEST_FS_SIM_PAGES_H
#define ETLM_TEST_FS_SIM_PAGES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Starts zeroed. */
struct pages {
	struct page *list; /* in the order of their offsets */
	size_t count;
};

bool pages_have(const struct pages *pages, uint64_t offset);
/* The start of the first page that ends after @offset, or UINT64_MAX. */
uint64_t pages_next(const struct pages *pages, uint64_t offset);
/* What is missing reads as zeros. */
void pages_read(const struct pages *pages, uint64_t offset, void *bytes, size_t size);
void pages_write(struct pages *pages, uint64_t offset, const void *bytes, size_t size);
/* Drops the pages that lie wholly from @from up to @to, and zeroes the rest of that range. */
void pages_punch(struct pages *pages, uint64_t from, uint64_t to);
void pages_clear(struct pages *pages);

#endif
