// SPDX-License-Identifier: Apache-2.0
/* The mirror of etcd's waits, fed by a watch and by commits. Whichever is newer wins. */
#include "base/must.h"
#include "lock/internal.h"

int64_t waits_known_until(const struct shard *shard, const struct entry *entry)
{
	return entry->waits_revision > shard->waits_revision ? entry->waits_revision
							     : shard->waits_revision;
}

/* The one that has the same key. */
static struct lock_wait *waits_find(const struct entry *entry, const struct lock_wait *like)
{
	entry_for_each_wait(wait, entry)
		if (node_is(&wait->node, &like->node) &&
		    (entry->name.type != ETLM_PLOCK || wait->request == like->request))
			return wait;
	return NULL;
}

const struct lock_wait *waits_own(const struct shard *shard, const struct entry *entry)
{
	entry_for_each_wait(wait, entry)
		if (node_is(&wait->node, &shard->self))
			return wait;
	return NULL;
}

bool waits_own_live(const struct shard *shard, const struct entry *entry)
{
	entry_for_each_wait(wait, entry)
		if (wait_is_live(wait) && node_is(&wait->node, &shard->self))
			return true;
	return false;
}

bool waits_any_live(const struct entry *entry)
{
	entry_for_each_wait(wait, entry)
		if (wait_is_live(wait))
			return true;
	return false;
}

void waits_forget_told(struct entry *entry)
{
	entry_for_each_wait(wait, entry)
		wait->told = false;
}

static void waits_note_contention(struct entry *entry, const struct lock_wait *wait)
{
	if (entry->range && wait_is_live(wait))
		range_mark_taken(entry->range, entry->name, ETLM_EX);
}

void waits_change(struct shard *shard, const struct wait_list *changes, int64_t revision)
{
	for (size_t i = 0; i < changes->count; i++) {
		const struct lock_wait *change = &changes->items[i];
		struct entry *entry = entry_get(shard, change->name);
		struct lock_wait *wait = waits_find(entry, change);

		if (change->revision <= entry->waits_revision)
			continue;
		/* A quicker holder has answered, but each holder is owed its callback. */
		if (wait_is_a_peers(shard, wait) && wait->state == WAIT_ASKING &&
		    !wait->refuse_ms && change->state == WAIT_REFUSED &&
		    !etlm_compatible(entry->held, wait->wanted))
			shard_tell(shard, ETLM_ASK, entry->name, wait->wanted);
		if (change->state != WAIT_DELETED)
			*(wait ? wait : (APPEND(entry->waits.items, entry->waits.count))) = *change;
		else if (wait)
			*wait = entry->waits.items[--entry->waits.count];
		waits_note_contention(entry, change);
		entry_touch(shard, entry);
	}
	shard->waits_revision = revision;
}

void waits_replace(struct shard *shard, struct entry *entry, const struct wait_list *list,
		   int64_t revision)
{
	struct wait_list fresh = { 0 };

	if (revision <= waits_known_until(shard, entry))
		return;
	for (size_t i = 0; i < list->count; i++) {
		struct lock_wait *wait = APPEND(fresh.items, fresh.count);
		const struct lock_wait *old = waits_find(entry, &list->items[i]);

		*wait = old && old->revision == list->items[i].revision ? *old : list->items[i];
		waits_note_contention(entry, wait);
	}
	free(entry->waits.items);
	entry->waits = fresh;
	entry->waits_revision = revision;
	entry_touch(shard, entry);
}

void waits_replace_listed(struct shard *shard, const struct wait_list *list, int64_t revision)
{
	for (size_t first = 0, end = 0; first < list->count; first = end) {
		struct etlm_name name = list->items[first].name;

		while (end < list->count && !memcmp(&list->items[end].name, &name, sizeof(name)))
			end++;
		waits_replace(shard, entry_get(shard, name),
			      &(struct wait_list){ &list->items[first], end - first }, revision);
	}
}

void waits_replace_all(struct shard *shard, const struct wait_list *all, int64_t revision)
{
	waits_replace_listed(shard, all, revision);
	for (struct entry *entry = shard->entries; entry; entry = entry->hh.next)
		if (entry->waits.count)
			waits_replace(shard, entry, &(struct wait_list){ 0 }, revision);
	shard->waits_revision = revision;
}
