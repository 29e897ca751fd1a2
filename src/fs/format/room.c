// SPDX-License-Identifier: Apache-2.0
#include "fs/format/room.h"

#include <inttypes.h>
#include <sys/param.h>

#include "fs/format/label.h"

#define FEWEST_ARENAS 128
#define MAX_ARENA_BLOCKS ((1U << 30) / FS_BLOCK_BYTES)

static const char *const want_words[FS_WANT_LEVELS] = { "spare", "all" };

uint32_t fs_arena_blocks(uint64_t blocks)
{
	uint64_t segments = MAX(blocks / FEWEST_ARENAS / FS_SEGMENT_BLOCKS, 1);

	return MIN(segments * FS_SEGMENT_BLOCKS, MAX_ARENA_BLOCKS);
}

uint64_t fs_arena_count(const struct fs_super *super)
{
	return howmany(super->blocks, super->arena_blocks);
}

struct fs_run fs_arena_run(const struct fs_super *super, uint64_t number)
{
	uint64_t end = MIN((number + 1) * super->arena_blocks, super->blocks);
	uint64_t first = MIN(MAX(number * super->arena_blocks, FS_LABEL_BLOCKS), end);

	return (struct fs_run){ first, end - first };
}

bool fs_run_in_bounds(const struct fs_super *super, struct fs_run run)
{
	struct fs_run all = fs_arena_run(super, run.block / super->arena_blocks);

	return run.block >= all.block && run.block + run.count <= all.block + all.count;
}

const char *fs_arena_key(struct arena *arena, const char *prefix, const char *table,
			 uint64_t number)
{
	return arena_printf(arena, "%s%s%0*" PRIx64, prefix, table, FS_NUMBER_DIGITS, number);
}

bool fs_parse_arena_key(const char *prefix, const char *table, const struct etcd_kv *kv,
			uint64_t *number)
{
	struct scan scan = scan_key(kv, prefix);

	scan_expect(&scan, table);
	*number = scan_hex(&scan, FS_NUMBER_DIGITS);
	return scan_finished(&scan);
}

const char *fs_node_key(struct arena *arena, const char *prefix, const char *table,
			const struct node_name *node)
{
	return arena_printf(arena, "%s%s%s", prefix, table, node->text);
}

bool fs_parse_node_key(const char *prefix, const char *table, const struct etcd_kv *kv,
		       struct node_name *node)
{
	struct scan scan = scan_key(kv, prefix);

	scan_expect(&scan, table);
	scan_name(&scan, node->text, sizeof(node->text));
	return scan_finished(&scan);
}

const char *fs_arena_value(struct arena *arena, const struct fs_arena *record)
{
	const char *counts = arena_printf(arena, "used=%" PRIu32 " counted=%" PRId64, record->used,
					  record->counted);
	const struct identity *owner = &record->owner;

	if (!record->owned)
		return counts;
	return arena_printf(arena, "%s node=%s boot=%s machine=%s generation=%" PRIu64, counts,
			    owner->node.text, owner->boot, owner->machine, record->generation);
}

bool fs_parse_arena(const struct etcd_kv *kv, struct fs_arena *record)
{
	struct identity *owner = &record->owner;
	struct scan scan = scan_value(kv);

	*record = (struct fs_arena){ 0 };
	record->used = scan_number(&scan, "used=", UINT32_MAX);
	record->counted = (int64_t)scan_number(&scan, " counted=", INT64_MAX);
	record->owned = scan_accept(&scan, " node=");
	if (record->owned) {
		scan_name(&scan, owner->node.text, sizeof(owner->node.text));
		scan_expect(&scan, " boot=");
		scan_name(&scan, owner->boot, sizeof(owner->boot));
		scan_field(&scan, " machine=", owner->machine, sizeof(owner->machine));
		record->generation = scan_number(&scan, " generation=", INT64_MAX);
	}
	return scan_finished(&scan);
}

const char *fs_usage_value(struct arena *arena, const struct fs_usage *usage)
{
	return arena_printf(arena, "created=%" PRIu64 " reaped=%" PRIu64 " answered=%" PRId64,
			    usage->created, usage->reaped, usage->answered);
}

bool fs_parse_usage(const struct etcd_kv *kv, struct fs_usage *usage)
{
	struct scan scan = scan_value(kv);

	usage->created = scan_number(&scan, "created=", FS_MAX_INODE);
	usage->reaped = scan_number(&scan, " reaped=", FS_MAX_INODE);
	usage->answered = (int64_t)scan_number(&scan, " answered=", INT64_MAX);
	return scan_finished(&scan);
}

const char *fs_want_value(enum fs_want want)
{
	return want_words[want];
}

bool fs_parse_want(const struct etcd_kv *kv, enum fs_want *want)
{
	struct scan scan = scan_value(kv);

	*want = scan_choice(&scan, want_words, FS_WANT_LEVELS);
	return scan_finished(&scan);
}
