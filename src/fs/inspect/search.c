// SPDX-License-Identifier: Apache-2.0
#include "fs/inspect/search.h"

#include <sys/param.h>

#include "fs/mount/protocol.h"
#include "inspect/pile.h"
#include "inspect/procfs.h"
#include "tool/inquiry.h"

/* An unmount waits for a search. */
#define MAX_PATIENCE_MS 2000U

struct etlm_name fs_shown_name(uint64_t number)
{
	return (struct etlm_name){ number & MOUNT_FLOCK_BIT ? ETLM_FLOCK : ETLM_PLOCK,
				   number & ~MOUNT_FLOCK_BIT };
}

struct etlm_name fs_table_name(struct etlm_name shown)
{
	return (struct etlm_name){ ETLM_PLOCK, shown.type == ETLM_FLOCK
						       ? shown.number | MOUNT_FLOCK_BIT
						       : shown.number };
}

static bool is_awaited(const struct pile *pile, size_t wait_count, const struct use *hold)
{
	for (size_t i = 0; i < wait_count; i++)
		if (!lock_id_compare(&pile->uses[i].id, &hold->id))
			return true;
	return false;
}

/* First the waits, and then the holds that may be in somebody's way. */
static void pile_up(struct pile *pile, const json_t *uses)
{
	size_t wait_count, i;
	struct use use;
	json_t *item;

	json_array_foreach(uses, i, item)
		if (use_from_json(&use, item) && use.role != ROLE_HOLDS)
			pile_add(pile, &use);
	wait_count = pile->count;
	json_array_foreach(uses, i, item)
		if (use_from_json(&use, item) && use.role == ROLE_HOLDS &&
		    (pile_is_asked(pile, &use) || is_awaited(pile, wait_count, &use)))
			pile_add(pile, &use);
}

void fs_search(const char *socket, const struct question *question, struct evidence *evidence)
{
	const char *why_not = "its reply is unreadable";
	json_t *reply = inquiry_ask(socket, FS_LOCKS_REQUEST,
				    MIN(question->budget_ms, MAX_PATIENCE_MS), &why_not);
	const json_t *uses = json_object_get(reply, "uses");
	struct pile pile = { .question = question,
			     .overflowed = json_is_true(json_object_get(reply, "more")) };

	evidence->count = 0;
	evidence->problem[0] = '\0';
	if (!uses)
		evidence_complain(evidence, "its mount does not answer: %s", why_not);
	pile_up(&pile, uses);
	pile_select(&pile, evidence);
	for (struct use *use = evidence->uses; use < evidence->uses + evidence->count; use++) {
		if (use->task.thread)
			procfs_describe(&use->task);
		/* The mount knows better than the scheduler. */
		if (use->role == ROLE_WAITS)
			use->task.idle_ms = use->asked_ms;
	}
	pile_fini(&pile);
	json_decref(reply);
}
