/* SPDX-License-Identifier: Apache-2.0 */
/* Reads each GFS2 volume that is mounted or in fstab, all side by side, and changes none. */
#ifndef ETLM_CLI_DOCTOR_DISK_PROBE_H
#define ETLM_CLI_DOCTOR_DISK_PROBE_H

#include "cli/errand.h"

/* Starts zeroed. */
struct disk_probes {
	struct disk_probe *each;
	size_t count;
};

/* @root is "" but in tests. */
void disk_probes_start(struct disk_probes *probes, const char *root);
/*
 * An array with an object for each volume, of printable text. It has "source", and what was found
 * in time: "error"; or "protocol", "table" and "journals" (0 if unknown), and after those
 * "reservations" (a boolean) or "reservation_error".
 */
json_t *disk_probes_finish(struct disk_probes *probes, uint64_t deadline_ms);

#endif
