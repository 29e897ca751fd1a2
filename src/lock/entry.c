// SPDX-License-Identifier: Apache-2.0
/* The table of entries, and what the kernel and etcd say of each. */
#include "base/must.h"
#include "lock/internal.h"

struct entry *entry_find(struct shard *shard, struct etlm_name name)
{
	struct entry *entry;

	HASH_FIND(hh, shard->entries, &name, sizeof(name), entry);
	return entry;
}

struct entry *entry_get(struct shard *shard, struct etlm_name name)
{
	struct entry *entry = entry_find(shard, name);

	if (entry)
		return entry;
	entry = must_calloc(1, sizeof(*entry));
	entry->name = name;
	if (etlm_claimable(name)) {
		entry->range = range_get(shard, name);
		entry->range->entry_count++;
		/* Had the survey found a wait that still matters, there would be an entry. */
		entry->waits_revision = entry->range->survey_revision;
	}
	HASH_ADD(hh, shard->entries, name, sizeof(name), entry);
	entry_touch(shard, entry);
	return entry;
}

struct entry_list *entry_plan_list(struct shard *shard, const struct entry *entry)
{
	if (entry->range)
		return &entry->range->planned_entries;
	return etlm_ordered(entry->name) ? &shard->planned_ordered : &shard->planned_plain;
}

void entry_free(struct shard *shard, struct entry *entry)
{
	DELIST(&shard->touched, entry, touched);
	DELIST(entry_plan_list(shard, entry), entry, planned);
	DELIST(&shard->timed, entry, timed);
	DELIST(&shard->backlog, entry, set_aside);
	if (entry->range) {
		DELIST(&entry->range->active_entries, entry, active);
		entry->range->entry_count--;
	}
	HASH_DEL(shard->entries, entry);
	free(entry->waits.items);
	free(entry->holds.items);
	free(entry);
}

void entry_free_if_idle(struct shard *shard, struct entry *entry)
{
	if (!entry->request && entry->held == ETLM_NL && entry->published == ETLM_NL &&
	    !entry->waits.count && !entry->ack_due && !entry->unsure && !entry->in_flight)
		entry_free(shard, entry);
}

void entry_touch(struct shard *shard, struct entry *entry)
{
	ENLIST(&shard->touched, entry, touched);
}

void entry_take_duty(struct shard *shard, struct entry *entry)
{
	entry->duty = true;
	entry->looked = false;
	ENLIST(entry_plan_list(shard, entry), entry, planned);
	if (entry->range)
		ENLIST(&shard->planned_ranges, entry->range, planned);
}

void entry_take_lock(struct shard *shard, const struct etlm_lock *lock)
{
	struct entry *entry = entry_get(shard, lock->name);

	entry->version = lock->version;
	entry->request = lock->request;
	entry->held = lock->held;
	entry->wanted = lock->wanted;
	entry->flags = lock->flags;
	entry->written = lock->lvb;
	entry->cancelled = false;
	entry->ack_due = true;
	waits_forget_told(entry);
	entry->widenings = 0;
	entry->looked = false;
	entry->look_ms = 0;
	entry->look_pause_ms = 0;
	/* An earlier daemon may have got anywhere with it. */
	entry->unsure |= !shard->started;
	entry_touch(shard, entry);
}

static void entry_take_holds(const struct shard *shard, struct entry *entry,
			     const struct hold_list *holds)
{
	entry->published = ETLM_NL;
	entry->published_request = 0;
	entry->holds.count = 0;
	for (size_t i = 0; i < holds->count; i++) {
		const struct lock_hold *hold = &holds->items[i];

		if (node_is(&hold->node, &shard->self)) {
			entry->published = hold->mode;
			entry->published_request = hold->request;
		} else {
			*APPEND(entry->holds.items, entry->holds.count) = *hold;
		}
	}
}

void entry_take_result(struct shard *shard, const struct name_step *step, int64_t revision)
{
	struct entry *entry = entry_find(shard, step->name);
	bool current = step->version == entry->version;

	if (entry->request)
		PROBE(request_resumed, shard->space, entry->request);
	entry->in_flight = false;
	entry_touch(shard, entry);
	if (!revision) {
		entry->unsure = true;
		return;
	}
	if (current && step->lvb_write.state != ETLM_LVB_ABSENT)
		entry->written.state = ETLM_LVB_ABSENT;
	entry->duty |= entry->unsure;
	entry->unsure = false;
	entry->looked = current;
	entry->damaged = step->found.damaged;

	entry_take_holds(shard, entry, &step->found.holds);
	entry->holds_revision = revision;
	entry->lvb = step->found.lvb;
	entry->lvb_revision = revision;
	waits_replace(shard, entry, &step->found.waits, revision);
}
