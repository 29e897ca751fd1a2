/* SPDX-License-Identifier: Apache-2.0 */
/* A model of shared disks' reservation state. Path "sdb10" is machine b's, to disk 1, number 0. */
#ifndef ETLM_TEST_FENCE_TARGET_H
#define ETLM_TEST_FENCE_TARGET_H

#include <stdatomic.h>

#include "fence/disk_io.h"

#define TARGET_DISKS 2
#define TARGET_MACHINES 3
#define TARGET_PATHS 2

/* The test changes what is not atomic only while no job runs. */
struct target_disk {
	uint64_t keys[TARGET_MACHINES][TARGET_PATHS];
	bool down[TARGET_MACHINES][TARGET_PATHS];
	atomic_bool hangs[TARGET_MACHINES][TARGET_PATHS]; /* for ever */
	enum reservation_kind reservation;
	bool unsupported;
	bool ignores_preemption; /* yet reports success */
	bool loses_answers;	 /* to preemptions that take effect */
	unsigned changes;	 /* commands other than reports */
	atomic_uint timeout_ms;	 /* of the latest report */
	/* A preemption removes the key, sets .draining, and returns once .slow_to_drain is clear.
	 */
	atomic_bool slow_to_drain, draining;
};

extern struct target_disk target[TARGET_DISKS];
extern const struct disk_io target_io;

bool target_lets_write(const char *path);
/* From now on every command blocks for ever. */
void target_hang(void);

#endif
