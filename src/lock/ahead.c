// SPDX-License-Identifier: Apache-2.0
/* Recall ahead: a peer that asks for one inode after another will want their neighbours too. */
#include <sys/param.h>

#include "lock/internal.h"

#define STREAK_GAP_MS 1000
/* A folder and one file in it are no streak. */
#define STREAK_BEFORE_GUESSING 2
/* In blocks, which bounds the data to write out as well as the number of files. */
#define FIRST_REACH 32
#define REACH_GROWTH 4

static bool ahead_knows(const struct streak *streak, unsigned offset)
{
	for (unsigned i = 0; i < MIN(streak->length, STREAK_MEMORY); i++)
		if (streak->offsets[i] == offset)
			return true;
	return false;
}

void ahead_follow(struct shard *shard, const struct entry *entry, const struct lock_wait *wait)
{
	unsigned offset = etlm_range_offset(entry->name);
	struct streak *streak;

	if (entry->name.type != ETLM_INODE || wait->state != WAIT_QUEUED ||
	    (wait->wanted != ETLM_PR && wait->wanted != ETLM_EX))
		return;
	streak = &entry->range->streak;
	if (shard->now_ms > streak->until_ms)
		*streak = (struct streak){ 0 };
	if (ahead_knows(streak, offset))
		return;
	streak->offsets[streak->length++ % STREAK_MEMORY] = offset;
	streak->until_ms = shard->now_ms + STREAK_GAP_MS;
	if (streak->length <= STREAK_BEFORE_GUESSING)
		return;
	streak->reach = MIN(MAX(streak->reach * REACH_GROWTH, FIRST_REACH), ETLM_NUDGE_REACH);
	shard_tell(shard, ETLM_NUDGE, entry->name, wait->wanted)->serial = streak->reach;
}
