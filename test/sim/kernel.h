/* SPDX-License-Identifier: Apache-2.0 */
/* One machine's kernel: the module's own lock tables, with the test in place of its threads. */
#ifndef ETLM_TEST_SIM_KERNEL_H
#define ETLM_TEST_SIM_KERNEL_H

#include "lock/records.h"
#include "table/table.h"

/* The one inode that the VFS never finds idle. */
#define SIM_BUSY_BLOCK 0x10064

struct sim_space {
	struct table table;
	int refusal; /* the errno of a REFUSE */
	char reason[256];
	unsigned memberships; /* MEMBERS records received */
	__u64 failed[ETLM_SLOTS / 64];
	bool left;
	bool shut_out; /* of the disk: whatever it believes it holds, it can do no harm */
	/* A callback that has run, but whose thread is not yet back in the table. */
	struct table_callback returning;
	struct sim_space *next;
};

/* Starts zeroed. Spaces that have left stay until the end. */
struct sim_kernel {
	struct sim_space *spaces;
	__u32 last_id;
};

void sim_kernel_fini(struct sim_kernel *kernel);

struct sim_space *sim_kernel_mount(struct sim_kernel *kernel, const char *cluster,
				   const char *name);
/* As dlm_release_lockspace(), up to its wait for the daemon. */
void sim_space_close(struct sim_space *space);

static inline bool sim_space_usable(const struct sim_space *space)
{
	return space && space->table.mount.generation && space->table.phase == TABLE_OPEN;
}

void sim_kernel_attach(struct sim_kernel *kernel);
/* The next message for the daemon; empty if there is none. */
struct records sim_kernel_send(struct sim_kernel *kernel);
bool sim_kernel_has_records(const struct sim_kernel *kernel);
/* Whatever the real module would refuse fails an assertion. */
void sim_kernel_receive(struct sim_kernel *kernel, const void *bytes, size_t size);

bool sim_kernel_has_callback(const struct sim_kernel *kernel);
/* Runs one callback, or ends one. @choice picks among the queues. */
void sim_kernel_call_back(struct sim_kernel *kernel, unsigned choice);

#endif
