// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/audit.h"

#include <inttypes.h>
#include <search.h>
#include <stdlib.h>
#include <sys/stat.h>

#include "base/must.h"
#include "fs/format/keys.h"
#include "sim/trace.h"

#define MAX_DEPTH 1000

/* An extent or a lock, as it was before the commit that is being checked. */
struct record {
	char *key;
	struct fs_run run;
	struct fs_lock lock;
};

struct audit {
	struct memory_etcd *etcd;
	const char *prefix;
	struct disk *disk;
	int64_t revision;
	void *extents; /* a tree of records */
	struct record *locks;
	size_t lock_count;
	uint64_t *trimming; /* inodes */
	size_t trimming_count;
};

/* The changes of one revision. */
struct deed {
	struct audit *audit;
	struct arena *arena;
	const struct etcd_kv *events;
	size_t count;
	char node; /* whose commit it is, or 0 */
};

#define for_each_event(event, deed, table)                                                         \
	for (const struct etcd_kv *(event) = (deed)->events;                                       \
	     (event) < (deed)->events + (deed)->count; (event)++)                                  \
		if (is_in((deed)->audit, event, table))

struct audit *audit_new(struct memory_etcd *etcd, const char *prefix, struct disk *disk)
{
	struct audit *audit = must_calloc(1, sizeof(*audit));

	*audit = (struct audit){ etcd, prefix, disk, .revision = memory_etcd_revision(etcd) };
	return audit;
}

static void record_free(void *record)
{
	free(((struct record *)record)->key);
	free(record);
}

static int record_order(const void *a, const void *b)
{
	return strcmp(((const struct record *)a)->key, ((const struct record *)b)->key);
}

void audit_free(struct audit *audit)
{
	if (!audit)
		return;
	for (uint64_t block = 0; block < audit->disk->block_count; block++)
		audit->disk->blocks[block].owner = 0;
	tdestroy(audit->extents, record_free);
	while (audit->lock_count)
		free(audit->locks[--audit->lock_count].key);
	free(audit->locks);
	free(audit->trimming);
	free(audit);
}

static bool is_in(const struct audit *audit, const struct etcd_kv *kv, const char *table)
{
	size_t length = strlen(audit->prefix);

	return !strncmp(kv->key, audit->prefix, length) &&
	       !strncmp(kv->key + length, table, strlen(table));
}

static const struct etcd_kv *deed_peek(const struct deed *deed, const char *key)
{
	const struct etcd_kv *kvs;

	return memory_etcd_peek(deed->audit->etcd, etcd_key(key), &kvs) ? kvs : NULL;
}

static const struct etcd_kv *deed_part(const struct deed *deed, uint64_t inode, const char *part)
{
	return deed_peek(deed,
			 fs_row_key(deed->arena, deed->audit->prefix, FS_INODES, inode, part));
}

static void take_new_locks(const struct deed *deed)
{
	struct audit *audit = deed->audit;

	for_each_event(event, deed, FS_LOCKS) {
		struct record *record;

		if (event->deleted)
			continue;
		record = APPEND(audit->locks, audit->lock_count);
		record->key = strdup(event->key);
		REQUIRE(fs_parse_lock(audit->prefix, event, &record->lock) &&
				event->lease == record->lock.holder.lease,
			"%s is unreadable, or not on its session", event->key);
	}
}

static void take_released_locks(const struct deed *deed)
{
	struct audit *audit = deed->audit;

	for_each_event(event, deed, FS_LOCKS) {
		for (size_t i = audit->lock_count; event->deleted && i--;) {
			if (strcmp(audit->locks[i].key, event->key) != 0)
				continue;
			free(audit->locks[i].key);
			audit->locks[i] = audit->locks[--audit->lock_count];
		}
	}
}

static void check_exclusion(const struct deed *deed)
{
	const struct audit *audit = deed->audit;

	for_each_event(event, deed, FS_LOCKS) {
		struct fs_lock lock;

		if (event->deleted || !fs_parse_lock(audit->prefix, event, &lock))
			continue;
		for (const struct record *other = audit->locks;
		     other < audit->locks + audit->lock_count; other++)
			REQUIRE(other->lock.inode != lock.inode ||
					!strcmp(other->key, event->key) ||
					(other->lock.mode == FS_SHARED && lock.mode == FS_SHARED),
				"%s conflicts with %s", event->key, other->key);
	}
}

static bool deed_has_lock(const struct deed *deed, uint64_t inode)
{
	for (size_t i = 0; i < deed->audit->lock_count; i++) {
		const struct fs_lock *lock = &deed->audit->locks[i].lock;

		if (lock->inode == inode && lock->mode == FS_EXCLUSIVE &&
		    lock->node.text[0] == deed->node)
			return true;
	}
	return false;
}

/* So a node whose session has ended publishes nothing. */
static void check_writer(const struct deed *deed, const struct etcd_kv *event, const char *table)
{
	uint64_t inode;

	fs_scan_row(deed->audit->prefix, table, event, &inode);
	REQUIRE(event->deleted || deed_has_lock(deed, inode), "%c writes %s without the lock",
		deed->node, event->key);
}

/* The scrubber takes no lock to complete a truncation. */
static void check_attrs(const struct deed *deed)
{
	struct audit *audit = deed->audit;

	for_each_event(event, deed, FS_INODES) {
		char part[FS_MAX_NAME_BYTES + 1];
		struct fs_attr attr;
		uint64_t inode;
		size_t at = 0;

		if (!fs_parse_row_key(audit->prefix, FS_INODES, event, &inode, part) ||
		    strcmp(part, FS_ATTR) != 0)
			continue;
		while (at < audit->trimming_count && audit->trimming[at] != inode)
			at++;
		if (at < audit->trimming_count)
			audit->trimming[at] = audit->trimming[--audit->trimming_count];
		else
			check_writer(deed, event, FS_INODES);
		if (fs_parse_attr(event, &attr) && attr.state == FS_TRIMMING)
			*APPEND(audit->trimming, audit->trimming_count) = inode;
	}
}

static void set_owner(struct disk *disk, struct fs_run run, uint64_t inode)
{
	for (uint64_t block = run.block; block < run.block + run.count; block++) {
		REQUIRE(block < disk->block_count, "block %" PRIu64 " is off the disk", block);
		REQUIRE(!inode || !disk->blocks[block].owner,
			"inodes %" PRIu64 " and %" PRIu64 " both have block %" PRIu64, inode,
			disk->blocks[block].owner, block);
		disk->blocks[block].owner = inode;
	}
}

static const struct etcd_kv *deed_use(const struct deed *deed, uint64_t block)
{
	return deed_peek(deed, fs_use_key(deed->arena, deed->audit->prefix, block));
}

static void take_new_extent(const struct deed *deed, const struct etcd_kv *event)
{
	struct record *record = must_calloc(1, sizeof(*record));
	struct audit *audit = deed->audit;
	const struct etcd_kv *use;
	struct fs_extent extent;

	REQUIRE(fs_parse_extent(audit->prefix, event, &extent), "%s is unreadable", event->key);
	set_owner(audit->disk, extent.run, extent.inode);
	for (uint32_t i = 0; i < extent.run.count; i++)
		REQUIRE(extent.zeros || !audit->disk->blocks[extent.run.block + i].cached,
			"%s names a block that is not durable", event->key);
	use = deed_use(deed, extent.run.block);
	REQUIRE(use && !strcmp(use->value, fs_use_value(deed->arena, &extent)),
		"%s lacks its record of use", event->key);
	*record = (struct record){ strdup(event->key), .run = extent.run };
	tsearch(record, &audit->extents, record_order);
}

static void check_extents(const struct deed *deed)
{
	struct audit *audit = deed->audit;

	for_each_event(event, deed, FS_EXTENTS) {
		struct record **found = tfind(&(struct record){ .key = (char *)event->key },
					      &audit->extents, record_order);
		struct record *record = found ? *found : NULL;

		check_writer(deed, event, FS_EXTENTS);
		if (!record)
			continue;
		set_owner(audit->disk, record->run, 0);
		tdelete(record, &audit->extents, record_order);
		record_free(record);
	}
	for_each_event(event, deed, FS_EXTENTS)
		if (!event->deleted)
			take_new_extent(deed, event);
	for_each_event(event, deed, FS_USES) {
		uint64_t block = strtoull(strrchr(event->key, '/') + 1, NULL, 16);

		REQUIRE(event->deleted == !audit->disk->blocks[block].owner ||
				(event->deleted && audit->disk->blocks[block - 1].owner),
			"%s disagrees with the extents", event->key);
	}
}

static void check_ancestors(const struct deed *deed, uint64_t folder)
{
	for (unsigned depth = 0; folder != FS_ROOT; depth++) {
		const struct etcd_kv *parent = deed_part(deed, folder, FS_PARENT);

		REQUIRE(parent && depth < MAX_DEPTH, "folder %" PRIu64 " is cut off from the root",
			folder);
		REQUIRE(fs_parse_number(parent, &folder), "%s is unreadable", parent->key);
	}
}

static void check_names(const struct deed *deed)
{
	char name[FS_MAX_NAME_BYTES + 1];
	struct fs_entry entry;
	uint64_t folder;

	for_each_event(event, deed, FS_NAMES) {
		const struct etcd_kv *part;
		struct fs_attr attr;
		uint64_t parent;

		if (event->deleted)
			continue;
		REQUIRE(fs_parse_row_key(deed->audit->prefix, FS_NAMES, event, &folder, name) &&
				fs_parse_entry(event, &entry),
			"%s is unreadable", event->key);
		part = deed_part(deed, entry.inode, FS_ATTR);
		REQUIRE(part && fs_parse_attr(part, &attr) && attr.state != FS_REAPING,
			"%s leads to a dead inode", event->key);
		check_ancestors(deed, folder);
		part = deed_part(deed, entry.inode, FS_PARENT);
		REQUIRE(entry.type != S_IFDIR ||
				(part && fs_parse_number(part, &parent) && parent == folder),
			"%s leads to a folder with another parent", event->key);
	}
	for_each_event(event, deed, FS_INODES) {
		const struct etcd_kv *names;

		if (event->deleted &&
		    fs_parse_row_key(deed->audit->prefix, FS_INODES, event, &folder, name) &&
		    !strcmp(name, FS_PARENT))
			REQUIRE(!memory_etcd_peek(
					deed->audit->etcd,
					fs_rows(deed->arena, deed->audit->prefix, FS_NAMES, folder),
					&names),
				"folder %" PRIu64 " is removed with names in it", folder);
	}
}

static void deed_check(struct deed *deed)
{
	for (const struct etcd_kv *event = deed->events; event < deed->events + deed->count;
	     event++) {
		if (strstr(event->key, "/seq/") && !is_in(deed->audit, event, ""))
			deed->node = event->key[event->key_size - 1];
		TRACE("    r%" PRId64 " %.90s %s %.200s", event->revision,
		      event->key +
			      (is_in(deed->audit, event, "") ? strlen(deed->audit->prefix) : 0),
		      event->deleted ? "is deleted" : "=", event->value);
	}
	take_new_locks(deed);
	check_extents(deed);
	for_each_event(event, deed, FS_XATTRS)
		check_writer(deed, event, FS_XATTRS);
	check_attrs(deed);
	take_released_locks(deed);
	check_exclusion(deed);
	check_names(deed);
}

void audit_check(struct audit *audit)
{
	const struct etcd_kv *events;
	size_t count = audit ? memory_etcd_history(audit->etcd, audit->revision, &events) : 0;

	for (size_t first = 0, end = 0; first < count; first = end) {
		struct deed deed = { audit, arena_new(), .events = events + first };

		audit->revision = events[first].revision;
		while (end < count && events[end].revision == audit->revision)
			end++;
		deed.count = end - first;
		deed_check(&deed);
		arena_free(deed.arena);
	}
}
