// SPDX-License-Identifier: Apache-2.0
/*
 * A daemon that takes over a mount reads each lock and claim back from etcd, which can take
 * seconds. Those that nobody waits for are set aside, and join the others a batch at a time.
 */
#include "lock/file.h"

void backlog_set_aside(struct shard *shard)
{
	for (struct entry *entry = shard->entries; entry; entry = entry->hh.next) {
		if (entry_plan_list(shard, entry) != &shard->planned_plain ||
		    entry_is_file(entry) || entry->request || entry->waits.count ||
		    entry->held == ETLM_NL)
			continue;
		DELIST(&shard->planned_plain, entry, planned);
		ENLIST(&shard->backlog, entry, set_aside);
	}
	for (struct range *range = shard->ranges; range; range = range->hh.next) {
		if (!TAILQ_EMPTY(&range->active_entries))
			continue;
		DELIST(&shard->planned_ranges, range, planned);
		ENLIST(&shard->backlog_ranges, range, set_aside);
	}
}

bool backlog_is_empty(const struct shard *shard)
{
	return TAILQ_EMPTY(&shard->backlog) && TAILQ_EMPTY(&shard->backlog_ranges);
}

void backlog_release(struct shard *shard, unsigned count)
{
	for (unsigned i = 0; i < count && !backlog_is_empty(shard); i++) {
		struct entry *entry = TAILQ_FIRST(&shard->backlog);
		struct range *range = TAILQ_FIRST(&shard->backlog_ranges);

		if (entry) {
			DELIST(&shard->backlog, entry, set_aside);
			ENLIST(&shard->planned_plain, entry, planned);
		} else {
			DELIST(&shard->backlog_ranges, range, set_aside);
			ENLIST(&shard->planned_ranges, range, planned);
		}
	}
}
