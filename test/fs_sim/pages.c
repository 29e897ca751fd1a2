// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/pages.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/must.h"
#include "fs/format/records.h"

struct page {
	uint64_t start;
	char *bytes;
};

/* Where the page of @offset is, or would go. */
static size_t pages_find(const struct pages *pages, uint64_t offset)
{
	size_t low = 0;

	for (size_t high = pages->count; low < high;) {
		size_t middle = (low + high) / 2;

		if (pages->list[middle].start + FS_BLOCK_BYTES <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

uint64_t pages_next(const struct pages *pages, uint64_t offset)
{
	size_t at = pages_find(pages, offset);

	return at < pages->count ? pages->list[at].start : UINT64_MAX;
}

bool pages_have(const struct pages *pages, uint64_t offset)
{
	return pages_next(pages, offset) <= offset;
}

void pages_read(const struct pages *pages, uint64_t offset, void *bytes, size_t size)
{
	memset(bytes, 0, size);
	for (size_t at = pages_find(pages, offset);
	     at < pages->count && pages->list[at].start < offset + size; at++) {
		const struct page *page = &pages->list[at];
		uint64_t from = MAX(offset, page->start);

		memcpy((char *)bytes + (from - offset), page->bytes + (from - page->start),
		       MIN(offset + size, page->start + FS_BLOCK_BYTES) - from);
	}
}

void pages_write(struct pages *pages, uint64_t offset, const void *bytes, size_t size)
{
	for (size_t done = 0, part; done < size; done += part, offset += part) {
		size_t at = pages_find(pages, offset), within = offset % FS_BLOCK_BYTES;

		if (!pages_have(pages, offset)) {
			(void)APPEND(pages->list, pages->count);
			memmove(pages->list + at + 1, pages->list + at,
				(pages->count - at - 1) * sizeof(*pages->list));
			pages->list[at] =
				(struct page){ offset - within, must_calloc(1, FS_BLOCK_BYTES) };
		}
		part = MIN(size - done, FS_BLOCK_BYTES - within);
		memcpy(pages->list[at].bytes + within, (const char *)bytes + done, part);
	}
}

void pages_punch(struct pages *pages, uint64_t from, uint64_t to)
{
	size_t kept = 0;

	for (size_t at = 0; at < pages->count; at++) {
		struct page page = pages->list[at];
		uint64_t first = MAX(from, page.start), end = MIN(to, page.start + FS_BLOCK_BYTES);

		if (first + FS_BLOCK_BYTES == end) {
			free(page.bytes);
			continue;
		}
		if (first < end)
			memset(page.bytes + (first - page.start), 0, end - first);
		pages->list[kept++] = page;
	}
	pages->count = kept;
}

void pages_clear(struct pages *pages)
{
	pages_punch(pages, 0, UINT64_MAX);
	free(pages->list);
	pages->list = NULL;
}
