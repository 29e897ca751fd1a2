// SPDX-License-Identifier: Apache-2.0
/* Reading a span of any length. */
#include <sys/param.h>

#include "etcd/paging.h"
#include "fs/store/convoy.h"

static struct paging pager_move_on(struct pager *pager, struct arena *arena)
{
	struct paging paging = paging_start(pager->span);

	if (!pager->count) {
		paging.limit = MAX(paging.limit, pager->limit);
		return paging;
	}
	paging_take(
		&paging, arena,
		&(struct etcd_result){ .kvs = pager->kvs, .count = pager->count, .more = true });
	if (pager->back)
		paging.rest.key = arena_copy_text(arena, pager->back);
	pager->back = NULL;
	pager->span = paging.rest;
	return paging;
}

int pager_next(struct store *store, struct pager *pager)
{
	struct arena *arena;
	struct etcd_reply reply;
	struct paging paging;
	struct etcd_txn *txn;
	int error;

	if (pager->ended)
		return 0;
	arena = arena_new();
	paging = pager_move_on(pager, arena);
	arena_free(pager->arena);
	pager->arena = arena;
	pager->count = 0;

	txn = etcd_txn_new(arena);
	paging_ask(&paging, &txn->then);
	error = pager->convoy ? convoy_read(pager->convoy, txn, &reply)
			      : store_read(store, txn, &reply);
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
