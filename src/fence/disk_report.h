/* SPDX-License-Identifier: Apache-2.0 */
/* A disk's keys and reservation, and the SCSI and NVMe replies that tell them. */
#ifndef ETLM_FENCE_DISK_REPORT_H
#define ETLM_FENCE_DISK_REPORT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_KEYS 511
#define SCSI_REPLY_BYTES (8 * (MAX_KEYS + 1))
#define NVME_REPLY_BYTES (64 * (MAX_KEYS + 1))

enum reservation_kind {
	RESERVED_FOR_NOBODY,
	RESERVED_FOR_REGISTRANTS, /* write exclusive, all registrants: the type that etlm takes */
	RESERVED_OTHERWISE,
};

struct disk_report {
	enum reservation_kind reservation;
	uint64_t keys[MAX_KEYS]; /* one for each registered path */
	size_t key_count;
};

bool disk_report_has(const struct disk_report *report, uint64_t key);

/* Each returns 0, or -EPROTO for a reply that is cut short: a missing key would pass for proof. */
int scsi_parse_keys(const uint8_t *reply, size_t size, struct disk_report *report);
int scsi_parse_reservation(const uint8_t *reply, size_t size, struct disk_report *report);
int nvme_parse_report(const uint8_t *reply, size_t size, bool extended, struct disk_report *report);

uint8_t scsi_sense_key(const uint8_t sense[3]);

#endif
