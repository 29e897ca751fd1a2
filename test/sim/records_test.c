// SPDX-License-Identifier: Apache-2.0
/* Both ends of the netlink link refuse a record with any field out of range. */
#include <string.h>

#include "base/must.h"
#include "lock/records.h"
#include "support/suite.h"

#define FIELD(name) offsetof(union etlm_record, name), sizeof(((union etlm_record *)0)->name)

static const struct {
	enum etlm_kind kind;
	size_t offset, size;
	uint64_t value;
} faults[] = {
	{ ETLM_MOUNT, FIELD(mount.slot), ETLM_SLOTS + 1 },
	{ ETLM_MOUNT, FIELD(mount.name[ETLM_SPACE_NAME_BYTES - 1]), 'x' },
	{ ETLM_MOUNT, FIELD(mount.cluster[ETLM_SPACE_NAME_BYTES - 1]), 'x' },
	{ ETLM_LOCK, FIELD(lock.name.type), ETLM_TYPES },
	{ ETLM_LOCK, FIELD(lock.held), ETLM_MODES },
	{ ETLM_LOCK, FIELD(lock.wanted), ETLM_MODES },
	{ ETLM_LOCK, FIELD(lock.flags), ETLM_REQUEST_FLAGS + 1 },
	{ ETLM_LOCK, FIELD(lock.lvb.state), ETLM_LVB_INVALID },
	{ ETLM_MEMBERS, FIELD(members.generation), 0 },
	{ ETLM_MEMBERS, FIELD(members.slot), 0 },
	{ ETLM_MEMBERS, FIELD(members.slot), ETLM_SLOTS + 1 },
	{ ETLM_MEMBERS, FIELD(members.present[0]), 2 },
	{ ETLM_REFUSE, FIELD(refuse.error), 0 },
	{ ETLM_REFUSE, FIELD(refuse.error), ETLM_MAX_ERRNO + 1 },
	{ ETLM_REFUSE, FIELD(refuse.reason[251]), 'x' },
	{ ETLM_ANSWER, FIELD(answer.name.type), 0 },
	{ ETLM_ANSWER, FIELD(answer.request), 0 },
	{ ETLM_ANSWER, FIELD(answer.verdict), ETLM_VERDICTS },
	{ ETLM_ANSWER, FIELD(answer.lvb.state), ETLM_LVB_INVALID + 1 },
	{ ETLM_BLOCK, FIELD(note.mode), ETLM_MODES },
	{ ETLM_WIDEN, FIELD(claim.name.type), ETLM_RGRP },
	{ ETLM_WIDEN, FIELD(claim.name.number), 1 },
	{ ETLM_RECALL, FIELD(note.name.type), ETLM_RGRP },
	{ ETLM_SHRINK, FIELD(note.spare_tail), 2 },
	{ ETLM_NUDGE, FIELD(note.name.type), ETLM_IOPEN },
	{ ETLM_NUDGE, FIELD(note.serial), ETLM_NUDGE_REACH + 1 },
	{ ETLM_LOCK, FIELD(lock.name.type), ETLM_PLOCK },
	{ ETLM_CACHE, FIELD(cache.name.type), ETLM_INODE },
	{ ETLM_CACHE, FIELD(cache.count), ETLM_CACHE_EXTENTS + 1 },
	{ ETLM_CACHE, FIELD(cache.extents[0].mode), ETLM_NL },
	{ ETLM_CACHE, FIELD(cache.extents[0].last), 10 },
	{ ETLM_CACHE, FIELD(cache.extents[1].mode), ETLM_EX },
	{ ETLM_WANT, FIELD(bytes.name.type), ETLM_INODE },
	{ ETLM_WANT, FIELD(bytes.state), ETLM_BYTES_GRANTED },
	{ ETLM_WANT, FIELD(bytes.serial), 0 },
	{ ETLM_OBJECTION, FIELD(bytes.state), ETLM_BYTES_OVER },
	{ ETLM_OBJECTION, FIELD(bytes.pid), ETLM_MAX_PID + 1ULL },
	{ ETLM_DEMAND, FIELD(bytes.state), ETLM_BYTES_STATES },
	{ ETLM_DEMAND, FIELD(bytes.extent.first), 10 },
	{ ETLM_REPLY, FIELD(bytes.state), ETLM_BYTES_WAITS },
	{ ETLM_REPLY, FIELD(bytes.extent.last), ETLM_LAST_BYTE + 1 },
	{ ETLM_REPLY, FIELD(bytes.extent.mode), ETLM_CW },
	{ ETLM_LEFT, FIELD(head.kind), 0 },
	{ ETLM_LEFT, FIELD(head.kind), ETLM_KINDS },
};

static union etlm_record valid_record(enum etlm_kind kind)
{
	union etlm_record record;

	memset(&record, 0, sizeof(record));
	record.head.kind = kind;
	if (kind == ETLM_MEMBERS)
		record.members.generation = record.members.slot = record.members.present[0] = 1;
	else if (kind == ETLM_REFUSE)
		record.refuse.error = 1;
	else if (kind != ETLM_MOUNT)
		record.named.name.type = ETLM_INODE;
	if (kind == ETLM_ANSWER)
		record.answer.request = 1;
	if (kind == ETLM_CACHE)
		record.cache = (struct etlm_cache){ record.head,
						    { ETLM_PLOCK, 1 },
						    2,
						    { { 0, 9, ETLM_EX }, { 10, 19, ETLM_PR } } };
	if (kind == ETLM_WANT || kind == ETLM_DEMAND)
		record.bytes = (struct etlm_bytes){ record.head,       { ETLM_PLOCK, 1 }, 1,
						    { 0, 9, ETLM_EX }, ETLM_BYTES_WAITS,  0 };
	if (kind == ETLM_OBJECTION || kind == ETLM_REPLY)
		record.bytes = (struct etlm_bytes){ record.head,       { ETLM_PLOCK, 1 }, 1,
						    { 0, 9, ETLM_EX }, ETLM_BYTES_HELD,	  7 };
	return record;
}

START_TEST(record_with_a_bad_field_is_refused)
{
	union etlm_record record = valid_record(faults[_i].kind);
	size_t size = etlm_record_size(faults[_i].kind);
	bool from_daemon = faults[_i].kind >= ETLM_MEMBERS;

	ck_assert(etlm_records_valid(&record, size, from_daemon));
	ck_assert(!etlm_records_valid(&record, size, !from_daemon));
	ck_assert(!etlm_records_valid(&record, size - 1, from_daemon));
	ck_assert(!etlm_records_valid(&record, size + 1, from_daemon));
	memcpy((char *)&record + faults[_i].offset, &faults[_i].value, faults[_i].size);
	ck_assert(!etlm_records_valid(&record, size, from_daemon));
}
END_TEST

Suite *test_suite(void)
{
	Suite *suite = suite_create("records");
	TCase *tests = tcase_create("records");

	tcase_add_loop_test(tests, record_with_a_bad_field_is_refused, 0, ARRAY_SIZE(faults));
	suite_add_tcase(suite, tests);
	return suite;
}
