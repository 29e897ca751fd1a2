// SPDX-License-Identifier: Apache-2.0
/* An audit's life, and what it notes of each key. */
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "etcd/schema.h"
#include "fs/check/internal.h"

struct fs_audit *fs_audit_new(const char *volume, const struct fs_super *super, int64_t began)
{
	struct arena *arena = arena_new();
	struct fs_audit *audit = arena_alloc(arena, sizeof(*audit));

	*audit = (struct fs_audit){
		.arena = arena, .volume = volume, .super = *super, .began = began
	};
	audit->prefix = fs_prefix(arena, volume);
	audit->generations = schema_node_key(arena, volume, "gen", &(struct node_name){ "" });
	return audit;
}

void fs_audit_free(struct fs_audit *audit)
{
	HASH_CLEAR(hh, audit->inodes);
	HASH_CLEAR(hh, audit->nodes);
	free(audit->names);
	free(audit->extents);
	free(audit->uses);
	free(audit->unreadable.list);
	free(audit->opens.list);
	free(audit->strays.list);
	arena_free(audit->arena);
}

struct seen_inode *audit_find(const struct fs_audit *audit, uint64_t number)
{
	struct seen_inode *inode;

	HASH_FIND(hh, audit->inodes, &number, sizeof(number), inode);
	return inode;
}

static struct seen_inode *audit_inode(struct fs_audit *audit, uint64_t number)
{
	struct seen_inode *inode = audit_find(audit, number);

	if (!inode) {
		inode = arena_alloc(audit->arena, sizeof(*inode));
		*inode = (struct seen_inode){ .number = number, .links = 1 };
		HASH_ADD(hh, audit->inodes, number, sizeof(number), inode);
	}
	return inode;
}

static struct seen_key *audit_keep(struct fs_audit *audit, struct seen_keys *keys,
				   const struct etcd_kv *kv, uint64_t inode)
{
	struct seen_key *key = APPEND(keys->list, keys->count);

	*key = (struct seen_key){ .key = arena_copy(audit->arena, kv->key, kv->key_size),
				  .revision = kv->revision,
				  .inode = inode };
	return key;
}

/* The attributes come first of an inode's parts, and before the tables that use this. */
static struct seen_inode *audit_row(struct fs_audit *audit, const char *table,
				    const struct etcd_kv *kv, char name[FS_MAX_NAME_BYTES + 1])
{
	struct seen_inode *inode;
	uint64_t number;

	if (!fs_parse_row_key(audit->prefix, table, kv, &number, name) || !number)
		return NULL;
	inode = audit_inode(audit, number);
	if (!inode->attr_revision && (strcmp(table, FS_INODES) != 0 || strcmp(name, FS_ATTR) != 0))
		audit_keep(audit, &audit->strays, kv, number);
	return inode;
}

static bool count_bytes(const struct etcd_kv *kv, size_t *size)
{
	struct arena *arena = arena_new();
	bool readable = fs_parse_bytes(arena, kv, size);

	arena_free(arena);
	return readable;
}

/* Unreadable attributes are not for deleting, but for making anew. */
static bool take_attr(struct fs_audit *audit, struct seen_inode *inode, const struct etcd_kv *kv)
{
	struct fs_attr attr;

	inode->attr_revision = kv->revision;
	audit->totals.inodes++;
	audit->last_inode = MAX(audit->last_inode, inode->number);
	if (fs_parse_attr(kv, &attr)) {
		inode->type = attr.mode & S_IFMT;
		inode->size = attr.size;
		inode->blocks = attr.blocks;
		inode->reach = attr.reach;
		inode->xattr_bytes = attr.xattr_bytes;
		inode->state = attr.state;
	}
	return true;
}

static bool take_part(struct fs_audit *audit, const struct etcd_kv *kv)
{
	char part[FS_MAX_NAME_BYTES + 1];
	struct seen_inode *inode = audit_row(audit, FS_INODES, kv, part);
	struct fs_links links;
	struct timespec stamp;
	size_t size;

	if (!inode)
		return false;
	if (!strcmp(part, FS_ATTR))
		return take_attr(audit, inode, kv);
	if (!strcmp(part, FS_LINKS)) {
		inode->links_revision = kv->revision;
		if (!fs_parse_links(kv, &links))
			return false;
		inode->links = links.count;
		return true;
	}
	if (!strcmp(part, FS_PARENT)) {
		inode->parent_revision = kv->revision;
		return fs_parse_number(kv, &inode->parent);
	}
	if (!strcmp(part, FS_TARGET))
		return inode->has_target = count_bytes(kv, &size) && size;
	return !strcmp(part, FS_STAMP) && fs_parse_stamp(kv, &stamp);
}

static bool take_extent(struct fs_audit *audit, const struct etcd_kv *kv)
{
	struct seen_inode *inode;
	struct fs_extent extent;

	if (!fs_parse_extent(audit->prefix, kv, &extent) || !extent.inode)
		return false;
	inode = audit_inode(audit, extent.inode);
	if (!inode->extent_count++)
		inode->first_extent = audit->extent_count;
	*APPEND(audit->extents, audit->extent_count) = (struct seen_run){
		.block = extent.run.block,
		.inode = extent.inode,
		.offset = extent.offset,
		.revision = kv->revision,
		.count = extent.run.count,
		.zeros = extent.zeros,
	};
	audit->totals.extents++;
	audit->totals.used_blocks += extent.run.count;
	return true;
}

static bool take_use(struct fs_audit *audit, const struct etcd_kv *kv)
{
	struct fs_use use;

	if (!fs_parse_use(audit->prefix, kv, &use))
		return false;
	audit_inode(audit, use.inode);
	*APPEND(audit->uses, audit->use_count) = (struct seen_run){
		.block = use.run.block,
		.inode = use.inode,
		.offset = use.offset,
		.revision = kv->revision,
		.count = use.run.count,
	};
	return true;
}

static bool take_name(struct fs_audit *audit, const struct etcd_kv *kv)
{
	char text[FS_MAX_NAME_BYTES + 1];
	struct fs_entry entry;
	uint64_t folder;

	audit->names_changed |= kv->revision > audit->began;
	if (!fs_parse_row_key(audit->prefix, FS_NAMES, kv, &folder, text) ||
	    !fs_parse_entry(kv, &entry) || !folder || !*text || strchr(text, '/') ||
	    !strcmp(text, ".") || !strcmp(text, ".."))
		return false;
	audit_inode(audit, folder)->has_children = true;
	audit_inode(audit, entry.inode);
	*APPEND(audit->names, audit->name_count) =
		(struct seen_name){ folder, entry.inode, kv->revision,
				    arena_copy(audit->arena, text, strlen(text)), entry.type };
	return true;
}

static bool take_xattr(struct fs_audit *audit, const struct etcd_kv *kv)
{
	char name[FS_MAX_NAME_BYTES + 1];
	struct seen_inode *inode = audit_row(audit, FS_XATTRS, kv, name);
	size_t size;

	if (!inode || !*name || !count_bytes(kv, &size))
		return false;
	inode->xattr_bytes_seen += strlen(name) + 1 + size;
	return true;
}

static bool take_open(struct fs_audit *audit, const struct etcd_kv *kv)
{
	char name[FS_MAX_NAME_BYTES + 1];
	struct seen_inode *inode = audit_row(audit, FS_OPENS, kv, name);
	struct seen_key *key;
	uint64_t generation;

	if (!inode || !schema_name_valid(name) || !fs_parse_number(kv, &generation))
		return false;
	if (inode->attr_revision) {
		key = audit_keep(audit, &audit->opens, kv, inode->number);
		key->number = generation;
		key->node = arena_alloc(audit->arena, sizeof(*key->node));
		memcpy(key->node->text, name, strlen(name));
	}
	return true;
}

static bool take_orphan(struct fs_audit *audit, const struct etcd_kv *kv)
{
	char name[FS_MAX_NAME_BYTES + 1];
	struct seen_inode *inode = audit_row(audit, FS_ORPHANS, kv, name);

	return inode && !*name && (inode->is_orphan = true);
}

static bool take_next_inode(struct fs_audit *audit, const struct etcd_kv *kv)
{
	struct scan key = scan_key(kv, audit->prefix);

	scan_expect(&key, FS_NEXT_INODE);
	if (!scan_finished(&key))
		return false;
	audit->next_inode_revision = kv->revision;
	if (!fs_parse_number(kv, &audit->next_inode))
		audit->next_inode = 0;
	return true;
}

static bool take_arena(struct fs_audit *audit, const struct etcd_kv *kv)
{
	struct fs_arena record;
	uint64_t number;

	return fs_parse_arena_key(audit->prefix, FS_ARENAS, kv, &number) &&
	       number < fs_arena_count(&audit->super) && fs_parse_arena(kv, &record);
}

static bool take_usage(struct fs_audit *audit, const struct etcd_kv *kv)
{
	struct node_name node;
	struct fs_usage usage;

	if (!fs_parse_node_key(audit->prefix, FS_USAGES, kv, &node) || !fs_parse_usage(kv, &usage))
		return false;
	audit->inodes_counted += (int64_t)usage.created - (int64_t)usage.reaped;
	audit->usage.key = arena_copy(audit->arena, kv->key, kv->key_size);
	audit->usage.revision = kv->revision;
	return true;
}

static bool take_lock(struct fs_audit *audit, const struct etcd_kv *kv)
{
	struct fs_lock lock;

	return fs_parse_lock(audit->prefix, kv, &lock);
}

/* Those without a function are rewritten before anything depends on them. */
static const struct table {
	const char *name;
	bool (*take)(struct fs_audit *audit, const struct etcd_kv *kv);
	bool by_inode;
} tables[] = {
	{ FS_INODES, take_part, true },
	{ FS_NAMES, take_name, false },
	{ FS_EXTENTS, take_extent, true },
	{ FS_USES, take_use, false },
	{ FS_XATTRS, take_xattr, true },
	{ FS_OPENS, take_open, false },
	{ FS_ORPHANS, take_orphan, false },
	{ FS_LOCKS, take_lock, false },
	{ FS_ARENAS, take_arena, false },
	{ FS_USAGES, take_usage, false },
	{ FS_NEXT_INODE, take_next_inode, false },
	{ .name = FS_DRAINS },
	{ .name = FS_WANTS },
	{ .name = FS_NEWS },
	{ .name = FS_RECEIPTS },
	{ .name = FS_MOVES },
	{ .name = FS_SUPER },
};

static void take_generation(struct fs_audit *audit, const struct etcd_kv *kv)
{
	struct scan key = scan_key(kv, audit->generations);
	struct seen_node *node;
	struct identity boot;

	scan_name(&key, boot.node.text, sizeof(boot.node.text));
	if (!scan_finished(&key))
		return;
	node = arena_alloc(audit->arena, sizeof(*node));
	*node = (struct seen_node){ .name = boot.node, .revision = kv->revision };
	if (!schema_parse_node_generation(kv, &node->generation, &boot))
		node->generation = 0;
	HASH_ADD_STR(audit->nodes, name.text, node);
}

void fs_audit_take(struct fs_audit *audit, const struct etcd_kv *kv)
{
	struct scan key = scan_key(kv, audit->prefix);
	const struct table *table = tables;
	uint64_t inode;

	if (key.failed) {
		take_generation(audit, kv);
		return;
	}
	while (table < tables + ARRAY_SIZE(tables) && !scan_accept(&key, table->name))
		table++;
	if (table == tables + ARRAY_SIZE(tables)) {
		audit_keep(audit, &audit->unreadable, kv, 0);
	} else if (table->take && !table->take(audit, kv)) {
		if (!table->by_inode || fs_scan_row(audit->prefix, table->name, kv, &inode).failed)
			inode = 0;
		if (inode)
			audit_inode(audit, inode)->is_murky = true;
		audit_keep(audit, &audit->unreadable, kv, inode);
	}
}

int fs_audit_judge(struct fs_audit *audit, struct fs_audit_host *host)
{
	audit->host = host;
	audit_inode(audit, FS_ROOT);
	count_names(audit);
	check_keys(audit);
	check_blocks(audit);
	check_inodes(audit);
	check_names(audit);
	audit->totals.names_counted = !audit->names_changed;
	return audit->error;
}

struct fs_audit_totals fs_audit_totals(const struct fs_audit *audit)
{
	return audit->totals;
}
