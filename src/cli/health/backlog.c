// SPDX-License-Identifier: Apache-2.0
#include "cli/health/backlog.h"

#include "cli/health/owners.h"
#include "etcd/schema.h"
#include "fs/format/keys.h"
#include "fs/inspect/search.h"
#include "inspect/lock_id.h"
#include "tool/text.h"

_Static_assert(2 * MAX_LISTED_WAITS <= ETCD_MAX_OPS, "one transaction finds all blockers");

static struct etlm_name shown_name(const struct backlog *list, const struct lock_wait *wait)
{
	return list->files && wait->name.type == ETLM_PLOCK ? fs_shown_name(wait->name.number)
							    : wait->name;
}

void backlog_add(struct backlog *list, const char *space, const struct lock_wait *wait,
		 json_t *shown)
{
	const struct etlm_name name = shown_name(list, wait);
	json_t *blockers;

	if (list->count == MAX_LISTED_WAITS)
		return;
	blockers = json_array();
	list->waits[list->count++] = (struct listed_wait){ *wait, space, blockers };
	json_array_append_new(
		shown, json_pack("{so ss ss ss? sb so}", "lock", lock_name_to_json(name), "node",
				 wait->node.text, "wanted", schema_mode_text(wait->wanted), "held",
				 wait->converts ? schema_mode_text(wait->held) : NULL, "try",
				 wait->state != WAIT_QUEUED, "blockers", blockers));
}

static void add_if_blocking(const struct listed_wait *listed, const struct node_name *node,
			    const char *by, unsigned mode)
{
	if (node_is(node, &listed->wait.node) || etlm_compatible(mode, listed->wait.wanted))
		return;
	/* The owner of a damaged key can be any bytes. */
	json_array_append_new(listed->blockers,
			      json_pack("{so ss ss}", "node",
					text_to_json(node->text, strlen(node->text)), "by", by,
					"mode", schema_mode_text(mode)));
}

static void add_file_blockers(const struct listed_wait *listed, const struct etcd_result *claims)
{
	struct arena *arena = arena_new();

	for (size_t i = 0; i < claims->count; i++) {
		const struct etlm_extent *bytes = NULL;
		struct file_claim claim;
		struct etlm_name file;

		if (schema_parse_file_claim(arena, listed->space, &claims->kvs[i], &file, &claim) !=
		    PARSED_NAMELESS)
			bytes = etlm_extents_conflict(&claim.bytes, listed->wait.bytes);
		if (bytes)
			add_if_blocking(listed, &claim.node, "claim", bytes->mode);
	}
	arena_free(arena);
}

static void add_blockers(const struct listed_wait *listed, const struct etcd_result *holds,
			 const struct etcd_result *claims)
{
	unsigned offset = etlm_range_offset(listed->wait.name);
	struct lock_claim claim;
	struct etlm_name range;
	struct lock_hold hold;

	for (size_t i = 0; i < holds->count; i++)
		if (schema_parse_hold(listed->space, &holds->kvs[i], &hold) != PARSED_NAMELESS)
			add_if_blocking(listed, &hold.node, "hold", hold.mode);
	for (size_t i = 0; i < claims->count; i++)
		if (schema_parse_claim(listed->space, &claims->kvs[i], &range, &claim) !=
		    PARSED_NAMELESS)
			add_if_blocking(listed, &claim.node, "claim",
					etlm_claim_get(&claim.claim, offset));
	add_file_blockers(listed, claims);
}

static bool is_of_etlmfs_inode(const struct backlog *list, const struct listed_wait *listed)
{
	return list->files && listed->wait.name.type == ETLM_INODE;
}

static void add_inode_blockers(const char *files, const struct listed_wait *listed,
			       const struct etcd_result *locks)
{
	struct fs_lock lock;

	for (size_t i = 0; i < locks->count; i++)
		if (fs_parse_lock(files, &locks->kvs[i], &lock))
			add_if_blocking(listed, &lock.node,
					fs_is_range(lock.inode) ? "claim" : "hold",
					fs_shown_mode(lock.mode));
}

static void take_owners(void *arg, const struct etcd_result *result)
{
	const struct backlog *list = arg;
	const struct etcd_result *reads = result->results;

	for (size_t i = 0; i < list->count; i++, reads += 2) {
		if (is_of_etlmfs_inode(list, &list->waits[i])) {
			add_inode_blockers(list->files, &list->waits[i], &reads[0]);
			add_inode_blockers(list->files, &list->waits[i], &reads[1]);
		} else {
			add_blockers(&list->waits[i], &reads[0], &reads[1]);
		}
	}
}

int backlog_find_blockers(struct backlog *list, struct client *client)
{
	struct etcd_txn *txn = etcd_txn_new(client->arena);

	for (size_t i = 0; i < list->count; i++) {
		const struct listed_wait *listed = &list->waits[i];
		const struct owner_spans owners = owners_locate(
			txn->arena, listed->space, list->files, shown_name(list, &listed->wait));

		etcd_get(&txn->then, owners.holds)->limit = ETLM_SLOTS;
		etcd_get(&txn->then, owners.claims)->limit = ETLM_SLOTS;
	}
	return list->count ? client_txn(client, txn, take_owners, list) : 0;
}
