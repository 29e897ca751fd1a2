// SPDX-License-Identifier: Apache-2.0
#include "fs/mount/link.h"

#include <stdalign.h>

#include "etlm_check.h"

#define SPACE_ID 1
#define SWEEP_MS 30000

static void link_send_records(uv_idle_t *report)
{
	struct own_link *link = report->data;
	alignas(uint64_t) char message[ETLM_MESSAGE_BYTES];

	uv_idle_stop(report);
	while (!link->has_left && table_has_records(&link->table))
		link->link.received(link->link.arg, message,
				    table_take_records(&link->table, message));
}

void own_link_report(struct own_link *link)
{
	if (table_has_records(&link->table))
		uv_idle_start(&link->report, link_send_records);
}

void own_link_leave(struct own_link *link)
{
	if (link->table.phase != TABLE_OPEN)
		return;
	table_close(&link->table);
	own_link_report(link);
}

static void link_take_record(struct own_link *link, const union etlm_record *record)
{
	switch (record->head.kind) {
	case ETLM_MEMBERS:
		if (link->table.phase == TABLE_OPEN)
			ASSERT(table_take_members(&link->table, &record->members) == 0);
		break;
	case ETLM_REFUSE:
		problem_set(&link->refusal, (int)record->refuse.error, "%s", record->refuse.reason);
		break;
	case ETLM_LEFT:
		link->has_left = true;
		break;
	default:
		ASSERT(table_receive(&link->table, record) == 0);
	}
}

static void link_take_message(struct kernel_link *base, const void *bytes, size_t size)
{
	struct own_link *link = (struct own_link *)base;

	etlm_for_each_record(record, bytes, size)
		link_take_record(link, record);
	/* Even with nothing to send: whoever has been woken needs a turn of the loop. */
	uv_idle_start(&link->report, link_send_records);
}

static void link_sweep(uv_timer_t *sweep)
{
	struct own_link *link = sweep->data;

	if (link->table.phase == TABLE_OPEN)
		table_sweep(&link->table);
	own_link_report(link);
}

static void link_close(struct kernel_link *base)
{
	struct own_link *link = (struct own_link *)base;

	table_fini(&link->table);
	uv_close((uv_handle_t *)&link->report, NULL);
	uv_close((uv_handle_t *)&link->sweep, NULL);
}

void own_link_init(struct own_link *link, uv_loop_t *loop, const char *volume)
{
	*link = (struct own_link){ .link = { .send = link_take_message, .close = link_close } };
	table_init(&link->table, SPACE_ID, volume, volume);
	uv_idle_init(loop, &link->report);
	uv_timer_init(loop, &link->sweep);
	link->report.data = link->sweep.data = link;
	uv_timer_start(&link->sweep, link_sweep, SWEEP_MS, SWEEP_MS);
	own_link_report(link);
}
