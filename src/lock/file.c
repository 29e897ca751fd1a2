// SPDX-License-Identifier: Apache-2.0
/* What the kernel and etcd say of a file, and what the kernel is told. */
#include "lock/file.h"

#include "base/must.h"
#include "lock/extents.h"

static struct file *file_of(struct entry *entry)
{
	if (!entry->file)
		entry->file = must_calloc(1, sizeof(*entry->file));
	return entry->file;
}

static void file_forget_claims(struct file *file)
{
	while (file->claim_count)
		free(file->claims[--file->claim_count].bytes.items);
}

void file_destroy(struct file *file)
{
	if (!file)
		return;
	file_forget_claims(file);
	free(file->claims);
	free(file->cached.items);
	free(file->usable.items);
	free(file->published.items);
	free(file->owned.items);
	free(file->wants);
	free(file->demands);
	free(file);
}

static struct want *file_want(const struct file *file, uint64_t serial)
{
	for (size_t i = 0; i < file->want_count; i++)
		if (file->wants[i].serial == serial)
			return &file->wants[i];
	return NULL;
}

struct want *file_open_want(const struct file *file, uint64_t serial)
{
	struct want *want = file_want(file, serial);

	return want && !want->answered ? want : NULL;
}

/* Only its own node writes a live wait, and only once. */
static bool same_wait(const struct lock_wait *a, const struct lock_wait *b)
{
	return a->revision == b->revision && a->request == b->request;
}

struct demand *file_demand(const struct file *file, const struct lock_wait *wait)
{
	for (size_t i = 0; i < file->demand_count; i++)
		if (same_wait(&file->demands[i].wait, wait))
			return &file->demands[i];
	return NULL;
}

static void file_take_cache(struct file *file, const struct etlm_cache *cache)
{
	extents_assign(&file->cached, cache->extents, cache->count);
	for (size_t i = 0; i < file->demand_count; i++)
		if (!etlm_extents_conflict(&file->cached, file->demands[i].wait.bytes))
			file->demands[i].objection = ETLM_BYTES_WAITS;
}

static void file_take_want(struct entry *entry, const struct etlm_bytes *record)
{
	struct file *file = entry->file;
	struct want *want = file_want(file, record->serial);

	if (want && record->state == ETLM_BYTES_OVER) {
		*want = file->wants[--file->want_count];
	} else if (!want && record->state != ETLM_BYTES_OVER) {
		*APPEND(file->wants, file->want_count) =
			(struct want){ .serial = record->serial,
				       .bytes = record->extent,
				       .waits = record->state == ETLM_BYTES_WAITS };
		entry->look_pause_ms = 0;
	}
}

static void file_take_objection(struct file *file, const struct etlm_bytes *record)
{
	for (size_t i = 0; i < file->demand_count; i++) {
		struct demand *demand = &file->demands[i];

		if (demand->serial == record->serial) {
			demand->objection = record->state;
			demand->held = record->extent;
			demand->pid = record->pid;
		}
	}
}

void file_take_record(struct shard *shard, const union etlm_record *record)
{
	struct entry *entry = entry_get(shard, record->named.name);
	struct file *file = file_of(entry);

	if (record->head.kind == ETLM_CACHE)
		file_take_cache(file, &record->cache);
	else if (record->head.kind == ETLM_WANT)
		file_take_want(entry, &record->bytes);
	else
		file_take_objection(file, &record->bytes);
	/* An earlier daemon may have got anywhere with it. */
	entry->unsure |= !shard->started;
	entry_touch(shard, entry);
}

static struct etlm_bytes *file_tell(struct shard *shard, enum etlm_kind kind,
				    const struct lock_wait *wait, uint64_t serial,
				    enum etlm_bytes_state state)
{
	struct etlm_bytes *record = &records_add(&shard->to_kernel, kind, shard->space)->bytes;

	record->name = wait->name;
	record->serial = serial;
	record->state = state;
	record->extent = wait->bytes;
	return record;
}

/* @answer is committed. */
static void file_reply(struct shard *shard, struct file *file, const struct lock_wait *answer)
{
	struct want *want = file_open_want(file, answer->request);
	bool granted = answer->state == WAIT_GRANTED;

	if (!want || (granted && !etlm_extent_covers(answer->bytes, want->bytes)))
		return;
	want->answered = true;
	if (granted) {
		want->bytes = answer->bytes;
		extents_add(&file->owned, answer->bytes);
		file_tell(shard, ETLM_REPLY, answer, want->serial, ETLM_BYTES_GRANTED);
	} else {
		want->bytes.mode = ETLM_NL;
		file_tell(shard, ETLM_REPLY, answer, want->serial,
			  answer->bytes.mode == ETLM_NL ? ETLM_BYTES_FULL : ETLM_BYTES_HELD)
			->pid = answer->pid;
	}
}

static void file_take_claims(const struct shard *shard, struct file *file,
			     const struct file_step *step)
{
	file_forget_claims(file);
	file->published.count = 0;
	for (size_t i = 0; i < step->found.claim_count; i++) {
		const struct file_claim *found = &step->found.claims[i];
		struct etlm_extents *bytes = &file->published;

		if (!node_is(&found->node, &shard->self)) {
			struct file_claim *claim = APPEND(file->claims, file->claim_count);

			claim->node = found->node;
			bytes = &claim->bytes;
		}
		extents_assign(bytes, found->bytes.items, found->bytes.count);
	}

	extents_assign(&file->owned, file->published.items, file->published.count);
	for (size_t i = 0; i < step->found.waits.count; i++) {
		const struct lock_wait *wait = &step->found.waits.items[i];

		if (wait->state == WAIT_GRANTED && node_is(&wait->node, &shard->self))
			extents_add(&file->owned, wait->bytes);
	}
}

void file_take_result(struct shard *shard, const struct file_step *step, int64_t revision)
{
	struct entry *entry = entry_find(shard, step->name);
	struct file *file = entry->file;

	entry->in_flight = false;
	entry->unsure = !revision;
	entry_touch(shard, entry);
	if (!revision)
		return;
	/* Whoever commits last sees the keys as they stay, and so has to serve the waiters. */
	entry->duty = true;
	entry->damaged = step->found.damaged;
	file_take_claims(shard, file, step);
	file->claims_revision = revision;
	waits_replace(shard, entry, &step->found.waits, revision);

	for (size_t i = 0; step->found.taken && i < step->take_count; i++) {
		struct lock_wait answer = file_grant_as_wait(&step->takes[i]);

		file_reply(shard, file, &answer);
	}
}

static void file_reckon_usable(const struct shard *shard, struct file *file)
{
	if (shard->leaving)
		file->want_count = file->cached.count = 0;
	extents_assign(&file->usable, file->cached.items, file->cached.count);
	for (size_t i = 0; i < file->want_count; i++)
		if (file->wants[i].answered)
			extents_add(&file->usable, file->wants[i].bytes);
}

static bool file_demand_stands(const struct entry *entry, const struct demand *demand)
{
	entry_for_each_wait(wait, entry)
		if (wait_is_live(wait) && same_wait(wait, &demand->wait))
			return true;
	return false;
}

static void file_pass_demands(struct shard *shard, struct entry *entry)
{
	struct file *file = entry->file;

	for (size_t i = file->demand_count; i--;) {
		struct demand *demand = &file->demands[i];

		if (file_demand_stands(entry, demand))
			continue;
		file_tell(shard, ETLM_DEMAND, &demand->wait, demand->serial, ETLM_BYTES_OVER);
		*demand = file->demands[--file->demand_count];
	}
	entry_for_each_wait(wait, entry) {
		if (!wait_is_a_peers(shard, wait) || file_demand(file, wait) ||
		    !etlm_extents_conflict(&file->usable, wait->bytes))
			continue;
		*APPEND(file->demands, file->demand_count) =
			(struct demand){ .serial = ++shard->last_demand, .wait = *wait };
		file_tell(shard, ETLM_DEMAND, wait, shard->last_demand,
			  wait->state == WAIT_QUEUED ? ETLM_BYTES_WAITS : ETLM_BYTES_TRIES);
	}
}

void file_react(struct shard *shard, struct entry *entry)
{
	struct file *file = file_of(entry);
	bool settled = !entry->in_flight && !entry->unsure;

	entry_for_each_wait(wait, entry) {
		if (!wait->seen_ms)
			wait->seen_ms = shard->now_ms;
		if (settled && node_is(&wait->node, &shard->self) &&
		    (wait->state == WAIT_GRANTED || wait->state == WAIT_REFUSED))
			file_reply(shard, file, wait);
	}
	file_reckon_usable(shard, file);
	file_pass_demands(shard, entry);
	entry_set_timer(shard, entry, file->retry_ms);
	ENLIST(entry_plan_list(shard, entry), entry, planned);
}
