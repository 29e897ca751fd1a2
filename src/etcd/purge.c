// SPDX-License-Identifier: Apache-2.0
#include "etcd/purge.h"

#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "etcd/schema.h"

/* Two levels of these fit in etcd's limit on nested operations, and in its request size. */
#define GROUPS_PER_COMMIT 40
#define WRITES_PER_GROUP 60
/* etcd does nothing else meanwhile. */
#define KEYS_PER_COMMIT 8192

/* A put, or with no value a deletion. */
struct purge_write {
	struct etcd_span span;
	const char *value;
	size_t key_count;
};

/* Of the value blocks, only the control lock's is read. That comes before the holds. */
static const enum space_key spans[] = { KEY_JOURNAL, KEY_LVB, KEY_CLAIM, KEY_HOLD, KEY_WAIT };
static const struct etlm_name control_lock = { ETLM_NONDISK, ETLM_CONTROL_LOCK };

static const char *purge_lvb_key(const struct purge *purge, struct etlm_name name)
{
	return schema_name_prefix(purge->arena, purge->space, KEY_LVB, name);
}

static void purge_start_span(struct purge *purge)
{
	enum space_key kind = spans[purge->spans_read];

	purge->paging =
		paging_start(kind == KEY_LVB ? etcd_key(purge_lvb_key(purge, control_lock))
					     : schema_all_of(purge->arena, purge->space, kind));
}

void purge_init(struct purge *purge, const char *space, const struct node_name *victim,
		unsigned slot, int64_t barrier_revision)
{
	*purge = (struct purge){
		.arena = arena_new(),
		.space = space,
		.victim = *victim,
		.slot = slot,
		.barrier_revision = barrier_revision,
	};
	purge_start_span(purge);
}

void purge_fini(struct purge *purge)
{
	free(purge->writes);
	arena_free(purge->arena);
	*purge = (struct purge){ 0 };
}

struct etcd_txn *purge_next_read(struct purge *purge, struct arena *arena)
{
	struct etcd_txn *txn;

	if (!purge->paging.rest.key)
		return NULL;
	txn = etcd_txn_new(arena);
	paging_ask(&purge->paging, &txn->then);
	return txn;
}

static void purge_add(struct purge *purge, struct purge_write write)
{
	*APPEND(purge->writes, purge->write_count) = write;
}

static bool purge_takes(const struct purge *purge, const struct etcd_kv *kv)
{
	return strlen(kv->key) == kv->key_size &&
	       !strcmp(strrchr(kv->key, '/') + 1, purge->victim.text);
}

/* GFS2 reads zeros from an invalid value block. Only the control lock's reader needs the bytes. */
static void purge_invalidate(struct purge *purge, const struct etcd_kv *kv)
{
	struct etlm_lvb lvb = { 0 };
	struct lock_hold hold;

	if (schema_parse_hold(purge->space, kv, &hold) == PARSED_NAMELESS ||
	    !etlm_writes_lvb(hold.mode) || !lock_has_lvb(hold.name) ||
	    !memcmp(&hold.name, &purge->last_invalidated, sizeof(hold.name)))
		return;
	purge->last_invalidated = hold.name;
	if (hold.name.type == control_lock.type) {
		/* An unreadable one stays so, for the operator to mend. */
		if (purge->control_block_damaged)
			return;
		lvb = purge->control_block;
	}
	lvb.state = ETLM_LVB_INVALID;
	purge_add(purge, (struct purge_write){ etcd_key(purge_lvb_key(purge, hold.name)),
					       schema_lvb_value(purge->arena, &lvb), 1 });
}

/* Keys that follow each other go as a span, which costs etcd far less. None can come between. */
static void purge_delete(struct purge *purge, const struct etcd_kv *kvs, size_t count)
{
	const char *last = arena_copy_text(purge->arena, kvs[count - 1].key);

	if (count > 1)
		purge_add(purge, (struct purge_write){
					 { arena_copy_text(purge->arena, kvs->key), last },
					 .key_count = count - 1,
				 });
	purge_add(purge, (struct purge_write){ etcd_key(last), .key_count = 1 });
	purge->key_count += count;
}

static void purge_take_owned(struct purge *purge, const struct etcd_result *page, bool are_holds)
{
	for (size_t first = 0, end = 0; first < page->count; first = MAX(end, first + 1)) {
		/* Whoever takes over finds a value block only by its hold, so that goes second. */
		for (end = first; end < page->count && end - first < KEYS_PER_COMMIT &&
				  purge_takes(purge, &page->kvs[end]);
		     end++)
			if (are_holds)
				purge_invalidate(purge, &page->kvs[end]);
		if (end > first)
			purge_delete(purge, &page->kvs[first], end - first);
	}
}

void purge_take_page(struct purge *purge, const struct etcd_result *result)
{
	const struct etcd_result *page = result->results;
	enum space_key kind = spans[purge->spans_read];
	uint64_t journal;

	if (kind == KEY_JOURNAL)
		for (size_t i = 0; i < page->count; i++)
			purge->has_journal |=
				!schema_parse_journal(purge->space, &page->kvs[i], &journal) ||
				journal + 1 == purge->slot;
	else if (kind != KEY_LVB)
		purge_take_owned(purge, page, kind == KEY_HOLD);
	else if (page->count)
		purge->control_block_damaged =
			schema_parse_lvb(purge->space, page->kvs, &purge->control_block) != PARSED;

	paging_take(&purge->paging, purge->arena, page);
	if (!purge->paging.rest.key && ++purge->spans_read < ARRAY_SIZE(spans))
		purge_start_span(purge);
}

struct etcd_txn *purge_next_write(struct purge *purge, struct arena *arena)
{
	struct etcd_txn *txn = etcd_txn_new(arena), *group = NULL;
	size_t key_count = 0;

	etcd_if_written_at(txn, schema_slot_key(arena, purge->space, "recovery", purge->slot),
			   purge->barrier_revision);
	for (unsigned i = 0; i < GROUPS_PER_COMMIT * WRITES_PER_GROUP &&
			     key_count < KEYS_PER_COMMIT && purge_has_writes(purge);
	     i++) {
		const struct purge_write *write = &purge->writes[purge->writes_done++];

		if (i % WRITES_PER_GROUP == 0)
			etcd_nest(&txn->then, group = etcd_txn_new(arena));
		if (write->value)
			etcd_put(&group->then, write->span.key, write->value);
		else
			etcd_delete(&group->then, write->span);
		key_count += write->key_count;
	}
	return txn;
}
