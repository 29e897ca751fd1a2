// SPDX-License-Identifier: Apache-2.0
#include "sim/deeds.h"

#include "sim/trace.h"
#include "table/files.h"

struct deed {
	uint64_t file;
	unsigned node;
	struct etlm_extent bytes;
};

void deeds_fini(struct deeds *deeds)
{
	free(deeds->items);
}

static void deeds_add(struct deeds *deeds, struct etlm_name file, const struct node_name *node,
		      struct etlm_extent bytes)
{
	*APPEND(deeds->items, deeds->count) =
		(struct deed){ file.number, node->text[0] - 'A', bytes };
}

enum parsed deeds_add_claim(struct deeds *deeds, const char *prefix, const struct etcd_kv *kv)
{
	struct arena *arena = arena_new();
	struct file_claim claim;
	struct etlm_name file;
	enum parsed parsed = schema_parse_file_claim(arena, prefix, kv, &file, &claim);

	if (parsed == PARSED)
		etlm_for_each_extent(bytes, &claim.bytes)
			deeds_add(deeds, file, &claim.node, *bytes);
	arena_free(arena);
	return parsed;
}

void deeds_add_grants(struct deeds *deeds, const struct wait_list *waits)
{
	for (size_t i = 0; i < waits->count; i++) {
		const struct lock_wait *wait = &waits->items[i];

		if (wait->name.type == ETLM_PLOCK && wait->state == WAIT_GRANTED)
			deeds_add(deeds, wait->name, &wait->node, wait->bytes);
	}
}

void deeds_check_exclusion(const struct deeds *deeds)
{
	for (size_t i = 0; i < deeds->count; i++)
		for (const struct deed *a = &deeds->items[i], *b = deeds->items; b < a; b++)
			REQUIRE(a->file != b->file || a->node == b->node ||
					!etlm_extent_conflicts(a->bytes, b->bytes),
				"etcd has a conflict on file %llx", (unsigned long long)a->file);
}

static bool deeds_cover(const struct deeds *deeds, struct deed wanted)
{
	for (size_t i = 0; i < deeds->count && wanted.bytes.first <= wanted.bytes.last;) {
		const struct deed *deed = &deeds->items[i++];

		if (deed->file == wanted.file && deed->node == wanted.node &&
		    deed->bytes.mode >= wanted.bytes.mode &&
		    deed->bytes.first <= wanted.bytes.first &&
		    wanted.bytes.first <= deed->bytes.last) {
			wanted.bytes.first = deed->bytes.last + 1;
			i = 0;
		}
	}
	return wanted.bytes.first > wanted.bytes.last;
}

void deeds_check_kernel(const struct deeds *deeds, struct table *table, unsigned node)
{
	index_for_each(item, &table->files) {
		const struct table_file *file = file_at(item);

		etlm_for_each_extent(bytes, &file->cache)
			REQUIRE(deeds_cover(deeds, (struct deed){ item->key.number, node, *bytes }),
				"%c caches bytes of %llx and etcd does not know", 'A' + node,
				item->key.number);
		for (const struct table_owner *owner = file->owners; owner; owner = owner->next)
			etlm_for_each_extent(bytes, &owner->held)
				REQUIRE(etlm_extents_cover(&file->cache, *bytes),
					"%c holds bytes of %llx beyond its cache", 'A' + node,
					item->key.number);
	}
}
