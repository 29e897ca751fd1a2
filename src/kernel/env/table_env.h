/* SPDX-License-Identifier: Apache-2.0 */
/* The surroundings that the module's lock table needs, in user space. */
#ifndef ETLM_KERNEL_ENV_TABLE_ENV_H
#define ETLM_KERNEL_ENV_TABLE_ENV_H

#include <errno.h>
#include <linux/dlm.h>
#include <search.h>
#include <uthash.h>

#include "base/must.h"
#include "etlm_link.h"

#define container_of(pointer, type, field) ((type *)((char *)(pointer)-offsetof(type, field)))

/* The module's tracepoints. */
#define trace_etlm_answer(...) ((void)0)
#define trace_etlm_block(...) ((void)0)
#define trace_etlm_local_grant(...) ((void)0)
#define trace_etlm_lower(...) ((void)0)
#define trace_etlm_recall(...) ((void)0)
#define trace_etlm_request(...) ((void)0)
#define trace_etlm_shrink(...) ((void)0)
#define trace_etlm_widen(...) ((void)0)

static inline int fls64(__u64 bits)
{
	return bits ? 64 - __builtin_clzll(bits) : 0;
}

static inline unsigned int hweight64(__u64 bits)
{
	return (unsigned int)__builtin_popcountll(bits);
}

static inline void *table_alloc(size_t size)
{
	return must_calloc(1, size);
}

static inline void table_free(void *memory)
{
	free(memory);
}

/* The simulator sets it. Only locks on inodes go by it, and byte ranges do not. */
extern __u32 table_now_ms;

static inline __u32 table_clock_ms(void)
{
	return table_now_ms;
}

/* A ring, in the layout that insque() and remque() work on. */
struct list_head {
	struct list_head *next, *prev;
};

#define list_first_entry(head, type, field) container_of((head)->next, type, field)

static inline void INIT_LIST_HEAD(struct list_head *head)
{
	*head = (struct list_head){ head, head };
}

static inline bool list_empty(const struct list_head *head)
{
	return head->next == head;
}

static inline void list_add(struct list_head *item, struct list_head *head)
{
	insque(item, head);
}

static inline void list_add_tail(struct list_head *item, struct list_head *head)
{
	insque(item, head->prev);
}

static inline void list_del_init(struct list_head *item)
{
	remque(item);
	INIT_LIST_HEAD(item);
}

struct index_node {
	struct etlm_name key;
	UT_hash_handle hh;
};

struct index {
	struct index_node *nodes;
};

struct index_node *index_find(struct index *index, struct etlm_name key);
void index_add(struct index *index, struct index_node *node);
void index_remove(struct index *index, struct index_node *node);

static inline struct index_node *index_first(struct index *index)
{
	return index->nodes;
}

static inline struct index_node *index_next(struct index_node *node)
{
	return node->hh.next;
}

#endif
