/* SPDX-License-Identifier: Apache-2.0 */
/* A growing run of records for, or from, the kernel. */
#ifndef ETLM_LOCK_RECORDS_H
#define ETLM_LOCK_RECORDS_H

#include <stddef.h>
#include <stdint.h>

#include "etlm_check.h"

/* Starts zeroed. */
struct records {
	char *bytes;
	size_t size, capacity;
};

void records_fini(struct records *records);

/* The record is zeroed but for its head, and stays in place until the next addition. */
union etlm_record *records_add(struct records *records, enum etlm_kind kind, uint32_t space);
void records_copy(struct records *records, const union etlm_record *record);

/* How many of @size bytes of records make one netlink message. */
size_t records_message_size(const void *bytes, size_t size);

#endif
