// SPDX-License-Identifier: Apache-2.0
/*
 * Finding the claims that an earlier daemon has committed, and perhaps never got to tell the kernel
 * of. They cannot change before the shards start, so the pages need not be of one revision.
 */
#include "etcd/schema.h"
#include "node/internal.h"

#define RETRY_MS 100

static void inheritance_take_claims(struct volume *volume, const struct etcd_result *page)
{
	const struct node_options *options = &volume->node->options;
	struct arena *arena = arena_new();

	for (const struct etcd_kv *kv = page->kvs; kv && kv < page->kvs + page->count; kv++) {
		struct shard_input input = { .kind = SHARD_OWN_CLAIM };
		const struct node_name *owner = NULL;
		struct file_claim bytes;
		struct lock_claim claim;

		if (schema_parse_claim(volume->prefix, kv, &input.range, &claim) != PARSED_NAMELESS)
			owner = &claim.node;
		else if (schema_parse_file_claim(arena, volume->prefix, kv, &input.range, &bytes) !=
			 PARSED_NAMELESS)
			owner = &bytes.node;
		if (owner && node_is(owner, &options->self.node))
			volume_tell_shard(volume, shard_of(input.range, options->workers), input);
	}
	arena_free(arena);
}

static void inheritance_take_page(void *arg, const struct etcd_reply *reply)
{
	struct volume *volume = arg;
	struct inheritance *inheritance = &volume->inheritance;

	inheritance->reading = false;
	volume->node->session.failures += reply->status != 0;
	if (reply->status || reply->revision < inheritance->floor) {
		inheritance->retry_ms = volume->node->now_ms + RETRY_MS;
		return;
	}
	inheritance_take_claims(volume, reply->result.results);
	paging_take(&inheritance->paging, volume->arena, reply->result.results);
}

void inheritance_init(struct volume *volume)
{
	if (volume->mount.resumed)
		volume->inheritance.paging =
			paging_start(schema_all_of(volume->arena, volume->prefix, KEY_CLAIM));
}

bool inheritance_is_known(const struct volume *volume)
{
	return !volume->inheritance.paging.rest.key;
}

uint64_t inheritance_poll(struct volume *volume)
{
	struct inheritance *inheritance = &volume->inheritance;
	struct node *node = volume->node;
	struct etcd_txn *txn;

	if (inheritance->reading || inheritance_is_known(volume))
		return NEVER_MS;
	if (node->now_ms < inheritance->retry_ms)
		return inheritance->retry_ms;
	txn = etcd_txn_new(arena_new());
	paging_ask(&inheritance->paging, &txn->then);
	inheritance->reading = true;
	inheritance->floor = node->session.committer.revision;
	node->transport->txn(node->transport, txn, inheritance_take_page, volume);
	arena_free(txn->arena);
	return NEVER_MS;
}
