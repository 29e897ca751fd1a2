// SPDX-License-Identifier: Apache-2.0
#include "fence/disk_report.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#define SCSI_HEADER_BYTES 8
#define SCSI_RESERVATION_BYTES 16
#define SCSI_SCOPE_AND_TYPE_AT 21
#define SCSI_WRITE_EXCLUSIVE_ALL_REGISTRANTS 7
#define SCSI_DESCRIPTOR_SENSE 0x72
#define NVME_TYPE_AT 4
#define NVME_COUNT_AT 5
#define NVME_WRITE_EXCLUSIVE_ALL_REGISTRANTS 5

static uint64_t load64(const uint8_t *bytes)
{
	uint64_t value;

	memcpy(&value, bytes, sizeof(value));
	return value;
}

bool disk_report_has(const struct disk_report *report, uint64_t key)
{
	for (size_t i = 0; i < report->key_count; i++) {
		if (report->keys[i] == key)
			return true;
	}
	return false;
}

/* The header is a generation and the length of the rest, 32 bits each. */
static bool scsi_is_whole(const uint8_t *reply, size_t size, size_t *length)
{
	if (size < SCSI_HEADER_BYTES)
		return false;
	*length = be64toh(load64(reply)) & UINT32_MAX;
	return *length <= size - SCSI_HEADER_BYTES;
}

int scsi_parse_keys(const uint8_t *reply, size_t size, struct disk_report *report)
{
	size_t length;

	if (!scsi_is_whole(reply, size, &length) || length % 8 || length / 8 > MAX_KEYS)
		return -EPROTO;
	report->key_count = length / 8;
	for (size_t i = 0; i < report->key_count; i++)
		report->keys[i] = be64toh(load64(reply + SCSI_HEADER_BYTES + 8 * i));
	return 0;
}

int scsi_parse_reservation(const uint8_t *reply, size_t size, struct disk_report *report)
{
	size_t length;

	if (!scsi_is_whole(reply, size, &length) || (length && length < SCSI_RESERVATION_BYTES))
		return -EPROTO;
	if (!length)
		report->reservation = RESERVED_FOR_NOBODY;
	else if (reply[SCSI_SCOPE_AND_TYPE_AT] == SCSI_WRITE_EXCLUSIVE_ALL_REGISTRANTS)
		report->reservation = RESERVED_FOR_REGISTRANTS;
	else
		report->reservation = RESERVED_OTHERWISE;
	return 0;
}

int nvme_parse_report(const uint8_t *reply, size_t size, bool extended, struct disk_report *report)
{
	/* The header is as long as an entry. */
	size_t entry_bytes = extended ? 64 : 24, key_at = extended ? 8 : 16, count;

	if (size < entry_bytes)
		return -EPROTO;
	count = reply[NVME_COUNT_AT] | (size_t)reply[NVME_COUNT_AT + 1] << 8;
	if (count > MAX_KEYS || (count + 1) * entry_bytes > size)
		return -EPROTO;
	report->key_count = count;
	for (size_t i = 0; i < count; i++)
		report->keys[i] = le64toh(load64(reply + (i + 1) * entry_bytes + key_at));
	if (!reply[NVME_TYPE_AT])
		report->reservation = RESERVED_FOR_NOBODY;
	else if (reply[NVME_TYPE_AT] == NVME_WRITE_EXCLUSIVE_ALL_REGISTRANTS)
		report->reservation = RESERVED_FOR_REGISTRANTS;
	else
		report->reservation = RESERVED_OTHERWISE;
	return 0;
}

uint8_t scsi_sense_key(const uint8_t sense[3])
{
	return sense[(sense[0] & 0x7f) >= SCSI_DESCRIPTOR_SENSE ? 1 : 2] & 0x0f;
}
