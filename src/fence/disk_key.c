// SPDX-License-Identifier: Apache-2.0
#include "fence/disk_key.h"

#include <uthash.h>

/* From 1 to 2^bits - 1. */
static uint64_t part(const char *text, unsigned bits)
{
	unsigned hash;

	HASH_FNV(text, strlen(text), hash);
	return 1 + hash % ((1U << bits) - 1);
}

uint64_t disk_key_of(const char *cluster_uuid, const struct identity *identity)
{
	uint64_t key = part(cluster_uuid, 64 - KEY_NODE_BITS - KEY_BOOT_BITS);

	key = key << KEY_NODE_BITS | part(identity->node.text, KEY_NODE_BITS);
	return key << KEY_BOOT_BITS | part(identity->boot, KEY_BOOT_BITS);
}
