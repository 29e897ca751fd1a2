// SPDX-License-Identifier: Apache-2.0
#include "etcd/schema.h"
#include "fs/engine/internal.h"
#include "fs_space/cases.h"

struct space *space_of(const struct rig_node *node)
{
	return node->vfs.fs->space;
}

const char *peek(const char *key)
{
	const struct etcd_kv *kvs;

	if (!memory_etcd_peek(rig->etcd, etcd_key(fs_key(rig->arena, rig->prefix, key)), &kvs))
		return NULL;
	return arena_printf(rig->arena, "%s", kvs->value);
}

void poke(const char *key, const char *value)
{
	memory_etcd_poke(rig->etcd, fs_key(rig->arena, rig->prefix, key), value);
}

static void scrubbing_run(void *arg)
{
	struct scrubbing *scrubbing = arg;

	ck_assert_int_eq(space_scrub(space_of(scrubbing->node), &scrubbing->outcome), 0);
	scrubbing->done = true;
}

void scrub_start(struct scrubbing *scrubbing, struct rig_node *node)
{
	*scrubbing = (struct scrubbing){ .node = node };
	fs_spawn(node->vfs.fs, &(struct fs_caller){ 0 }, scrubbing_run, scrubbing);
	node->wake_ms = 0;
}

struct space_scrub scrub_await(struct scrubbing *scrubbing)
{
	while (!scrubbing->done)
		rig_advance(rig, NEVER_MS);
	return scrubbing->outcome;
}

struct auditor {
	struct fs_audit_host host;
	struct verdict verdict;
};

static void auditor_found(struct fs_audit_host *host, const struct finding *finding)
{
	struct verdict *verdict = &((struct auditor *)host)->verdict;

	verdict->repairs += finding->repaired;
	if (finding->is_leftover)
		return;
	verdict->damage++;
	verdict->text = arena_printf(rig->arena, "%s%s\n", verdict->text, finding->text);
}

static struct etcd_txn *auditor_begin(struct fs_audit_host *host)
{
	(void)host;
	return etcd_txn_new(arena_new());
}

static void take_outcome(void *outcome, const struct etcd_reply *reply)
{
	ck_assert_int_eq(reply->status, 0);
	*(int64_t *)outcome = reply->result.succeeded ? reply->revision : 0;
}

static int64_t auditor_finish(struct fs_audit_host *host, struct etcd_txn *txn, bool write,
			      uint64_t inode, const struct fs_run *runs, size_t run_count)
{
	int64_t outcome = -1;

	(void)host, (void)inode, (void)runs, (void)run_count;
	if (!write)
		txn->then = (struct etcd_branch){ 0 };
	rig->meddler->txn(rig->meddler, txn, take_outcome, &outcome);
	while (outcome < 0)
		memory_etcd_advance(rig->etcd, 0, MEMORY_NORMAL);
	arena_free(txn->arena);
	return outcome;
}

static int auditor_get(struct fs_audit_host *host, struct arena *arena, const char *key,
		       struct etcd_result *result)
{
	struct etcd_result found = { 0 };

	(void)host;
	found.count = memory_etcd_peek(rig->etcd, etcd_key(key), &found.kvs);
	*result = (struct etcd_result){ .count = found.count,
					.kvs = etcd_copy_kvs(arena, found.kvs, found.count) };
	return 0;
}

struct verdict audit_volume(enum licence licence)
{
	struct fs_audit *audit =
		fs_audit_new(RIG_VOLUME, &rig->super, memory_etcd_revision(rig->etcd));
	struct auditor auditor = { { licence, .found = auditor_found }, { .text = "" } };
	const char *prefix = schema_cluster_prefix(rig->arena, RIG_VOLUME);
	const struct etcd_kv *kvs;
	size_t count = memory_etcd_peek(rig->etcd, etcd_prefix(rig->arena, prefix), &kvs);

	for (size_t i = 0; i < count; i++)
		fs_audit_take(audit, &kvs[i]);
	if (licence) {
		auditor.host.begin = auditor_begin;
		auditor.host.finish = auditor_finish;
		auditor.host.get = auditor_get;
	}
	ck_assert_int_eq(fs_audit_judge(audit, &auditor.host), 0);
	fs_audit_free(audit);
	return auditor.verdict;
}

Suite *test_suite(void)
{
	Suite *suite = suite_create("space");

	add_block_map_cases(suite);
	add_arena_cases(suite);
	add_tour_cases(suite);
	add_repair_cases(suite);
	return suite;
}
