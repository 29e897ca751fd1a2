// SPDX-License-Identifier: Apache-2.0
/* The values of a file's claims and waits, which are about byte ranges. */
#include "etcd/schema_file.h"

#include <inttypes.h>
#include <stdio.h>

#include "etcd/schema.h"

#define EXTENT_TEXT_BYTES sizeof(" EX:9223372036854775807-9223372036854775806")

static int put_extent(char *text, struct etlm_extent extent)
{
	int size = sprintf(text, "%s:%llu-", schema_mode_text(extent.mode), extent.first);

	return size + (extent.last == ETLM_LAST_BYTE ? sprintf(text + size, "end")
						     : sprintf(text + size, "%llu", extent.last));
}

static struct etlm_extent scan_extent(struct scan *scan)
{
	struct etlm_extent extent = { .mode = scan_accept(scan, "PR:") ? ETLM_PR : ETLM_EX };

	if (extent.mode == ETLM_EX)
		scan_expect(scan, "EX:");
	extent.first = scan_decimal(scan, ETLM_LAST_BYTE);
	scan_expect(scan, "-");
	extent.last =
		scan_accept(scan, "end") ? ETLM_LAST_BYTE : scan_decimal(scan, ETLM_LAST_BYTE - 1);
	scan->failed |= !etlm_extent_valid(extent);
	return extent;
}

const char *schema_file_claim_value(struct arena *arena, const struct etlm_extents *bytes)
{
	char *text = arena_alloc(arena, bytes->count * EXTENT_TEXT_BYTES + 1);
	char *end = text;

	etlm_for_each_extent(extent, bytes) {
		if (end != text)
			*end++ = ' ';
		end += put_extent(end, *extent);
	}
	return text;
}

struct etlm_extents scan_file_claim(struct scan *value, struct arena *arena)
{
	struct etlm_extents bytes = { 0 };
	size_t most = 1;

	for (const char *next = value->next; next < value->end; next++)
		most += *next == ' ';
	bytes.items = arena_alloc(arena, most * sizeof(*bytes.items));
	do {
		struct etlm_extent *extent = &bytes.items[bytes.count++];

		*extent = scan_extent(value);
		value->failed |= bytes.count > 1 && !etlm_extent_follows(extent[-1], *extent);
	} while (scan_accept(value, " "));
	return bytes;
}

const char *file_wait_detail(struct arena *arena, const struct lock_wait *wait)
{
	char extent[EXTENT_TEXT_BYTES];

	if (wait->bytes.mode == ETLM_NL)
		return "full";
	put_extent(extent, wait->bytes);
	if (wait->state == WAIT_REFUSED)
		return arena_printf(arena, "%s pid=%" PRIu32, extent, wait->pid);
	return arena_printf(arena, "%s", extent);
}

void scan_file_wait_detail(struct scan *value, struct lock_wait *wait)
{
	value->failed |= wait->state == WAIT_ASKING;
	if (wait->state == WAIT_REFUSED && scan_accept(value, "full"))
		return;
	wait->bytes = scan_extent(value);
	wait->wanted = wait->bytes.mode;
	if (wait->state == WAIT_REFUSED) {
		scan_expect(value, " pid=");
		wait->pid = scan_decimal(value, ETLM_MAX_PID);
	}
}
