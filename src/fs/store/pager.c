// SPDX-License-Identifier: Apache-2.0
/* Reading a span of any length. */
#include <sys/param.h>

#include "fs/store/store.h"

/* etcd 3.4 walks all that is left of a span for each page, so long spans get long pages. */
#define FIRST_LIMIT 256
#define LAST_LIMIT 16384
#define PAGE_BYTES ((size_t)4 << 20)

/* Returns the size of the page that it leaves. */
static size_t pager_move_on(struct pager *pager, struct arena *arena)
{
	size_t bytes = 0;

	for (size_t i = 0; i < pager->count; i++)
		bytes += pager->kvs[i].key_size + pager->kvs[i].value_size;
	pager->span = etcd_span_after(arena, pager->span, pager->kvs[pager->count - 1].key);
	if (pager->back)
		pager->span.key = arena_copy_text(arena, pager->back);
	pager->back = NULL;
	return bytes;
}

int pager_next(struct store *store, struct pager *pager)
{
	struct arena *arena;
	struct etcd_reply reply;
	struct etcd_txn *txn;
	int error;

	if (pager->ended)
		return 0;
	arena = arena_new();
	if (!pager->count)
		pager->limit = MAX(pager->limit, FIRST_LIMIT);
	else if (pager_move_on(pager, arena) < PAGE_BYTES / 2)
		pager->limit = MIN(pager->limit * 4, LAST_LIMIT);
	arena_free(pager->arena);
	pager->arena = arena;
	pager->count = 0;

	txn = etcd_txn_new(arena);
	etcd_get(&txn->then, pager->span)->limit = pager->limit;
	error = store_read(store, txn, &reply);
	if (error)
		return error;
	pager->kvs = reply.result.results->kvs;
	pager->count = reply.result.results->count;
	pager->ended = !reply.result.results->more;
	pager->revision = reply.revision;
	return 1;
}

void pager_fini(struct pager *pager)
{
	arena_free(pager->arena);
	*pager = (struct pager){ .ended = true };
}
