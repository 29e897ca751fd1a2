/* SPDX-License-Identifier: Apache-2.0 */
/* Persistent reservation commands on one path to a disk. They may block for minutes. */
#ifndef ETLM_FENCE_DISK_IO_H
#define ETLM_FENCE_DISK_IO_H

#include "fence/disk_report.h"

/*
 * Each takes a device's name, such as "sdb", and returns 0 or a negative errno: -EOPNOTSUPP if
 * the disk has no reservations.
 */
struct disk_io {
	/* Only here can we choose how long a command may take. */
	int (*report)(const char *path, unsigned timeout_ms, struct disk_report *report);
	/* Replaces whatever key the path had. */
	int (*add_key)(const char *path, uint64_t key);
	/* Fails unless the path has @key. */
	int (*remove_key)(const char *path, uint64_t key);
	/* As RESERVED_FOR_REGISTRANTS. */
	int (*reserve)(const char *path, uint64_t key);
	/* Removes @victim from every path, and aborts the commands that came by them. */
	int (*preempt)(const char *path, uint64_t key, uint64_t victim);
};

extern const struct disk_io kernel_disk_io;

#endif
