// SPDX-License-Identifier: Apache-2.0
/* The rules by which bytes are granted, applied to what is known of one file. */
#include <stdlib.h>
#include <sys/param.h>

#include "base/must.h"
#include "lock/file.h"

/*
 * A wait keeps later ones off its bytes, or readers could starve a writer just by caching in
 * turn. But POSIX lets a lock pass one that is blocked, and the blocker may depend on that. So
 * it does so only at first, and then again now and then.
 */
#define RESERVE_MS 250
#define RESERVE_PERIOD_MS 4000

/* Bytes that a node has, or is about to. */
struct stake {
	const struct node_name *node;
	struct etlm_extent bytes;
	bool hearsay; /* a peer's, as last seen; it may have given them up since */
};

struct service {
	const struct shard *shard;
	struct file *file;
	struct stake *stakes;
	const struct lock_wait **waits; /* live, in the order of service */
	size_t stake_count, wait_count;
};

static void service_add_stake(struct service *service, const struct node_name *node,
			      struct etlm_extent bytes, bool hearsay)
{
	*APPEND(service->stakes, service->stake_count) = (struct stake){ node, bytes, hearsay };
}

static int service_order(const void *left, const void *right)
{
	const struct lock_wait *a = *(const struct lock_wait *const *)left;
	const struct lock_wait *b = *(const struct lock_wait *const *)right;

	if (a->revision != b->revision)
		return a->revision < b->revision ? -1 : 1;
	return ORDER(a->request, b->request);
}

static void service_gather(struct service *service, const struct entry *entry,
			   const struct wait_list *unqueued)
{
	const struct node_name *self = &service->shard->self;
	const struct file *file = service->file;

	etlm_for_each_extent(bytes, &file->usable)
		service_add_stake(service, self, *bytes, false);
	for (size_t i = 0; i < file->claim_count; i++)
		etlm_for_each_extent(bytes, &file->claims[i].bytes)
			service_add_stake(service, &file->claims[i].node, *bytes, true);
	entry_for_each_wait(wait, entry) {
		bool own = node_is(&wait->node, self);

		if (wait->state == WAIT_GRANTED && !own)
			service_add_stake(service, &wait->node, wait->bytes, true);
		else if (wait_is_live(wait) && (!own || file_open_want(file, wait->request)))
			*APPEND(service->waits, service->wait_count) = wait;
	}
	for (size_t i = 0; i < unqueued->count; i++)
		*APPEND(service->waits, service->wait_count) = &unqueued->items[i];
	if (service->wait_count > 1)
		qsort(service->waits, service->wait_count, sizeof(*service->waits), service_order);
}

/* Finds the bytes to grant: those wanted, and all around that are free. False if there are none. */
static bool service_find_room(const struct service *service, struct file_grant *grant)
{
	const struct lock_wait *wait = &grant->wait;

	grant->bytes = etlm_extents_around(&service->file->owned, wait->bytes);
	grant->gift = grant->bytes.mode != ETLM_NL && wait_is_a_peers(service->shard, wait);
	if (!grant->gift)
		grant->bytes = etlm_whole_file(wait->bytes.mode);

	for (size_t i = 0; i < service->stake_count; i++) {
		const struct stake *stake = &service->stakes[i];

		if (node_is(stake->node, &wait->node) || (grant->gift && stake->hearsay) ||
		    etlm_compatible(stake->bytes.mode, wait->bytes.mode))
			continue;
		if (etlm_extent_overlaps(stake->bytes, wait->bytes))
			return false;
		etlm_extent_avoid(&grant->bytes, wait->bytes, stake->bytes);
	}
	for (size_t i = 0; i < service->wait_count; i++) {
		const struct lock_wait *other = service->waits[i];

		if (node_is(&other->node, &wait->node) ||
		    etlm_compatible(other->bytes.mode, wait->bytes.mode))
			continue;
		if (etlm_extent_overlaps(other->bytes, wait->bytes))
			grant->bytes = wait->bytes;
		etlm_extent_meet(&grant->bytes, wait->bytes, other->bytes);
	}
	return true;
}

/* Whether an earlier wait still has first call on the bytes. Notes when that ends. */
static bool service_holds_back(const struct service *service, size_t index)
{
	const struct lock_wait *wait = service->waits[index];
	uint64_t now_ms = service->shard->now_ms;
	uint64_t patience_ms = wait->seen_ms + RESERVE_MS;
	struct file *file = service->file;

	for (size_t i = 0; i < index && now_ms < patience_ms; i++) {
		const struct lock_wait *earlier = service->waits[i];
		const struct demand *demand = file_demand(file, earlier);
		uint64_t phase_ms = (now_ms - earlier->seen_ms) % RESERVE_PERIOD_MS;
		uint64_t end_ms = MIN(now_ms + RESERVE_MS - phase_ms, patience_ms);

		if (node_is(&earlier->node, &wait->node) ||
		    !etlm_extent_conflicts(earlier->bytes, wait->bytes) || phase_ms >= RESERVE_MS ||
		    (demand && demand->objection != ETLM_BYTES_WAITS))
			continue;
		if (!file->retry_ms || end_ms < file->retry_ms)
			file->retry_ms = end_ms;
		return true;
	}
	return false;
}

/* Adds to the step what can be granted once this node has only its usable bytes. */
void file_queue_serve(const struct shard *shard, struct entry *entry,
		      const struct wait_list *unqueued, struct file_step *step)
{
	struct service service = { .shard = shard, .file = entry->file };

	service_gather(&service, entry, unqueued);
	for (size_t i = 0; i < service.wait_count && step->grant_count < FILE_STEP_ITEMS &&
			   step->take_count < FILE_STEP_ITEMS;
	     i++) {
		const struct lock_wait *wait = service.waits[i];
		struct file_grant grant = { .wait = *wait };

		if (!service_find_room(&service, &grant) || service_holds_back(&service, i))
			continue;
		service_add_stake(&service, &wait->node, grant.bytes, false);
		if (wait_is_a_peers(shard, wait))
			step->grants[step->grant_count++] = grant;
		else
			step->takes[step->take_count++] = grant;
	}
	free(service.stakes);
	free(service.waits);
}
