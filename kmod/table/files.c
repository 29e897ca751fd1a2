// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* The files whose bytes are locked, and this node's cache of each. */
#include "files.h"

/* False past @limit. */
bool extents_copy_changed(struct etlm_extents *copy, const struct etlm_extents *set,
			  enum etlm_change how, struct etlm_extent change, unsigned int limit)
{
	*copy = (struct etlm_extents){ .count = etlm_extents_change(set, how, change, NULL) };
	if (copy->count > limit)
		return false;
	if (copy->count) {
		copy->items = table_alloc(copy->count * sizeof(*copy->items));
		etlm_extents_change(set, how, change, copy->items);
	}
	return true;
}

void extents_replace(struct etlm_extents *set, struct etlm_extents with)
{
	table_free(set->items);
	*set = with;
}

/* Call file_tidy() when done with it. */
struct table_file *file_get(struct table *table, __u64 number)
{
	const struct etlm_name name = { ETLM_PLOCK, number };
	struct table_file *file = file_at(index_find(&table->files, name));

	if (file)
		return file;
	file = table_alloc(sizeof(*file));
	INIT_LIST_HEAD(&file->unsent);
	file->by_name.key = name;
	index_add(&table->files, &file->by_name);
	return file;
}

void file_free(struct table *table, struct table_file *file)
{
	while (file->owners) {
		struct table_owner *owner = file->owners;

		file->owners = owner->next;
		table_free(owner->held.items);
		table_free(owner);
	}
	while (file->requests) {
		struct table_request *request = file->requests;

		file->requests = request->next;
		table_free(request);
	}
	demands_drop(file);
	table_free(file->cache.items);
	table_free(file->visited.items);
	list_del_init(&file->unsent);
	index_remove(&table->files, &file->by_name);
	table_free(file);
}

/* Frees whatever has served its purpose, which may be the file itself. */
void file_tidy(struct table *table, struct table_file *file)
{
	for (struct table_request **link = &file->requests; *link;) {
		struct table_request *request = *link;

		if (request->plock || request->unsent) {
			link = &request->next;
		} else {
			*link = request->next;
			table_free(request);
		}
	}
	if (!file->cache.count && !file->cache_unsent && !file->requests && !file->demands)
		file_free(table, file);
}

/* Finds a lock in the way of @wanted. Without @asker, any owner's counts. */
bool file_find_holder(const struct table_file *file, struct etlm_extent wanted,
		      const struct table_plock *asker, struct table_holder *holder)
{
	for (const struct table_owner *owner = file->owners; owner; owner = owner->next) {
		const struct etlm_extent *held;

		if (asker && asker->owner == owner->id)
			continue;
		held = etlm_extents_conflict(&owner->held, wanted);
		if (held) {
			*holder = (struct table_holder){ *held, owner->pid };
			return true;
		}
	}
	return false;
}

/* Whether a caller that has been woken is about to take a lock in the way of @wanted. */
bool file_is_promised(const struct table_file *file, struct etlm_extent wanted)
{
	for (const struct table_request *each = file->requests; each; each = each->next)
		if (request_is_ready(each) && etlm_extent_conflicts(each->plock->extent, wanted))
			return true;
	return false;
}

static bool file_drop_unheld(struct table *table, struct table_file *file)
{
	struct etlm_extents *cache = &file->cache;
	struct table_holder holder;
	unsigned int kept = 0;

	for (unsigned int i = 0; i < cache->count; i++) {
		struct etlm_extent all = { cache->items[i].first, cache->items[i].last, ETLM_EX };

		if (file_find_holder(file, all, NULL, &holder) || file_is_promised(file, all))
			cache->items[kept++] = cache->items[i];
	}
	if (kept == cache->count)
		return false;
	cache->count = kept;
	file->cache_unsent = true;
	report_file(table, file);
	return true;
}

/* False if the cache has no room for the change, even without the ranges that nobody holds. */
bool file_change_cache(struct table *table, struct table_file *file, enum etlm_change how,
		       struct etlm_extent change)
{
	struct etlm_extents changed;

	while (!extents_copy_changed(&changed, &file->cache, how, change, ETLM_CACHE_EXTENTS))
		if (!file_drop_unheld(table, file))
			return false;
	extents_replace(&file->cache, changed);
	file->cache_unsent = true;
	/* The daemon knows what it has granted, so that can wait for other news. */
	if (how == ETLM_LOWER)
		report_file(table, file);
	return true;
}

void files_sweep(struct table *table)
{
	index_for_each(node, &table->files) {
		struct table_file *file = file_at(node);

		if (!file->used)
			file_drop_unheld(table, file);
		file->used = false;
	}
}
