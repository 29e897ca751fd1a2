// SPDX-License-Identifier: Apache-2.0
/* Checks extents against their files, against used/, and against each other. */
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "fs/check/internal.h"

#define RUN "blocks %" PRIu64 " to %" PRIu64
#define RUN_OF(run) (run)->block, (run)->block + (run)->count - 1

static struct fs_run run_of(const struct seen_run *run)
{
	return (struct fs_run){ run->block, run->count };
}

static int by_block(const void *a, const void *b)
{
	return ORDER(((const struct seen_run *)a)->block, ((const struct seen_run *)b)->block);
}

static int by_offset(const void *a, const void *b)
{
	return ORDER(((const struct seen_run *)a)->offset, ((const struct seen_run *)b)->offset);
}

static int pointers_by_block(const void *a, const void *b)
{
	return by_block(*(struct seen_run *const *)a, *(struct seen_run *const *)b);
}

static struct seen_run *use_of(const struct fs_audit *audit, const struct seen_run *extent)
{
	ASSERT(audit->uses);
	return bsearch(extent, audit->uses, audit->use_count, sizeof(*extent), by_block);
}

static struct seen_run *extent_of(const struct fs_audit *audit, const struct seen_run *use)
{
	const struct seen_inode *inode = audit_find(audit, use->inode);

	if (!inode->extent_count)
		return NULL;
	return bsearch(use, audit->extents + inode->first_extent, inode->extent_count, sizeof(*use),
		       by_offset);
}

static void pair_runs(struct fs_audit *audit)
{
	for (size_t i = 0; i < audit->use_count && audit_goes_on(audit); i++) {
		struct seen_run *use = &audit->uses[i], *extent = extent_of(audit, use);

		if (extent && extent->block == use->block && extent->count == use->count)
			use->is_paired = extent->is_paired = true;
	}
}

static bool run_is_quiet(const struct fs_audit *audit, const struct seen_run *run)
{
	return run->revision <= audit->began && !run->is_dropped &&
	       inode_is_quiet(audit, audit_find(audit, run->inode));
}

static void claim_drop_extent(struct claim *claim, const struct seen_run *extent)
{
	const struct fs_audit *audit = claim->audit;

	claim_delete(claim,
		     fs_extent_key(claim->arena, audit->prefix, extent->inode, extent->offset),
		     extent->revision);
	if (extent->is_contested)
		claim->finding.needs = MAX(claim->finding.needs, LICENCE_UNMOUNTED);
	if (!extent->is_paired)
		return;
	claim_delete(claim, fs_use_key(claim->arena, audit->prefix, extent->block),
		     use_of(audit, extent)->revision);
	claim->runs[claim->run_count++] = run_of(extent);
}

/* Drops @count extents in a row, for a reason that holds for each. */
static void drop_extents(struct claim *claim, struct seen_run *extents, size_t count,
			 const char *reason)
{
	struct seen_inode *inode = claim->inode;
	uint64_t blocks = 0;
	struct fs_attr attr;

	for (size_t i = 0; i < count; i++) {
		claim_drop_extent(claim, &extents[i]);
		blocks += extents[i].count;
	}
	blocks = MIN(blocks, inode->blocks);
	if (!inode->attr_revision) {
		claim_if_unlocked(claim);
	} else if (claim_get_attr(claim, &attr)) {
		attr.blocks -= blocks;
		claim_put_attr(claim, &attr);
	}
	if (!claim_end(claim, "bytes %" PRIu64 " to %" PRIu64 " %s",
		       extents->offset * FS_BLOCK_BYTES,
		       (extents[count - 1].offset + extents[count - 1].count) * FS_BLOCK_BYTES - 1,
		       reason))
		return;
	inode->blocks -= blocks;
	for (size_t i = 0; i < count; i++)
		extents[i].is_dropped = true;
}

/* The later write has replaced the data of the earlier. */
static void settle_contest(struct fs_audit *audit, struct seen_run *a, struct seen_run *b)
{
	struct seen_run *loser = a->revision < b->revision ? a : b, *winner = loser == a ? b : a;
	struct claim claim;

	if (!run_is_quiet(audit, a) || !run_is_quiet(audit, b))
		return;
	claim = claim_begin(audit, audit_find(audit, loser->inode), LICENCE_LOSSY);
	claim_if_inode_unchanged(&claim, audit_find(audit, winner->inode));
	etcd_if_written_at(claim.txn,
			   fs_extent_key(claim.arena, audit->prefix, winner->inode, winner->offset),
			   winner->revision);
	drop_extents(&claim, loser, 1,
		     arena_printf(claim.arena, "share their blocks with %s",
				  fs_audit_path(audit, claim.arena, winner->inode)));
}

struct sweep {
	struct seen_run *furthest, *furthest_extent;
};

static bool runs_overlap(const struct seen_run *first, const struct seen_run *second)
{
	return first && first->block + first->count > second->block;
}

static void keep_furthest(struct seen_run **furthest, struct seen_run *run)
{
	if (!*furthest || (*furthest)->block + (*furthest)->count < run->block + run->count)
		*furthest = run;
}

static void sweep_over(struct fs_audit *audit, struct sweep *sweep, struct seen_run *run,
		       bool is_extent)
{
	if (run->revision > audit->began)
		return;
	if (runs_overlap(sweep->furthest, run))
		sweep->furthest->is_contested = run->is_contested = true;
	keep_furthest(&sweep->furthest, run);
	if (!is_extent)
		return;
	if (runs_overlap(sweep->furthest_extent, run))
		settle_contest(audit, sweep->furthest_extent, run);
	keep_furthest(&sweep->furthest_extent, run);
}

/* The used/ records are in the order of the device already, so only the odd extents need a sort. */
static void check_owners(struct fs_audit *audit)
{
	struct seen_run **unpaired = NULL;
	size_t count = 0, next = 0, next_use = 0;
	struct sweep sweep = { 0 };

	for (size_t i = 0; i < audit->extent_count; i++)
		if (!audit->extents[i].is_paired)
			*APPEND(unpaired, count) = &audit->extents[i];
	if (count)
		qsort(unpaired, count, sizeof(*unpaired), pointers_by_block);
	while ((next < count || next_use < audit->use_count) && audit_goes_on(audit)) {
		struct seen_run *use;

		if (next < count && (next_use == audit->use_count ||
				     unpaired[next]->block < audit->uses[next_use].block)) {
			sweep_over(audit, &sweep, unpaired[next++], true);
			continue;
		}
		use = &audit->uses[next_use++];
		sweep_over(audit, &sweep, use->is_paired ? extent_of(audit, use) : use,
			   use->is_paired);
	}
	free(unpaired);
}

static void check_use(struct fs_audit *audit, const struct seen_run *use)
{
	struct seen_inode *inode = audit_find(audit, use->inode);
	struct fs_attr attr;
	struct claim claim;

	if (use->is_paired || !run_is_quiet(audit, use))
		return;
	/* If the two only disagree, it may be the extent that is wrong. */
	claim = claim_begin(audit, inode,
			    use->is_contested || extent_of(audit, use) ? LICENCE_UNMOUNTED
								       : LICENCE_MOUNTED);
	claim_delete(&claim, fs_use_key(claim.arena, audit->prefix, use->block), use->revision);
	claim.runs[claim.run_count++] = run_of(use);
	if (inode->type && claim_get_attr(&claim, &attr))
		claim_put_attr(&claim, &attr);
	claim_end(&claim, RUN " are marked as used by it, but no extent has them", RUN_OF(use));
}

/* The owner of an arena would go on taking the blocks for free ones. */
static void claim_if_arena_unowned(struct claim *claim, const struct seen_run *extent)
{
	const struct fs_audit *audit = claim->audit;
	const char *key = fs_arena_key(claim->arena, audit->prefix, FS_ARENAS,
				       extent->block / audit->super.arena_blocks);
	struct etcd_result found;
	struct fs_arena record;

	if (audit->host->licence != LICENCE_MOUNTED || !claim_get(claim, key, &found))
		return;
	if (found.count && (!fs_parse_arena(found.kvs, &record) || record.owned))
		claim->finding.needs = LICENCE_UNMOUNTED;
	else
		etcd_if_written_at(claim->txn, key, found.count ? found.kvs->revision : 0);
}

static void restore_use(struct fs_audit *audit, struct seen_inode *inode,
			const struct seen_run *run)
{
	const struct fs_extent extent = { run->inode, run->offset, run_of(run), 0, false, { 0 } };
	struct claim claim =
		claim_begin(audit, inode, run->is_contested ? LICENCE_NEVER : LICENCE_MOUNTED);
	const char *key = fs_use_key(claim.arena, audit->prefix, run->block);
	const struct etcd_span near = { fs_use_key(claim.arena, audit->prefix,
						   run->block - MIN(run->block, FS_SEGMENT_BLOCKS)),
					fs_use_key(claim.arena, audit->prefix,
						   run->block + run->count) };
	struct fs_attr attr;

	etcd_if_written_at(claim.txn,
			   fs_extent_key(claim.arena, audit->prefix, run->inode, run->offset),
			   run->revision);
	claim_if_arena_unowned(&claim, run);
	if (claim_get_attr(&claim, &attr)) {
		if (audit->host->licence == LICENCE_MOUNTED)
			etcd_if_unchanged_since(claim.txn, near, audit->began);
		etcd_if_written_at(claim.txn, key, 0);
		etcd_put(&claim.txn->then, key, fs_use_value(claim.arena, &extent));
		claim_put_attr(&claim, &attr);
		claim.runs[claim.run_count++] = (struct fs_run){ run->block, 0 };
	}
	claim_end(&claim, RUN " are not marked as used", RUN_OF(run));
}

/* The first segment in which its extents mean nothing. */
static uint64_t hidden_from(const struct seen_inode *inode)
{
	if (inode->type != S_IFREG)
		return 0;
	if (inode->state == FS_TRIMMING)
		return MIN(inode->reach, howmany(inode->size, FS_SEGMENT_BYTES));
	return inode->reach;
}

static void drop_hidden(struct fs_audit *audit, struct seen_inode *inode, struct seen_run *extents,
			size_t count)
{
	const bool is_trimming = inode->state == FS_TRIMMING;
	const char *reason = "lie beyond its reach";

	if (is_trimming)
		reason = "are left from a truncation";
	else if (inode->type != S_IFREG)
		reason = inode->type ? "have blocks, but it is no file" : "belong to no inode";
	for (size_t done = 0, part; done < count && audit_goes_on(audit); done += part) {
		struct claim claim = claim_begin(audit, inode, LICENCE_MOUNTED);

		part = MIN(count - done, CLAIM_MAX_RUNS);
		claim.finding.is_leftover = is_trimming;
		drop_extents(&claim, extents + done, part, reason);
		/* A node is at work on it, or there is no licence: one report will do. */
		if (!extents[done].is_dropped)
			return;
	}
}

static void check_extent(struct fs_audit *audit, struct seen_inode *inode, struct seen_run *extent,
			 struct seen_run *before)
{
	struct claim claim;

	if (!fs_run_in_bounds(&audit->super, run_of(extent))) {
		claim = claim_begin(audit, inode, LICENCE_LOSSY);
		drop_extents(&claim, extent, 1, "have blocks that are out of bounds");
	} else if (before && before->offset + before->count > extent->offset) {
		claim = claim_begin(audit, inode, LICENCE_LOSSY);
		drop_extents(&claim, before->revision < extent->revision ? before : extent, 1,
			     "overlap a later extent");
	} else if (!extent->is_paired) {
		restore_use(audit, inode, extent);
	}
}

static void check_extents(struct fs_audit *audit, struct seen_inode *inode)
{
	struct seen_run *extents = audit->extents + inode->first_extent, *before = NULL;
	const uint64_t hidden = hidden_from(inode) * FS_SEGMENT_BLOCKS;
	size_t i = 0;

	/* Attributes that are lost are made anew first. */
	if ((!inode->type && (inode->attr_revision || inode_is_salvageable(inode))) ||
	    !inode_is_quiet(audit, inode))
		return;
	for (size_t j = 0; j < inode->extent_count; j++)
		if (extents[j].revision > audit->began)
			return;
	for (; i < inode->extent_count && extents[i].offset < hidden && audit_goes_on(audit); i++) {
		if (!extents[i].is_dropped)
			check_extent(audit, inode, &extents[i], before);
		if (!extents[i].is_dropped)
			before = &extents[i];
	}
	if (inode->state != FS_REAPING)
		drop_hidden(audit, inode, extents + i, inode->extent_count - i);
}

void check_blocks(struct fs_audit *audit)
{
	pair_runs(audit);
	check_owners(audit);
	for (struct seen_inode *inode = audit->inodes; inode && audit_goes_on(audit);
	     inode = inode->hh.next)
		if (inode->extent_count)
			check_extents(audit, inode);
	for (size_t i = 0; i < audit->use_count && audit_goes_on(audit); i++)
		check_use(audit, &audit->uses[i]);
}
