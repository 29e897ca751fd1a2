// SPDX-License-Identifier: Apache-2.0
#include "etcd/purge.h"

#include <stdlib.h>

#include "base/must.h"
#include "etcd/schema.h"

#define PAGE_KEYS 2000
/* Two levels of these fit in etcd's limit on nested operations, and in its request size. */
#define GROUPS_PER_COMMIT 40
#define ITEMS_PER_GROUP 30

struct purge_item {
	const char *key;
	const char *lvb_key; /* if the victim may have changed what the value block describes */
	struct etlm_lvb lvb;
};

void purge_init(struct purge *purge, const char *space, const struct node_name *victim,
		unsigned slot, int64_t barrier_revision)
{
	struct arena *arena = arena_new();

	*purge = (struct purge){
		.arena = arena,
		.space = space,
		.victim = *victim,
		.slot = slot,
		.barrier_revision = barrier_revision,
		.unread = etcd_prefix(arena, space),
	};
}

void purge_fini(struct purge *purge)
{
	free(purge->items);
	arena_free(purge->arena);
	*purge = (struct purge){ 0 };
}

struct etcd_txn *purge_next_read(const struct purge *purge, struct arena *arena)
{
	struct etcd_txn *txn;

	if (!purge->unread.key)
		return NULL;
	txn = etcd_txn_new(arena);
	etcd_get(&txn->then, purge->unread)->limit = PAGE_KEYS;
	return txn;
}

static void purge_take_owned(struct purge *purge, const struct etcd_kv *kv, enum space_key kind)
{
	struct purge_item *item;
	struct lock_hold hold;

	if (strlen(kv->key) != kv->key_size ||
	    strcmp(strrchr(kv->key, '/') + 1, purge->victim.text) != 0)
		return;
	item = APPEND(purge->items, purge->item_count);
	item->key = arena_copy(purge->arena, kv->key, kv->key_size);
	if (kind == KEY_HOLD && schema_parse_hold(purge->space, kv, &hold) != PARSED_NAMELESS &&
	    etlm_writes_lvb(hold.mode) && lock_has_lvb(hold.name))
		item->lvb_key = schema_name_prefix(purge->arena, purge->space, KEY_LVB, hold.name);
}

/* The control lock's reader needs the bytes. Holds and value blocks both come in name order. */
static void purge_take_lvb(struct purge *purge, const struct etcd_kv *kv)
{
	for (; purge->next_lvb < purge->item_count; purge->next_lvb++) {
		struct purge_item *item = &purge->items[purge->next_lvb];
		int order = item->lvb_key ? strcmp(item->lvb_key, kv->key) : -1;

		if (order == 0 && schema_parse_lvb(purge->space, kv, &item->lvb) != PARSED)
			item->lvb_key = NULL;
		if (order >= 0)
			return;
	}
}

void purge_take_page(struct purge *purge, const struct etcd_result *result)
{
	const struct etcd_result *page = result->results;
	uint64_t journal;

	for (size_t i = 0; i < page->count; i++) {
		const struct etcd_kv *kv = &page->kvs[i];
		enum space_key kind = schema_kind_of(purge->space, kv->key);

		if (kind == KEY_CLAIM || kind == KEY_HOLD || kind == KEY_WAIT)
			purge_take_owned(purge, kv, kind);
		else if (kind == KEY_LVB)
			purge_take_lvb(purge, kv);
		else if (kind == KEY_JOURNAL)
			purge->has_journal |= !schema_parse_journal(purge->space, kv, &journal) ||
					      journal + 1 == purge->slot;
	}
	if (page->more)
		purge->unread = etcd_span_after(purge->arena, purge->unread,
						page->kvs[page->count - 1].key);
	else
		purge->unread.key = NULL;
}

static struct etcd_txn *purge_next_group(struct purge *purge, struct arena *arena)
{
	struct etcd_txn *group = etcd_txn_new(arena);

	for (unsigned i = 0; i < ITEMS_PER_GROUP && purge->items_done < purge->item_count; i++) {
		struct purge_item *item = &purge->items[purge->items_done++];

		etcd_delete(&group->then, etcd_key(item->key));
		item->lvb.state = ETLM_LVB_INVALID;
		if (item->lvb_key)
			etcd_put(&group->then, item->lvb_key, schema_lvb_value(arena, &item->lvb));
	}
	return group;
}

struct etcd_txn *purge_next_write(struct purge *purge, struct arena *arena)
{
	struct etcd_txn *txn;

	if (purge->items_done == purge->item_count)
		return NULL;
	txn = etcd_txn_new(arena);
	etcd_if_written_at(txn, schema_slot_key(arena, purge->space, "recovery", purge->slot),
			   purge->barrier_revision);
	while (txn->then.count < GROUPS_PER_COMMIT && purge->items_done < purge->item_count)
		etcd_nest(&txn->then, purge_next_group(purge, arena));
	return txn;
}
