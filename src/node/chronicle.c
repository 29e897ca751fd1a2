// SPDX-License-Identifier: Apache-2.0
/* Logs each peer that has joined or left a volume between one roster and the next. */
#include "base/log.h"
#include "node/internal.h"

static void chronicle_log(const struct volume *volume, const char *event, unsigned slot,
			  const struct identity *peer)
{
	if (!identity_is(peer, &volume->node->options.self))
		log_line(LOG_INFO, "%s volume=%s node=%s slot=%u", event, volume->mount.name,
			 peer->node.text, slot);
}

void chronicle_take_roster(struct volume *volume)
{
	const struct census *census = &volume->node->session.census;
	bool is_first = !volume->logged_slots;

	if (is_first)
		volume->logged_slots =
			arena_alloc(volume->arena, (ETLM_SLOTS + 1) * sizeof(struct logged_slot));
	for (unsigned slot = 1; slot <= ETLM_SLOTS; slot++) {
		const struct roster_slot *now = &volume->roster.slots[slot];
		struct logged_slot *logged = &volume->logged_slots[slot];

		if (logged->revision == now->revision)
			continue;
		if (logged->revision)
			chronicle_log(volume,
				      census_doom(census, &logged->owner) ? "peer recovered"
									  : "peer left",
				      slot, &logged->owner);
		if (now->taken && !is_first)
			chronicle_log(volume, "peer joined", slot, &now->owner.identity);
		*logged = (struct logged_slot){ now->revision, now->owner.identity };
	}
}
