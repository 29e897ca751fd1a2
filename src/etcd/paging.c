// SPDX-License-Identifier: Apache-2.0
#include "etcd/paging.h"

#include <sys/param.h>

/* etcd walks all that is left of a span for each page, so long spans get long pages. */
#define FIRST_LIMIT 256
#define GROWTH 4
#define LAST_LIMIT 16384
#define PAGE_BYTES ((size_t)4 << 20)

struct paging paging_start(struct etcd_span span)
{
	return (struct paging){ span, FIRST_LIMIT };
}

void paging_ask(struct paging *paging, struct etcd_branch *branch)
{
	etcd_get(branch, paging->rest)->limit = paging->limit;
	paging->limit = FIRST_LIMIT;
}

void paging_take(struct paging *paging, struct arena *arena, const struct etcd_result *page)
{
	size_t bytes = 1, fitting;

	if (!page->more) {
		paging->rest.key = NULL;
		return;
	}
	for (size_t i = 0; i < page->count; i++)
		bytes += page->kvs[i].key_size + page->kvs[i].value_size;
	fitting = MAX(page->count * PAGE_BYTES / bytes, 1);
	paging->limit = (int64_t)MIN(MIN(page->count * GROWTH, fitting), LAST_LIMIT);
	paging->rest = etcd_span_after(arena, paging->rest, page->kvs[page->count - 1].key);
}
