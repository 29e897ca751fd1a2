// SPDX-License-Identifier: Apache-2.0
/* The step that a file needs in etcd: give up what the kernel has dropped, and grant what that
 * allows. */
#include <utlist.h>

#include "lock/extents.h"
#include "lock/file.h"

static void list_add(struct wait_list *list, struct arena *arena, const struct lock_wait *wait)
{
	if (!list->items)
		list->items = arena_alloc(arena, FILE_STEP_ITEMS * sizeof(*wait));
	list->items[list->count++] = *wait;
}

/* Our waits that have served their purpose go. True if a peer may be waiting for that. */
static bool plan_drops(const struct shard *shard, const struct entry *entry, struct file_step *step,
		       struct arena *arena)
{
	const struct file *file = entry->file;
	bool urgent = false;

	entry_for_each_wait(wait, entry) {
		if (!node_is(&wait->node, &shard->self) || wait->state == WAIT_DAMAGED)
			continue;
		if (wait_is_live(wait) && file_open_want(file, wait->request)) {
			step->waiting = true;
		} else if (step->drops.count < FILE_STEP_ITEMS) {
			list_add(&step->drops, arena, wait);
			urgent |= wait_is_live(wait) || shard->leaving ||
				  (wait->state == WAIT_GRANTED &&
				   !etlm_extents_cover(&file->usable, wait->bytes));
		}
	}
	return urgent || step->drops.count == FILE_STEP_ITEMS;
}

static bool want_has_wait(const struct shard *shard, const struct entry *entry,
			  const struct want *want)
{
	entry_for_each_wait(wait, entry)
		if (wait->request == want->serial && node_is(&wait->node, &shard->self))
			return true;
	return false;
}

static void plan_puts(const struct shard *shard, const struct entry *entry, struct file_step *step,
		      struct arena *arena)
{
	const struct file *file = entry->file;

	for (size_t i = 0; i < file->want_count && step->puts.count < FILE_STEP_ITEMS; i++) {
		const struct want *want = &file->wants[i];

		/* A grant that is on its way to the kernel ends all the requests that it covers. */
		if (want->answered || want_has_wait(shard, entry, want) ||
		    etlm_extents_cover(&file->usable, want->bytes))
			continue;
		list_add(&step->puts, arena,
			 &(struct lock_wait){ .name = entry->name,
					      .node = shard->self,
					      .state = want->waits ? WAIT_QUEUED : WAIT_TRYING,
					      .request = want->serial,
					      .bytes = want->bytes,
					      .revision = WAIT_UNWRITTEN,
					      .seen_ms = shard->now_ms });
	}
}

/* Only the kernel knows a lock from a cached range, so only its word refuses a try. */
static void plan_refusals(const struct file *file, struct file_step *step, struct arena *arena)
{
	for (size_t i = 0; i < file->demand_count && step->refusals.count < FILE_STEP_ITEMS; i++) {
		const struct demand *demand = &file->demands[i];
		struct lock_wait refusal = demand->wait;

		/* An objection can outlive its cause, and this very step may then grant the wait.
		 */
		if (!etlm_extents_conflict(&file->usable, demand->wait.bytes))
			continue;
		refusal.state = WAIT_REFUSED;
		refusal.bytes = demand->held;
		refusal.pid = demand->pid;
		if (demand->objection == ETLM_BYTES_FULL)
			refusal.bytes.mode = ETLM_NL;
		else if (demand->objection != ETLM_BYTES_HELD || demand->wait.state != WAIT_TRYING)
			continue;
		list_add(&step->refusals, arena, &refusal);
	}
}

/* A request that this step grants to itself queues only if that fails. */
static void plan_takes(struct file_step *step, struct arena *arena)
{
	step->claim_if_taken = step->claim;
	for (size_t i = 0; i < step->take_count; i++) {
		const struct file_grant *take = &step->takes[i];

		step->claim_if_taken = extents_with(arena, &step->claim_if_taken, take->bytes);
		for (size_t put = step->puts.count; put--;)
			if (step->puts.items[put].request == take->wait.request)
				step->puts.items[put] = step->puts.items[--step->puts.count];
	}
}

static bool plan_step(const struct shard *shard, struct entry *entry, struct file_step *step,
		      struct arena *arena)
{
	struct file *file = entry->file;
	bool due = entry->look_ms && entry->look_ms <= shard->now_ms;
	bool changes = plan_drops(shard, entry, step, arena);

	if (due)
		entry->look_ms = 0;
	plan_puts(shard, entry, step, arena);
	plan_refusals(file, step, arena);
	changes |= !extents_include(&file->usable, &file->owned) || step->puts.count;

	/* With a full list of drops, some grant of ours may stay in etcd. */
	file->retry_ms = 0;
	if ((changes || entry->duty) && !shard->leaving && !judge_damaged(entry) &&
	    step->drops.count < FILE_STEP_ITEMS)
		file_queue_serve(shard, entry, &step->puts, step);
	if (!changes && !due && !step->refusals.count && !step->grant_count && !step->take_count)
		return false;

	step->claim = extents_with(arena, &file->usable, etlm_whole_file(ETLM_NL));
	step->writes_claim = !extents_include(&file->usable, &file->published) ||
			     !extents_include(&file->published, &file->usable);
	plan_takes(step, arena);
	step->claims_revision = file->claims_revision;
	step->waits_revision = waits_known_until(shard, entry);
	return true;
}

static void plan_rest(struct shard *shard, struct entry *entry)
{
	struct file *file = entry->file;

	entry->duty = file->retry_ms;
	if (file->owned.count || file->usable.count || file->want_count || entry->waits.count) {
		entry_set_timer(shard, entry, file->retry_ms);
		return;
	}
	file_destroy(file);
	entry_free(shard, entry);
}

void file_plan(struct shard *shard, struct entry *entry, struct lock_batch *batch)
{
	struct file_step step = { .name = entry->name };
	struct file_step *added;

	DELIST(entry_plan_list(shard, entry), entry, planned);
	if (!entry->unsure && !plan_step(shard, entry, &step, batch->arena)) {
		plan_rest(shard, entry);
		return;
	}
	added = arena_alloc(batch->arena, sizeof(*added));
	*added = step;
	LL_PREPEND(batch->files, added);
	batch->step_count++;
	entry->in_flight = true;
}
