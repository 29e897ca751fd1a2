// SPDX-License-Identifier: Apache-2.0
#include "cluster/roster.h"

unsigned roster_slot_of(const struct roster *roster, const struct identity *boot)
{
	for (unsigned slot = 1; slot <= roster->last_slot; slot++)
		if (roster->slots[slot].taken &&
		    identity_is(&roster->slots[slot].owner.identity, boot))
			return slot;
	return 0;
}

bool roster_has_failed(const struct roster *roster, unsigned slot)
{
	return roster->slots[slot].failed > roster->slots[slot].joined;
}

static struct roster_change roster_next(const struct roster *roster, int kind, unsigned slot)
{
	return (struct roster_change){ kind, slot, roster->generation + 1, roster->revision };
}

struct roster_change roster_join(const struct roster *roster)
{
	for (unsigned slot = 1; slot <= ETLM_SLOTS; slot++)
		if (!roster->slots[slot].taken)
			return roster_next(roster, ROSTER_JOIN, slot);
	return roster_next(roster, ROSTER_JOIN, 0);
}

struct roster_change roster_fail(const struct roster *roster, unsigned slot)
{
	return roster_next(roster, ROSTER_FAIL, slot);
}

struct roster_change roster_leave(const struct roster *roster, unsigned slot)
{
	for (unsigned other = 1; other <= roster->last_slot; other++)
		if (other != slot && roster->slots[other].taken)
			return roster_next(roster, ROSTER_LEAVE, slot);
	return roster_next(roster, ROSTER_DISSOLVE, slot);
}

struct roster_change roster_evict(const struct roster *roster, unsigned slot)
{
	struct roster_change change = roster_leave(roster, slot);

	if (change.kind == ROSTER_LEAVE)
		change.kind = ROSTER_EVICT;
	return change;
}

bool roster_has_barrier(const struct roster *roster)
{
	for (unsigned slot = 1; slot <= roster->last_slot; slot++)
		if (roster->slots[slot].barrier_revision)
			return true;
	return false;
}

bool roster_owes_answer(const struct roster *roster, unsigned slot)
{
	for (unsigned other = 1; other <= roster->last_slot; other++)
		if (roster->slots[other].called > roster->slots[slot].present)
			return true;
	return false;
}

bool roster_all_answered(const struct roster *roster, unsigned slot)
{
	for (unsigned other = 1; other <= roster->last_slot; other++)
		if (roster->slots[other].taken &&
		    roster->slots[other].present < roster->slots[slot].called)
			return false;
	return true;
}

void roster_describe(const struct roster *roster, unsigned slot, uint32_t since,
		     struct etlm_members *members)
{
	members->generation = roster->generation;
	members->slot = slot;
	for (unsigned other = 1; other <= roster->last_slot; other++) {
		if (roster->slots[other].taken)
			etlm_slot_add(members->present, other);
		/* A newcomer leaves earlier failures to those who were there, or replays all. */
		if (since && roster->slots[other].failed > since)
			etlm_slot_add(members->failed, other);
	}
}
