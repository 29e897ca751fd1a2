// SPDX-License-Identifier: Apache-2.0
/* The body of a netlink message as the daemon takes it, and its records as the module does. */
#include "kernel/netlink.c" // NOLINT(bugprone-suspicious-include): only a module could reach it

#include "etcd/schema.h"
#include "fuzz/fuzz.h"
#include "lock/records.h"

#define FAMILY 42

/* Uses what the receivers use without a check of their own. */
static void use_record(const union etlm_record *record)
{
	switch (record->head.kind) {
	case ETLM_MOUNT:
		ASSERT(strlen(record->mount.name) < sizeof(record->mount.name));
		ASSERT(strlen(record->mount.cluster) < sizeof(record->mount.cluster));
		return;
	case ETLM_REFUSE:
		ASSERT(strlen(record->refuse.reason) < sizeof(record->refuse.reason));
		return;
	case ETLM_MEMBERS:
		ASSERT(etlm_slot_in(record->members.present, record->members.slot));
		return;
	case ETLM_LOCK:
		ASSERT(schema_mode_text(record->lock.held) &&
		       schema_mode_text(record->lock.wanted));
		break;
	case ETLM_CACHE:
		for (size_t i = 0; i < record->cache.count; i++)
			ASSERT(schema_mode_text(record->cache.extents[i].mode));
		break;
	default:
		if (etlm_record_size(record->head.kind) < sizeof(record->named))
			return;
	}
	ASSERT(schema_type_text(record->named.name.type));
}

static void take_records(void *arg, const void *bytes, size_t size)
{
	struct records copy = { 0 };

	(void)arg;
	etlm_for_each_record(record, bytes, size) {
		use_record(record);
		records_copy(&copy, record);
	}
	ASSERT(copy.size == size && (!size || memcmp(copy.bytes, bytes, size) == 0));
	ASSERT(size > ETLM_MESSAGE_BYTES || records_message_size(bytes, size) == size);
	records_fini(&copy);
}

void fuzz_netlink(struct arena *arena, const char *input, size_t size)
{
	const size_t records_at = GENL_HDRLEN + NLA_HDRLEN;
	struct netlink netlink = { .family = FAMILY, .link.received = take_records };
	struct nlmsghdr *header = arena_alloc(arena, NLMSG_SPACE(size));
	struct nl_msg *message;

	*header = (struct nlmsghdr){ .nlmsg_len = NLMSG_LENGTH(size), .nlmsg_type = FAMILY };
	memcpy(NLMSG_DATA(header), input, size);
	message = nlmsg_convert(header);
	ASSERT(message);
	netlink_take_message(message, &netlink);
	nlmsg_free(message);

	if (size >= records_at && etlm_records_valid(input + records_at, size - records_at, true))
		take_records(NULL, input + records_at, size - records_at);
}
