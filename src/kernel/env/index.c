// SPDX-License-Identifier: Apache-2.0
#include "table_env.h"

__u32 table_now_ms;

struct index_node *index_find(struct index *index, struct etlm_name key)
{
	struct index_node *node;

	HASH_FIND(hh, index->nodes, &key, sizeof(key), node);
	return node;
}

void index_add(struct index *index, struct index_node *node)
{
	ASSERT(!index_find(index, node->key));
	HASH_ADD(hh, index->nodes, key, sizeof(node->key), node);
}

void index_remove(struct index *index, struct index_node *node)
{
	HASH_DEL(index->nodes, node);
}
