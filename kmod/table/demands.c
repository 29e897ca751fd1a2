// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* Peers' demands for cached bytes: what stands in their way, and how much to give up. */
#include "files.h"

#define VISITED_EXTENTS 64

static void visited_replace(struct table_file *file, struct etlm_extent change)
{
	struct etlm_extents *visited = &file->visited;
	struct etlm_extents changed;

	if (extents_copy_changed(&changed, visited, ETLM_REPLACE, change, VISITED_EXTENTS)) {
		extents_replace(visited, changed);
	} else if (visited->count) {
		/* Too scattered to remember one by one. */
		visited->items[0].last = visited->items[visited->count - 1].last;
		visited->items[0].mode = ETLM_EX;
		visited->count = 1;
	}
}

void demands_note_visit(struct table_file *file, struct etlm_extent extent)
{
	if (!etlm_extents_cover(&file->visited, extent))
		visited_replace(file, extent);
	file->last_visited = extent;
}

static void room_meet(struct etlm_extent *room, struct etlm_extent wanted, struct etlm_extent ours)
{
	if (!etlm_compatible(ours.mode, wanted.mode))
		etlm_extent_meet(room, wanted, ours);
}

/*
 * The peer gets the bytes around @wanted too, halfway to wherever this node works. So nodes with
 * regions of their own soon stop asking, and one that walks through a file asks ever more rarely.
 */
static struct etlm_extent demand_room(struct table_file *file, struct etlm_extent wanted)
{
	struct etlm_extent room = etlm_whole_file(wanted.mode == ETLM_PR ? ETLM_PR : ETLM_NL);
	unsigned int kept = 0;

	/* A stretch that the peer has come to is no longer ours. */
	for (unsigned int i = 0; i < file->visited.count; i++)
		if (!etlm_extent_conflicts(file->visited.items[i], wanted))
			file->visited.items[kept++] = file->visited.items[i];
	file->visited.count = kept;

	etlm_for_each_extent(visited, &file->visited)
		room_meet(&room, wanted, *visited);
	room_meet(&room, wanted, file->last_visited);
	for (const struct table_owner *owner = file->owners; owner; owner = owner->next)
		etlm_for_each_extent(held, &owner->held)
			room_meet(&room, wanted, *held);
	for (const struct table_request *each = file->requests; each; each = each->next)
		if (request_is_ready(each))
			room_meet(&room, wanted, each->plock->extent);
	return room;
}

static enum etlm_bytes_state demand_serve(struct table *table, struct table_file *file,
					  struct table_demand *demand)
{
	struct etlm_extent wanted = demand->extent;

	if (file_find_holder(file, wanted, NULL, &demand->holder))
		return ETLM_BYTES_HELD;
	/* Without a turn for the caller that the bytes came for, no node might ever get one. */
	if (!etlm_extents_conflict(&file->cache, wanted) || file_is_promised(file, wanted) ||
	    file_change_cache(table, file, ETLM_LOWER, demand_room(file, wanted)))
		return ETLM_BYTES_WAITS;
	return ETLM_BYTES_FULL;
}

/* Runs within each unlock, so that a process cannot take back what a peer waits for. */
void demands_serve(struct table *table, struct table_file *file)
{
	for (struct table_demand *demand = file->demands; demand; demand = demand->next) {
		enum etlm_bytes_state objection = demand_serve(table, file, demand);

		if (objection == demand->objection)
			continue;
		demand->objection = objection;
		demand->unsent = objection != ETLM_BYTES_WAITS;
		/* That a waiter is blocked matters only along with a request of our own. */
		if (objection == ETLM_BYTES_FULL || (demand->unsent && demand->tries))
			report_file(table, file);
	}
}

static void demand_drop(struct table_demand **link)
{
	struct table_demand *demand = *link;

	*link = demand->next;
	table_free(demand);
}

void demands_drop(struct table_file *file)
{
	while (file->demands)
		demand_drop(&file->demands);
}

void demands_take(struct table *table, const struct etlm_bytes *record)
{
	struct table_file *file = file_get(table, record->name.number);
	struct table_demand **link = &file->demands;

	while (*link && (*link)->serial != record->serial)
		link = &(*link)->next;
	if (*link && record->state == ETLM_BYTES_OVER) {
		demand_drop(link);
	} else if (!*link && record->state != ETLM_BYTES_OVER) {
		*link = table_alloc(sizeof(**link));
		(*link)->serial = record->serial;
		(*link)->extent = record->extent;
		(*link)->tries = record->state == ETLM_BYTES_TRIES;
		demands_serve(table, file);
	}
	file_tidy(table, file);
}
