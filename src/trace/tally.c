// SPDX-License-Identifier: Apache-2.0
#include "trace/tally.h"

#include <stdlib.h>
#include <string.h>

#include "base/must.h"
#include "etcd/schema.h"
#include "trace/histogram.h"
#include "trace/hot_locks.h"

static const char *const stage_names[STAGES] = {
	[STAGE_TO_DAEMON] = "to_daemon", [STAGE_QUEUE] = "queue",	  [STAGE_ETCD] = "etcd",
	[STAGE_HOLDER] = "holder",	 [STAGE_TO_KERNEL] = "to_kernel",
};

/* The requests for one type of lock, or for all. */
struct group {
	uint64_t local, refused, commits, unaccounted_ns;
	struct histogram total, stages[STAGES];
};

struct tally {
	struct group all, types[ETLM_TYPES];
	struct hot_locks hot_locks;
	struct latency_counts before;
};

struct tally *tally_new(void)
{
	return must_calloc(1, sizeof(struct tally));
}

void tally_free(struct tally *tally)
{
	hot_locks_fini(&tally->hot_locks);
	free(tally);
}

static void group_add(struct group *group, const struct latency_event *event)
{
	uint64_t staged_ns = 0;

	histogram_add(&group->total, event->total_ns);
	for (unsigned stage = 0; stage < STAGES; stage++) {
		/* Zeros for all who met no holder would hide how long the others waited. */
		if (event->stage_ns[stage])
			histogram_add(&group->stages[stage], event->stage_ns[stage]);
		staged_ns += event->stage_ns[stage];
	}
	if (staged_ns < event->total_ns)
		group->unaccounted_ns += event->total_ns - staged_ns;
	group->refused += event->verdict != ETLM_GRANTED && event->verdict != ETLM_GRANTED_BY_CLAIM;
	group->commits += event->commits;
}

void tally_add(struct tally *tally, const struct latency_event *event)
{
	group_add(&tally->all, event);
	/* A newer module may know more types. */
	if (!etlm_type_valid(event->name.type))
		return;
	group_add(&tally->types[event->name.type], event);
	hot_locks_add(&tally->hot_locks, event);
}

static json_t *share_of(uint64_t part, uint64_t whole)
{
	return whole ? json_real((double)part / (double)whole) : json_null();
}

static json_t *group_describe(const struct group *group)
{
	const struct histogram *total = &group->total;
	json_t *stages = json_object();

	for (unsigned stage = 0; stage < STAGES; stage++) {
		json_t *times = histogram_describe(&group->stages[stage]);

		json_object_set_new(times, "share",
				    share_of(group->stages[stage].sum_ns, total->sum_ns));
		json_object_set_new(stages, stage_names[stage], times);
	}
	return json_pack("{sI sI so sI sI so so sI so}", "local", (json_int_t)group->local,
			 "by_daemon", (json_int_t)total->count, "local_share",
			 share_of(group->local, group->local + total->count), "refused",
			 (json_int_t)group->refused, "commits", (json_int_t)group->commits, "total",
			 histogram_describe(total), "stages", stages, "unaccounted_us",
			 (json_int_t)(group->unaccounted_ns / NS_PER_US), "unaccounted_share",
			 share_of(group->unaccounted_ns, total->sum_ns));
}

static json_t *tally_describe_types(struct tally *tally, const struct latency_counts *counts)
{
	json_t *types = json_object();

	for (unsigned type = ETLM_NONDISK; type < ETLM_TYPES; type++) {
		struct group *group = &tally->types[type];

		group->local = counts->local_grants[type] - tally->before.local_grants[type];
		tally->all.local += group->local;
		if (group->local || group->total.count)
			json_object_set_new(types, schema_type_text(type), group_describe(group));
	}
	return types;
}

static json_t *traffic_describe(const struct latency_traffic *now,
				const struct latency_traffic *before)
{
	return json_pack("{sI sI sI}", "messages", (json_int_t)(now->messages - before->messages),
			 "records", (json_int_t)(now->records - before->records), "bytes",
			 (json_int_t)(now->bytes - before->bytes));
}

json_t *tally_close(struct tally *tally, const struct latency_counts *counts)
{
	const struct latency_counts *before = &tally->before;
	json_t *types = tally_describe_types(tally, counts);
	json_t *report = json_pack(
		"{sI sI s{so so} so so so}", "lost", (json_int_t)(counts->lost - before->lost),
		"waiting", (json_int_t)counts->waiting, "netlink", "to_daemon",
		traffic_describe(&counts->to_daemon, &before->to_daemon), "to_kernel",
		traffic_describe(&counts->to_kernel, &before->to_kernel), "all",
		group_describe(&tally->all), "types", types, "hottest",
		hot_locks_describe(&tally->hot_locks));

	hot_locks_fini(&tally->hot_locks);
	memset(tally, 0, sizeof(*tally));
	tally->before = *counts;
	return report;
}
