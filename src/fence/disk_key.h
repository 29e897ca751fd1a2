/* SPDX-License-Identifier: Apache-2.0 */
/* A boot's reservation key: 16 bits for the cluster, 28 for the node, 20 for the boot. */
#ifndef ETLM_FENCE_DISK_KEY_H
#define ETLM_FENCE_DISK_KEY_H

#include "cluster/identity.h"

#define KEY_BOOT_BITS 20
#define KEY_NODE_BITS 28

/* Never zero. Nodes of different versions must derive the same cluster and node parts. */
uint64_t disk_key_of(const char *cluster_uuid, const struct identity *identity);

static inline bool disk_keys_share_node(uint64_t a, uint64_t b)
{
	return !((a ^ b) >> KEY_BOOT_BITS);
}

static inline bool disk_keys_share_cluster(uint64_t a, uint64_t b)
{
	return !((a ^ b) >> (KEY_BOOT_BITS + KEY_NODE_BITS));
}

#endif
