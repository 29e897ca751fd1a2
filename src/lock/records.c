// SPDX-License-Identifier: Apache-2.0
#include "lock/records.h"

#include <stdlib.h>
#include <string.h>

#include "base/must.h"

void records_fini(struct records *records)
{
	free(records->bytes);
	*records = (struct records){ 0 };
}

union etlm_record *records_add(struct records *records, enum etlm_kind kind, uint32_t space)
{
	size_t size = etlm_record_size(kind);
	union etlm_record *record;

	if (records->size + size > records->capacity) {
		records->capacity = 2 * (records->size + size);
		records->bytes = must_resize(records->bytes, records->capacity, 1);
	}
	record = memset(records->bytes + records->size, 0, size);
	record->head = (struct etlm_head){ .kind = kind, .space = space };
	records->size += size;
	return record;
}

void records_copy(struct records *records, const union etlm_record *record)
{
	memcpy(records_add(records, record->head.kind, record->head.space), record,
	       etlm_record_size(record->head.kind));
}

size_t records_message_size(const void *bytes, size_t size)
{
	size_t total = 0;

	etlm_for_each_record(record, bytes, size) {
		if (total + etlm_record_size(record->head.kind) > ETLM_MESSAGE_BYTES)
			break;
		total += etlm_record_size(record->head.kind);
	}
	return total;
}
