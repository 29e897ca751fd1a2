// SPDX-License-Identifier: Apache-2.0
/* The replies that a fence rests on: a disk's, in SCSI and NVMe, and EC2's, in XML. */
#include "aws/xml.h"
#include "fence/disk_report.h"
#include "fuzz/fuzz.h"

void fuzz_replies(struct arena *arena, const char *input, size_t size)
{
	const uint8_t *reply = (const uint8_t *)input;
	struct disk_report report;

	if (scsi_parse_keys(reply, size, &report) == 0)
		ASSERT(report.key_count < size / sizeof(*report.keys));
	if (scsi_parse_reservation(reply, size, &report) == 0)
		ASSERT(report.reservation <= RESERVED_OTHERWISE);
	for (int extended = 0; extended < 2; extended++)
		if (nvme_parse_report(reply, size, extended, &report) == 0)
			ASSERT(report.key_count < size / sizeof(*report.keys));
	ASSERT(xml_text(xml_parse(arena, input), "Response/Errors/Error/Code"));
}
