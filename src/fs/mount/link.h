/* SPDX-License-Identifier: Apache-2.0 */
/* Plays the kernel for the node: one lockspace, in the module's own table. */
#ifndef ETLM_FS_MOUNT_LINK_H
#define ETLM_FS_MOUNT_LINK_H

#include <uv.h>

#include "kernel/link.h"
#include "node/problem.h"
#include "table/table.h"

/* Belongs to the loop's thread. */
struct own_link {
	struct kernel_link link;
	struct table table;
	struct problem refusal;
	bool has_left;

	uv_idle_t report;
	uv_timer_t sweep;
};

/* It asks to mount at once. Its memory must last until the loop has drained after its close. */
void own_link_init(struct own_link *link, uv_loop_t *loop, const char *volume);
/* Call it after each call of the table. */
void own_link_report(struct own_link *link);
/* Gives up all locks and the slot, and then sets .has_left. It may be repeated. */
void own_link_leave(struct own_link *link);

static inline bool own_link_has_joined(const struct own_link *link)
{
	return link->table.mount.generation;
}

#endif
