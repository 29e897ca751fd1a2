// SPDX-License-Identifier: Apache-2.0
/* What must hold of a volume at rest. */
#include <inttypes.h>

#include "base/must.h"
#include "etcd/schema.h"
#include "fs/check/audit.h"
#include "fs_sim/scenario.h"
#include "fs_sim/sys.h"
#include "sim/trace.h"

#define CLEANING_MS 60000

static void take_finding(struct fs_audit_host *host, const struct finding *finding)
{
	(void)host;
	REQUIRE(finding->is_leftover, "inode %" PRIu64 ": %s", finding->inode, finding->text);
}

void expect_sound_volume(struct rig *rig)
{
	struct fs_audit *audit =
		fs_audit_new(RIG_VOLUME, &rig->super, memory_etcd_revision(rig->etcd));
	const struct etcd_kv *kvs;
	size_t count = memory_etcd_peek(
		rig->etcd, etcd_prefix(rig->arena, schema_cluster_prefix(rig->arena, RIG_VOLUME)),
		&kvs);

	for (size_t i = 0; i < count; i++)
		fs_audit_take(audit, &kvs[i]);
	REQUIRE(!fs_audit_judge(audit, &(struct fs_audit_host){ .found = take_finding }),
		"the check fails");
	fs_audit_free(audit);
}

/* The kernel may refuse by a stale name whose drop is still on its way. */
static void remove_name(struct rig_node *node, struct call call)
{
	if (!rig_call(node, &call))
		return;
	REQUIRE(call.refused, "removing %s on %c gives %s", call.path, node->name,
		strerrorname_np(-call.error));
	memset(node->held_until_ms, 0, sizeof(node->held_until_ms));
	rig_settle(node->rig);
	sys_must(node, &call);
}

static void remove_below(struct rig_node *node, const char *folder)
{
	struct call *list = MUST(node, SYS_LIST, .path = folder);
	const struct call_entry *entries = (struct call_entry *)list->data;

	for (size_t i = 0; i < list->data_size / sizeof(*entries); i++) {
		const char *path = arena_printf(node->rig->arena, "%s%s%s", folder,
						folder[0] ? "/" : "", entries[i].name);

		if (entries[i].type == S_IFDIR)
			remove_below(node, path);
		remove_name(node,
			    (struct call){ entries[i].type == S_IFDIR ? SYS_RMDIR : SYS_UNLINK,
					   .path = path });
	}
	call_fini(list);
}

/* The first key in @table that is not the root's, or NULL. */
static const char *first_key(const struct rig *rig, const char *table)
{
	struct arena *arena = arena_new();
	const struct etcd_span root = fs_rows(arena, rig->prefix, table, FS_ROOT);
	const struct etcd_kv *kvs;
	size_t count = memory_etcd_peek(rig->etcd, fs_table(arena, rig->prefix, table), &kvs);

	for (; count && !strncmp(kvs->key, root.key, strlen(root.key)); count--)
		kvs++;
	arena_free(arena);
	return count ? kvs->key : NULL;
}

static const char *first_leftover(const struct rig *rig)
{
	static const char *const tables[] = { FS_INODES, FS_NAMES, FS_EXTENTS, FS_USES,
					      FS_XATTRS, FS_OPENS, FS_WAITS,   FS_ORPHANS };
	const char *key = NULL;

	for (size_t i = 0; i < ARRAY_SIZE(tables) && !key; i++)
		key = first_key(rig, tables[i]);
	return key;
}

void expect_clean_end(struct rig *rig)
{
	struct rig_node *const end = rig->nodes + rig->node_count,
			       *node = rig->nodes + sim_below(rig->node_count);
	const uint64_t limit_ms = rig->now_ms + CLEANING_MS;
	struct space_usage usage;

	expect_sound_volume(rig);
	remove_below(node, "");
	while (first_leftover(rig)) {
		REQUIRE(rig->now_ms < limit_ms, "%s is left over", first_leftover(rig));
		rig_run(rig, 500);
	}
	for (struct rig_node *other = rig->nodes; other < end; other++)
		if (other != node)
			node_unmount(other);
	for (;;) {
		usage = MUST(node, .kind = SYS_STATFS)->usage;
		if (usage.free_blocks == usage.blocks)
			break;
		REQUIRE(rig->now_ms < limit_ms, "%" PRIu64 " blocks of %" PRIu64 " are free",
			usage.free_blocks, usage.blocks);
		/* A node that dies takes the news of what it has freed with it. */
		MUST(node, .kind = SYS_SCRUB);
		rig_run(rig, 1000);
	}
	node_unmount(node);
	REQUIRE(!rig_count_keys(rig, FS_LOCKS) && !rig_count_keys(rig, FS_SESSIONS),
		"a lock or a session outlives the last unmount");
	expect_sound_volume(rig);
}
