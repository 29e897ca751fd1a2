// SPDX-License-Identifier: Apache-2.0
#include "cli/health/attendance.h"

#include <stdlib.h>

#include "base/must.h"
#include "cli/fields.h"
#include "config/config.h"

void attendance_fini(struct attendance *attendance)
{
	census_fini(&attendance->census);
	free(attendance->tenancies);
}

static json_t *describe_handle(const struct fence_handle *handle)
{
	const bool reaches[FENCE_METHODS] = { [FENCE_BY_RESERVATION] = handle->key,
					      [FENCE_BY_AGENT] = handle->plug[0],
					      [FENCE_BY_EC2] = handle->instance[0],
					      [FENCE_BY_WATCHDOG] = handle->watchdog_ms };
	json_t *methods = json_array();

	for (enum fence_method method = 0; method < FENCE_METHODS; method++)
		if (reaches[method])
			json_array_append_new(methods, json_string(fence_method_names[method]));
	if (handle->timer_ms)
		json_array_append_new(methods, json_string("timer"));
	return methods;
}

json_t *attendance_add_roster(struct attendance *attendance, const char *volume,
			      const struct roster *roster)
{
	json_t *slots = json_array();

	for (unsigned slot = 1; slot <= roster->last_slot; slot++) {
		const struct identity *owner = &roster->slots[slot].owner.identity;
		json_t *shown;

		/* The slot is free, or its key is too damaged to name anyone. */
		if (!owner->boot[0])
			continue;
		shown = json_pack("{si si ss ss so sb sb}", "slot", (int)slot, "journal",
				  (int)slot - 1, "node", owner->node.text, "boot", owner->boot,
				  "fence_by", describe_handle(&roster->slots[slot].owner.handle),
				  "failed", roster_has_failed(roster, slot), "owes_answer",
				  roster_owes_answer(roster, slot));
		json_array_append_new(slots, shown);
		*APPEND(attendance->tenancies, attendance->tenancy_count) =
			(struct tenancy){ volume, slot, *owner,
					  roster->slots[slot].barrier_revision != 0, shown };
	}
	return slots;
}

static const char *state_of(const struct census *census, const struct identity *boot)
{
	if (census_has(census, boot))
		return "live";
	return census_doom(census, boot) ? "doomed" : "absent";
}

static void list_member(json_t *members, const struct census *census, const struct identity *boot,
			const char *version)
{
	json_t *member;
	size_t i;

	json_array_foreach(members, i, member)
		if (field_is(member, "node", boot->node.text) &&
		    field_is(member, "boot", boot->boot))
			return;
	json_array_append_new(members, json_pack("{ss ss ss ss?}", "node", boot->node.text, "state",
						 state_of(census, boot), "boot", boot->boot,
						 "version", version));
}

static json_t *describe_members(const struct attendance *attendance)
{
	const struct census *census = &attendance->census;
	json_t *members = json_array();

	for (size_t i = 0; i < census->member_count; i++)
		list_member(members, census, &census->members[i].identity,
			    census->members[i].version);
	for (size_t i = 0; i < attendance->tenancy_count; i++)
		list_member(members, census, &attendance->tenancies[i].owner, NULL);
	return members;
}

static json_t *describe_recovery(const struct census *census, const struct tenancy *tenancy)
{
	const struct doom *doom = census_doom(census, &tenancy->owner);
	/* The lock is on the name, so without a doom it is about another boot. */
	const struct fence_lock *lock = doom ? census_lock(census, &tenancy->owner.node) : NULL;
	const char *state = "absent", *waits_for = "its return, or a survivor to doom it";

	if (tenancy->behind_barrier) {
		state = "purging";
		waits_for = "the purge of its locks, and so does all locking on the volume";
	} else if (doom && doom->stopped) {
		state = "stopped";
		waits_for = "a node that mounts the volume to purge its locks";
	} else if (lock) {
		state = "fencing";
		waits_for = "proof that it is cut off";
	} else if (doom) {
		state = "doomed";
		waits_for = "a survivor that can fence it";
	}
	return json_pack("{ss si ss ss ss ss? ss}", "volume", tenancy->volume, "slot",
			 (int)tenancy->slot, "node", tenancy->owner.node.text, "boot",
			 tenancy->owner.boot, "state", state, "fencer",
			 lock ? lock->fencer.text : NULL, "waits_for", waits_for);
}

static bool awaits_fence(const struct attendance *attendance, const struct identity *boot)
{
	for (size_t i = 0; i < attendance->tenancy_count; i++)
		if (identity_is(&attendance->tenancies[i].owner, boot) &&
		    !attendance->tenancies[i].behind_barrier)
			return true;
	return false;
}

static json_t *describe_shut_out(const struct attendance *attendance)
{
	json_t *boots = json_array();

	for (size_t i = 0; i < attendance->census.doom_count; i++) {
		const struct doom *doom = &attendance->census.dooms[i];

		if (!doom->stopped && !awaits_fence(attendance, &doom->victim))
			json_array_append_new(boots,
					      json_pack("{ss ss}", "node", doom->victim.node.text,
							"boot", doom->victim.boot));
	}
	return boots;
}

void attendance_describe(const struct attendance *attendance, json_t *summary)
{
	const struct census *census = &attendance->census;
	json_t *recoveries = json_array();

	for (size_t i = 0; i < attendance->tenancy_count; i++) {
		const struct tenancy *tenancy = &attendance->tenancies[i];

		json_object_set_new(tenancy->shown, "state",
				    json_string(state_of(census, &tenancy->owner)));
		if (!census_has(census, &tenancy->owner))
			json_array_append_new(recoveries, describe_recovery(census, tenancy));
	}
	json_object_set_new(summary, "members", describe_members(attendance));
	json_object_set_new(summary, "recoveries", recoveries);
	json_object_set_new(summary, "shut_out", describe_shut_out(attendance));
}
