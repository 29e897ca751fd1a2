/* SPDX-License-Identifier: GPL-2.0 OR Apache-2.0 */
/* Validation of the records in a netlink message, for both ends of the link. */
#ifndef ETLM_CHECK_H
#define ETLM_CHECK_H

#include "etlm_link.h"

#define ETLM_ENDS_IN_NUL(text) ((text)[sizeof(text) - 1] == '\0')
#define ETLM_MAX_ERRNO 4095

static inline bool etlm_note_valid(const struct etlm_note *note)
{
	return etlm_type_valid(note->name.type) && note->mode < ETLM_MODES && note->spare_tail <= 1;
}

static inline bool etlm_cache_valid(const struct etlm_cache *cache)
{
	if (cache->name.type != ETLM_PLOCK || cache->count > ETLM_CACHE_EXTENTS)
		return false;
	for (unsigned int i = 0; i < cache->count; i++)
		if (!etlm_extent_valid(cache->extents[i]) ||
		    (i && !etlm_extent_follows(cache->extents[i - 1], cache->extents[i])))
			return false;
	return true;
}

static inline bool etlm_bytes_valid(const struct etlm_bytes *bytes)
{
	enum {
		OPEN_OR_OVER = ETLM_BIT(ETLM_BYTES_WAITS) | ETLM_BIT(ETLM_BYTES_TRIES) |
			       ETLM_BIT(ETLM_BYTES_OVER),
		OBSTACLES = ETLM_BIT(ETLM_BYTES_HELD) | ETLM_BIT(ETLM_BYTES_FULL),
	};
	static const __u8 states[ETLM_KINDS] = {
		[ETLM_WANT] = OPEN_OR_OVER,
		[ETLM_OBJECTION] = OBSTACLES,
		[ETLM_DEMAND] = OPEN_OR_OVER,
		[ETLM_REPLY] = OBSTACLES | ETLM_BIT(ETLM_BYTES_GRANTED),
	};

	return bytes->name.type == ETLM_PLOCK && bytes->serial && bytes->pid <= ETLM_MAX_PID &&
	       bytes->state < ETLM_BYTES_STATES &&
	       states[bytes->head.kind] & ETLM_BIT(bytes->state) &&
	       (bytes->state >= ETLM_BYTES_FULL || etlm_extent_valid(bytes->extent));
}

static inline bool etlm_record_valid(const union etlm_record *record)
{
	switch (record->head.kind) {
	case ETLM_MOUNT:
		return record->mount.slot <= ETLM_SLOTS && ETLM_ENDS_IN_NUL(record->mount.name) &&
		       ETLM_ENDS_IN_NUL(record->mount.cluster);
	case ETLM_MEMBERS:
		return record->members.generation && record->members.slot &&
		       record->members.slot <= ETLM_SLOTS &&
		       etlm_slot_in(record->members.present, record->members.slot);
	case ETLM_REFUSE:
		return record->refuse.error && record->refuse.error <= ETLM_MAX_ERRNO &&
		       ETLM_ENDS_IN_NUL(record->refuse.reason);
	case ETLM_LOCK:
		return etlm_type_valid(record->lock.name.type) && record->lock.held < ETLM_MODES &&
		       record->lock.wanted < ETLM_MODES &&
		       !(record->lock.flags & ~ETLM_REQUEST_FLAGS) &&
		       record->lock.lvb.state <= ETLM_LVB_VALID;
	case ETLM_ANSWER:
		return etlm_type_valid(record->answer.name.type) && record->answer.request &&
		       record->answer.verdict < ETLM_VERDICTS &&
		       record->answer.lvb.state <= ETLM_LVB_INVALID;
	case ETLM_CLAIM:
	case ETLM_WIDEN:
		return etlm_claimable(record->claim.name) && !etlm_range_offset(record->claim.name);
	case ETLM_IDLE:
	case ETLM_RECALL:
	case ETLM_SHRINK:
		return etlm_note_valid(&record->note) && etlm_claimable(record->note.name);
	case ETLM_NUDGE:
		return etlm_note_valid(&record->note) && record->note.name.type == ETLM_INODE &&
		       record->note.serial <= ETLM_NUDGE_REACH;
	case ETLM_CANCEL:
	case ETLM_ACK:
	case ETLM_BLOCK:
	case ETLM_ASK:
		return etlm_note_valid(&record->note);
	case ETLM_CACHE:
		return etlm_cache_valid(&record->cache);
	case ETLM_WANT:
	case ETLM_OBJECTION:
	case ETLM_DEMAND:
	case ETLM_REPLY:
		return etlm_bytes_valid(&record->bytes);
	default:
		return true;
	}
}

/* Whether @bytes is aligned, and holds nothing but whole, valid records from that side. */
static inline bool etlm_records_valid(const void *bytes, unsigned long size, bool from_daemon)
{
	const char *next = bytes;

	if ((unsigned long)bytes % sizeof(__u64))
		return false;
	while (size) {
		const union etlm_record *record = (const void *)next;
		unsigned int record_size;

		if (size < sizeof(record->head))
			return false;
		record_size = etlm_record_size(record->head.kind);
		if (!record_size || record_size > size ||
		    (record->head.kind >= ETLM_MEMBERS) != from_daemon ||
		    !etlm_record_valid(record))
			return false;
		next += record_size;
		size -= record_size;
	}
	return true;
}

/* Walks records that are known to be valid. */
#define etlm_for_each_record(record, bytes, size)                                                  \
	for (const union etlm_record *(record) = (const void *)(bytes);                            \
	     (unsigned long)((const char *)(record) - (const char *)(bytes)) < (size);             \
	     (record) = (const void *)((const char *)(record) +                                    \
				       etlm_record_size((record)->head.kind)))

#endif
