/* SPDX-License-Identifier: GPL-2.0 */
/* What table/ needs from its surroundings. src/kernel/env/ has the same for user space. */
#ifndef LOCK_ETCD_TABLE_ENV_H
#define LOCK_ETCD_TABLE_ENV_H

#include <linux/bitops.h>
#include <linux/dlm.h>
#include <linux/errno.h>
#include <linux/jiffies.h>
#include <linux/list.h>
#include <linux/rbtree.h>
#include <linux/sched.h>
#include <linux/slab.h>
#include <linux/string.h>

#include "etlm_link.h"
#include "tracepoints.h"

/* A lock waits for memory rather than fails. GFS2 calls us on the way to freeing some. */
static inline void *table_alloc(size_t size)
{
	return kvzalloc(size, GFP_NOFS | __GFP_NOFAIL);
}

static inline void table_free(void *memory)
{
	kvfree(memory);
}

static inline u32 table_clock_ms(void)
{
	return jiffies_to_msecs(jiffies);
}

/* A tree, since adding to it allocates nothing. */
struct index {
	struct rb_root root;
};

struct index_node {
	struct rb_node node;
	struct etlm_name key;
};

static inline struct index_node *index_entry(const struct rb_node *node)
{
	return rb_entry_safe(node, struct index_node, node);
}

static inline int index_compare(const void *key, const struct rb_node *node)
{
	const struct etlm_name *a = key;
	const struct etlm_name *b = &rb_entry(node, struct index_node, node)->key;

	if (a->number != b->number)
		return a->number < b->number ? -1 : 1;
	return (int)a->type - (int)b->type;
}

static inline bool index_less(struct rb_node *a, const struct rb_node *b)
{
	return index_compare(&rb_entry(a, struct index_node, node)->key, b) < 0;
}

static inline struct index_node *index_find(struct index *index, struct etlm_name key)
{
	return index_entry(rb_find(&key, &index->root, index_compare));
}

static inline void index_add(struct index *index, struct index_node *node)
{
	rb_add(&node->node, &index->root, index_less);
}

static inline void index_remove(struct index *index, struct index_node *node)
{
	rb_erase(&node->node, &index->root);
}

/* A walk can be millions of steps long, and the lease needs a CPU meanwhile. */
static inline struct index_node *index_first(struct index *index)
{
	cond_resched();
	return index_entry(rb_first(&index->root));
}

static inline struct index_node *index_next(struct index_node *node)
{
	cond_resched();
	return index_entry(rb_next(&node->node));
}

#endif
