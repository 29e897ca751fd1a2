// SPDX-License-Identifier: GPL-2.0 OR Apache-2.0
/* Records to and from the daemon. What is unsent is a mark on its object, so none can be lost. */
#include "files.h"

struct message {
	char *bytes;
	size_t size;
	__u32 space;
};

void report_lock(struct table *table, struct table_lock *lock)
{
	if (!list_empty(&lock->unsent))
		return;
	/* At the front they all share one message, which the daemon commits as a whole. */
	if (etlm_ordered(lock->by_name.key))
		list_add(&lock->unsent, &table->unsent_locks);
	else
		list_add_tail(&lock->unsent, &table->unsent_locks);
}

void report_range(struct table *table, struct table_range *range)
{
	if (list_empty(&range->unsent))
		list_add_tail(&range->unsent, &table->unsent_ranges);
}

void report_file(struct table *table, struct table_file *file)
{
	if (list_empty(&file->unsent))
		list_add_tail(&file->unsent, &table->unsent_files);
}

static void report_file_anew(struct table *table, struct table_file *file)
{
	demands_drop(file);
	file->cache_unsent = true;
	for (struct table_request *request = file->requests; request; request = request->next)
		request->unsent = request->status == -EINPROGRESS;
	report_file(table, file);
}

void table_report_all(struct table *table)
{
	table->mount_unsent = true;
	table->sync_unsent = true;
	table->close_unsent = table->phase != TABLE_OPEN;
	index_for_each(node, &table->locks_by_name) {
		struct table_lock *lock = lock_at(node);

		if (!lock->exact)
			continue;
		lock->state_unsent = true;
		lock->cancel_unsent = lock->request && lock->cancelled;
		report_lock(table, lock);
	}
	index_for_each(node, &table->ranges) {
		range_at(node)->claim_unsent = true;
		report_range(table, range_at(node));
	}
	index_for_each(node, &table->files)
		report_file_anew(table, file_at(node));
}

bool table_has_records(const struct table *table)
{
	return table->mount_unsent || table->sync_unsent || table->close_unsent ||
	       !list_empty(&table->unsent_locks) || !list_empty(&table->unsent_ranges) ||
	       !list_empty(&table->unsent_files);
}

static bool message_fits(const struct message *message, size_t size)
{
	return message->size + size <= ETLM_MESSAGE_BYTES;
}

/* Room for the most that one lock or range can add. */
static bool message_has_room(const struct message *message)
{
	return message_fits(message, sizeof(struct etlm_range_claim) + sizeof(struct etlm_note));
}

static union etlm_record *message_add(struct message *message, enum etlm_kind kind)
{
	union etlm_record *record = (void *)(message->bytes + message->size);

	memset(record, 0, etlm_record_size(kind));
	record->head = (struct etlm_head){ .kind = kind, .space = message->space };
	message->size += etlm_record_size(kind);
	return record;
}

static void message_add_lock(struct message *message, struct table_lock *lock)
{
	if (lock->state_unsent) {
		struct etlm_lock *record = &message_add(message, ETLM_LOCK)->lock;

		record->name = lock->by_name.key;
		record->version = lock->version;
		record->request = lock->request;
		record->held = lock->held;
		record->wanted = lock->wanted;
		record->flags = lock->request_flags;
		record->lvb = lock->written;
	}
	if (lock->cancel_unsent) {
		struct etlm_note *record = &message_add(message, ETLM_CANCEL)->note;

		record->name = lock->by_name.key;
		record->serial = lock->request;
	}
	lock->state_unsent = false;
	lock->cancel_unsent = false;
	list_del_init(&lock->unsent);
}

static void message_add_range(struct message *message, struct table *table,
			      struct table_range *range)
{
	if (range->claim_unsent) {
		struct etlm_range_claim *record = &message_add(message, ETLM_CLAIM)->claim;

		record->name = range->by_name.key;
		for (unsigned int index = 0; index < ETLM_RANGE_WORDS; index++) {
			struct range_word word = range_read(range, index);

			record->claim.shared[index] = word.shared;
			record->claim.exclusive[index] = word.exclusive;
		}
	} else if (range->idle_unsent) {
		message_add(message, ETLM_IDLE)->note.name = range->by_name.key;
	}
	range->claim_unsent = false;
	range->idle_unsent = false;
	list_del_init(&range->unsent);
	if (!range_claims_any(range))
		claim_free(table, range);
}

static struct etlm_bytes *message_add_bytes(struct message *message, enum etlm_kind kind,
					    const struct table_file *file, __u64 serial)
{
	struct etlm_bytes *record = &message_add(message, kind)->bytes;

	record->name = file->by_name.key;
	record->serial = serial;
	return record;
}

static void message_add_request(struct message *message, const struct table_file *file,
				struct table_request *request)
{
	struct etlm_bytes *record = message_add_bytes(message, ETLM_WANT, file, request->serial);

	record->state = ETLM_BYTES_OVER;
	if (request->status == -EINPROGRESS) {
		record->state = request->plock->waits ? ETLM_BYTES_WAITS : ETLM_BYTES_TRIES;
		record->extent = request->plock->extent;
	}
	request->unsent = false;
}

static void message_add_objection(struct message *message, const struct table_file *file,
				  struct table_demand *demand)
{
	struct etlm_bytes *record =
		message_add_bytes(message, ETLM_OBJECTION, file, demand->serial);

	record->state = demand->objection;
	record->extent = demand->holder.extent;
	record->pid = demand->holder.pid;
	demand->unsent = false;
}

/* False if some of it has to wait for the next message. The cache always goes first. */
static bool message_add_file(struct message *message, struct table *table, struct table_file *file)
{
	if (file->cache_unsent) {
		struct etlm_cache *record;

		if (!message_fits(message, sizeof(*record)))
			return false;
		record = &message_add(message, ETLM_CACHE)->cache;
		record->name = file->by_name.key;
		etlm_for_each_extent(extent, &file->cache)
			record->extents[record->count++] = *extent;
		file->cache_unsent = false;
	}
	for (struct table_request *request = file->requests; request; request = request->next) {
		if (!message_has_room(message))
			return false;
		if (request->unsent)
			message_add_request(message, file, request);
	}
	for (struct table_demand *demand = file->demands; demand; demand = demand->next) {
		if (!message_has_room(message))
			return false;
		if (demand->unsent)
			message_add_objection(message, file, demand);
	}
	list_del_init(&file->unsent);
	file_tidy(table, file);
	return true;
}

size_t table_take_records(struct table *table, void *bytes)
{
	struct message message = { .bytes = bytes, .space = table->mount.head.space };

	if (table->mount_unsent)
		message_add(&message, ETLM_MOUNT)->mount = table->mount;
	table->mount_unsent = false;
	table->mount.resumed = true;

	/* Locks go first: a claim may shrink in etcd only once the locks it let go of are known. */
	while (!list_empty(&table->unsent_locks) && message_has_room(&message))
		message_add_lock(&message,
				 list_first_entry(&table->unsent_locks, struct table_lock, unsent));
	while (!list_empty(&table->unsent_ranges) && message_has_room(&message))
		message_add_range(
			&message, table,
			list_first_entry(&table->unsent_ranges, struct table_range, unsent));
	while (!list_empty(&table->unsent_files) && message_has_room(&message))
		if (!message_add_file(
			    &message, table,
			    list_first_entry(&table->unsent_files, struct table_file, unsent)))
			return message.size;
	if (!message_has_room(&message))
		return message.size;

	if (table->sync_unsent)
		message_add(&message, ETLM_SYNCED);
	if (table->close_unsent && table->withdrawing)
		message_add(&message, ETLM_WITHDRAWN);
	else if (table->close_unsent)
		message_add(&message, table->phase == TABLE_CLOSED ? ETLM_UNMOUNT : ETLM_ABANDON);
	table->sync_unsent = false;
	table->close_unsent = false;
	return message.size;
}

int table_receive(struct table *table, const union etlm_record *record)
{
	struct table_lock *lock;

	/* The daemon had not heard of the close yet. It now gives up everything by itself. */
	if (table->phase != TABLE_OPEN)
		return 0;

	if (record->head.kind == ETLM_SEQUENCE) {
		table->mount.sequence = record->sequence.commits;
		return 0;
	}
	if (record->head.kind == ETLM_FENCED) {
		table->fenced = true;
		index_for_each(node, &table->locks_by_name)
			lock_answer_fenced(table, lock_at(node));
		plocks_fail_all(table);
		return 0;
	}

	lock = lock_at(index_find(&table->locks_by_name, record->named.name));
	switch (record->head.kind) {
	case ETLM_ANSWER:
		return lock_answer(table, lock, &record->answer);
	case ETLM_ACK:
		if (lock)
			lock_acknowledge(table, lock, record->note.serial);
		return 0;
	case ETLM_BLOCK:
	case ETLM_ASK:
		if (lock)
			callback_block(table, lock, record->note.mode,
				       record->head.kind == ETLM_ASK);
		return 0;
	case ETLM_NUDGE:
		nudges_spread(table, &record->note);
		return 0;
	case ETLM_WIDEN:
		claim_widen(table, &record->claim);
		return 0;
	case ETLM_RECALL:
		claim_recall(table, record->note.name, record->note.mode);
		return 0;
	case ETLM_SHRINK:
		claim_shrink(table, &record->note);
		return 0;
	case ETLM_DEMAND:
		demands_take(table, &record->bytes);
		return 0;
	case ETLM_REPLY:
		return plocks_take_reply(table, &record->bytes);
	default:
		return -EPROTO;
	}
}
