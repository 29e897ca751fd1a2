// SPDX-License-Identifier: Apache-2.0
#include "fs/tools/inspection.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "base/must.h"
#include "etcd/schema.h"
#include "fs/check/tour.h"
#include "fs/format/room.h"
#include "tool/print.h"

/* Each repair uncovers the next at most a few times over. */
#define MAX_PASSES 16
/* An etcd that compacts millions of keys answers nobody for several seconds. */
#define PATIENCE_MS 60000

struct pass {
	struct fs_audit_host host;
	struct inspection *inspection;
	struct client *client;
	struct fs_audit *audit;
	struct arena *arena;
	const char **unrepaired; /* printed only if no pass follows */
	size_t unrepaired_count;
	bool progressed;
};

struct answer {
	struct arena *arena;
	struct etcd_result result;
};

static void answer_take(void *arg, const struct etcd_result *result)
{
	struct answer *answer = arg;

	answer->result = etcd_copy_result(answer->arena, result);
}

static int pass_ask(struct pass *pass, const struct etcd_txn *txn, struct etcd_result *result)
{
	struct answer answer = { .arena = txn->arena };
	const uint64_t until_ms = clock_now_ms() + PATIENCE_MS;
	int error;

	do
		error = client_insist(pass->client, txn, answer_take, &answer);
	while (error == -ETIMEDOUT && clock_now_ms() < until_ms);
	*result = answer.result;
	return error ? -EHOSTUNREACH : 0;
}

static void pass_found(struct fs_audit_host *host, const struct finding *finding)
{
	struct pass *pass = (struct pass *)host;
	struct arena *arena = arena_new();
	const char *subject = finding->inode ? fs_audit_path(pass->audit, arena, finding->inode)
					     : pass->inspection->registry->volume;

	pass->progressed |= finding->repaired;
	if (!finding->is_leftover && finding->repaired) {
		pass->inspection->repaired++;
		print_line("%s: %s; repaired", subject, finding->text);
	} else if (!finding->is_leftover) {
		*APPEND(pass->unrepaired, pass->unrepaired_count) =
			arena_printf(pass->arena, "%s: %s", subject, finding->text);
	}
	arena_free(arena);
}

static struct etcd_txn *pass_begin(struct fs_audit_host *host)
{
	(void)host;
	return etcd_txn_new(arena_new());
}

static int64_t pass_finish(struct fs_audit_host *host, struct etcd_txn *txn, bool write,
			   uint64_t inode, const struct fs_run *runs, size_t run_count)
{
	struct pass *pass = (struct pass *)host;
	struct etcd_txn *outer = etcd_txn_new(txn->arena);
	struct etcd_result result;
	int64_t outcome;

	(void)inode;
	(void)runs;
	(void)run_count;
	if (host->licence)
		registry_if_unmounted(pass->inspection->registry, outer);
	if (!write)
		txn->then = (struct etcd_branch){ .arena = txn->arena };
	etcd_nest(&outer->then, txn);
	outcome = pass_ask(pass, outer, &result);
	if (!outcome && !result.succeeded)
		outcome = -EBUSY;
	else if (!outcome && result.results->succeeded)
		outcome = pass->client->revision;
	arena_free(txn->arena);
	return outcome;
}

static int pass_get(struct fs_audit_host *host, struct arena *arena, const char *key,
		    struct etcd_result *result)
{
	struct etcd_txn *txn = etcd_txn_new(arena);
	int error;

	etcd_get(&txn->then, etcd_key(key));
	error = pass_ask((struct pass *)host, txn, result);
	if (!error)
		*result = *result->results;
	return error;
}

static int pass_walk(struct pass *pass, const char *top, client_key_fn *visit, void *arg)
{
	const struct registry *registry = pass->inspection->registry;
	const char *prefix = fs_prefix(pass->arena, registry->volume);
	struct etcd_result next_inode;
	struct tour tour;
	int error = pass_get(&pass->host, pass->arena, fs_key(pass->arena, prefix, FS_NEXT_INODE),
			     &next_inode);

	if (error)
		return error;
	tour_init(&tour, top, prefix, &registry->super, &next_inode);
	while (tour.span.key && !error) {
		struct etcd_txn *txn = etcd_txn_new(arena_new());
		struct etcd_result result;

		etcd_get(&txn->then, tour.span)->limit = TOUR_PAGE_KEYS;
		error = pass_ask(pass, txn, &result);
		for (size_t i = 0; !error && i < result.results->count; i++)
			visit(arg, &result.results->kvs[i]);
		if (!error)
			tour_move_on(&tour, result.results);
		arena_free(txn->arena);
	}
	tour_fini(&tour);
	return error;
}

static void pass_take_key(void *audit, const struct etcd_kv *kv)
{
	fs_audit_take(audit, kv);
}

/* 1 if no node has been at work since the registry was read, 0 or an error. */
static int pass_is_alone(struct pass *pass)
{
	struct etcd_txn *txn = etcd_txn_new(pass->arena);
	struct etcd_result result;
	int error;

	registry_if_unmounted(pass->inspection->registry, txn);
	error = pass_ask(pass, txn, &result);
	return error ? error : result.succeeded;
}

static int pass_audit(struct pass *pass)
{
	const struct registry *registry = pass->inspection->registry;
	int alone = pass_is_alone(pass);

	if (alone < 0)
		return alone;
	pass->audit = fs_audit_new(registry->volume, &registry->super, pass->client->revision);
	if (pass_walk(pass, schema_cluster_prefix(pass->arena, registry->volume), pass_take_key,
		      pass->audit))
		return -EHOSTUNREACH;
	alone = pass_is_alone(pass);
	if (alone < 0 || (!alone && pass->host.licence))
		return alone ? alone : -EBUSY;
	if (!alone || pass->host.licence) {
		pass->host.begin = pass_begin;
		pass->host.finish = pass_finish;
		pass->host.get = pass_get;
	}
	return fs_audit_judge(pass->audit, &pass->host);
}

struct mismatch {
	uint64_t inode, offset;
	int64_t revision;
	uint64_t first, end; /* in blocks of the file */
	int error;
};

struct reading {
	const struct inspection *inspection;
	const char *prefix;
	unsigned char *bytes;
	struct mismatch *mismatches;
	size_t count;
};

static void reading_take_extent(void *arg, const struct etcd_kv *kv)
{
	struct reading *reading = arg;
	const struct inspection *inspection = reading->inspection;
	struct mismatch found = { .revision = kv->revision };
	struct fs_extent extent;
	uint64_t at, end;

	if (!fs_parse_extent(reading->prefix, kv, &extent) || extent.zeros ||
	    !fs_run_in_bounds(&inspection->registry->super, extent.run))
		return;
	found.inode = extent.inode;
	found.offset = at = extent.offset;
	found.error =
		device_read(inspection->device, extent.run.block, extent.run.count, reading->bytes);
	for (unsigned i = 0; i < fs_extent_windows(&extent); i++, at = end) {
		end = MIN(roundup(at + 1, FS_WINDOW_BLOCKS), extent.offset + extent.run.count);
		if (!found.error &&
		    XXH3_64bits(reading->bytes + (at - extent.offset) * FS_BLOCK_BYTES,
				(end - at) * FS_BLOCK_BYTES) == extent.sums[i])
			continue;
		found.first = found.end ? found.first : at;
		found.end = end;
	}
	if (found.end)
		*APPEND(reading->mismatches, reading->count) = found;
}

/* A mounted node may have replaced the extent, and used its blocks again. */
static int pass_report_mismatch(struct pass *pass, const char *prefix, const struct mismatch *found)
{
	struct arena *arena = arena_new();
	struct etcd_result now;
	int error = pass_get(&pass->host, arena,
			     fs_extent_key(arena, prefix, found->inode, found->offset), &now);

	if (!error && now.count && now.kvs->revision == found->revision) {
		pass->inspection->bad_extents++;
		print_line("%s: bytes %" PRIu64 " to %" PRIu64 " %s%s",
			   fs_audit_path(pass->audit, arena, found->inode),
			   found->first * FS_BLOCK_BYTES, found->end * FS_BLOCK_BYTES - 1,
			   found->error ? "cannot be read: " : "have a wrong checksum",
			   found->error ? strerror(-found->error) : "");
	}
	arena_free(arena);
	return error;
}

static int pass_read_data(struct pass *pass)
{
	struct reading reading = {
		.inspection = pass->inspection,
		.prefix = fs_prefix(pass->arena, pass->inspection->registry->volume),
		.bytes = aligned_alloc(FS_BLOCK_BYTES, FS_SEGMENT_BYTES),
	};
	int error = 0;

	ASSERT(reading.bytes);
	if (pass_walk(pass, fs_key(pass->arena, reading.prefix, FS_EXTENTS), reading_take_extent,
		      &reading))
		error = -EHOSTUNREACH;
	for (size_t i = 0; !error && i < reading.count; i++)
		error = pass_report_mismatch(pass, reading.prefix, &reading.mismatches[i]);
	free(reading.mismatches);
	free(reading.bytes);
	return error;
}

static int pass_conclude(struct pass *pass)
{
	struct inspection *inspection = pass->inspection;

	for (size_t i = 0; i < pass->unrepaired_count; i++)
		print_line("%s", pass->unrepaired[i]);
	inspection->left = pass->unrepaired_count;
	inspection->totals = fs_audit_totals(pass->audit);
	return inspection->reads_data ? pass_read_data(pass) : 0;
}

/* 1 if another has to follow. */
static int inspection_pass(struct inspection *inspection, enum licence licence)
{
	struct pass pass = { .host = { .licence = licence, .found = pass_found },
			     .inspection = inspection,
			     .client = inspection->registry->client,
			     .arena = arena_new() };
	int outcome;

	clock_gettime(CLOCK_REALTIME, &pass.host.now);
	outcome = pass_audit(&pass);
	if (!outcome)
		outcome = pass.progressed ? 1 : pass_conclude(&pass);
	if (pass.audit)
		fs_audit_free(pass.audit);
	free(pass.unrepaired);
	arena_free(pass.arena);
	return outcome;
}

int inspection_run(struct inspection *inspection, struct problem *problem)
{
	int outcome = 1;

	for (unsigned i = 0; outcome > 0; i++)
		outcome = inspection_pass(inspection,
					  i < MAX_PASSES ? inspection->licence : LICENCE_NONE);
	if (outcome == -EBUSY)
		problem_set(problem, EBUSY, "a node has mounted \"%s\", so the repair has stopped",
			    inspection->registry->volume);
	else if (outcome)
		problem_set_unreachable(problem, inspection->registry->client->error);
	return outcome;
}
