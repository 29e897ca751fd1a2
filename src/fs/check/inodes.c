// SPDX-License-Identifier: Apache-2.0
/* Checks each inode's attributes against its other keys, and the keys that belong to none. */
#include <inttypes.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "etcd/schema.h"
#include "fs/check/internal.h"

bool inode_is_salvageable(const struct seen_inode *inode)
{
	return inode->number == FS_ROOT ||
	       (inode->names && (inode->extent_count || inode->has_children || inode->has_target));
}

static const char *key_text(struct claim *claim, const struct seen_key *key)
{
	return key->key + strlen(claim->audit->prefix);
}

static void check_unreadable(struct fs_audit *audit, const struct seen_key *key)
{
	struct claim claim = claim_begin(audit, NULL, LICENCE_LOSSY);

	claim.finding.inode = key->inode;
	claim_delete(&claim, key->key, key->revision);
	claim_end(&claim, "the key %s is unreadable", key_text(&claim, key));
}

static void check_stray(struct fs_audit *audit, const struct seen_key *key)
{
	struct seen_inode *inode = audit_find(audit, key->inode);
	struct claim claim;

	if (key->revision > audit->began || inode_is_salvageable(inode) || inode->is_murky)
		return;
	claim = claim_begin(audit, inode, LICENCE_MOUNTED);
	/* A node takes a lock, and its reference, before it knows that the inode has gone. */
	claim.finding.is_leftover = !strncmp(key_text(&claim, key), FS_OPENS, strlen(FS_OPENS));
	claim_delete(&claim, key->key, key->revision);
	claim_end(&claim, "the key %s belongs to no inode", key_text(&claim, key));
}

static void check_open(struct fs_audit *audit, const struct seen_key *key)
{
	struct seen_node *node;
	struct claim claim;

	HASH_FIND_STR(audit->nodes, key->node->text, node);
	if (node && (!node->generation || node->generation == key->number))
		return;
	claim = claim_begin(audit, NULL, LICENCE_MOUNTED);
	claim.finding.inode = key->inode;
	claim.finding.is_leftover = true;
	etcd_if_written_at(claim.txn, schema_node_key(claim.arena, audit->volume, "gen", key->node),
			   node ? node->revision : 0);
	claim_delete(&claim, key->key, key->revision);
	claim_end(&claim, "an earlier mount on node %s had it open", key->node->text);
}

/* It is read after the inodes, and only ever rises. */
static void check_next_inode(struct fs_audit *audit)
{
	const uint64_t least = MAX(audit->last_inode, FS_ROOT) + 1;
	struct claim claim;
	const char *key;
	int64_t revision;

	if (audit->next_inode >= least)
		return;
	claim = claim_begin(audit, NULL, LICENCE_UNMOUNTED);
	key = fs_key(claim.arena, audit->prefix, FS_NEXT_INODE);
	etcd_if_written_at(claim.txn, key, audit->next_inode_revision);
	etcd_put(&claim.txn->then, key, fs_number_value(claim.arena, least));
	revision = claim_end(&claim, "the next inode's number is in use already");
	if (revision) {
		audit->next_inode = least;
		audit->next_inode_revision = revision;
	}
}

/* Only while no node has counts that it has yet to tell. */
static void check_usage(struct fs_audit *audit)
{
	const int64_t excess = audit->inodes_counted + 1 - (int64_t)audit->totals.inodes;
	struct fs_usage usage = { 0 };
	struct etcd_result found;
	struct claim claim;

	if (!excess || !audit->usage.key || audit->host->licence < LICENCE_UNMOUNTED)
		return;
	claim = claim_begin(audit, NULL, LICENCE_UNMOUNTED);
	claim.finding.is_leftover = true;
	if (claim_get(&claim, audit->usage.key, &found) && found.count)
		fs_parse_usage(found.kvs, &usage);
	usage.created += MAX(-excess, 0);
	usage.reaped += MAX(excess, 0);
	etcd_if_written_at(claim.txn, audit->usage.key, audit->usage.revision);
	etcd_put(&claim.txn->then, audit->usage.key, fs_usage_value(claim.arena, &usage));
	claim_end(&claim, "the count of inodes for statfs is off by %" PRId64, excess);
}

void check_keys(struct fs_audit *audit)
{
	for (size_t i = 0; i < audit->unreadable.count && audit_goes_on(audit); i++)
		check_unreadable(audit, &audit->unreadable.list[i]);
	for (size_t i = 0; i < audit->strays.count && audit_goes_on(audit); i++)
		check_stray(audit, &audit->strays.list[i]);
	for (size_t i = 0; i < audit->opens.count && audit_goes_on(audit); i++)
		check_open(audit, &audit->opens.list[i]);
	if (audit_goes_on(audit))
		check_next_inode(audit);
	if (audit_goes_on(audit))
		check_usage(audit);
}

/* What an inode's extents add up to. Ends are in blocks of the file. */
struct span {
	uint64_t blocks, end, data_end;
	bool is_quiet;
};

static struct span span_of(const struct fs_audit *audit, const struct seen_inode *inode)
{
	struct span span = { .is_quiet = true };

	for (size_t i = 0; i < inode->extent_count; i++) {
		const struct seen_run *extent = &audit->extents[inode->first_extent + i];

		span.is_quiet &= extent->revision <= audit->began;
		if (extent->is_dropped)
			continue;
		span.blocks += extent->count;
		span.end = MAX(span.end, extent->offset + extent->count);
		if (!extent->zeros)
			span.data_end = span.end;
	}
	return span;
}

static uint32_t guess_type(const struct seen_inode *inode)
{
	if (inode->number == FS_ROOT || inode->has_children || inode->parent_revision)
		return S_IFDIR;
	if (inode->extent_count)
		return S_IFREG;
	if (inode->has_target)
		return S_IFLNK;
	return inode->name && inode->name->type != S_IFLNK ? inode->name->type : S_IFREG;
}

/* For root alone, since nothing says who may see it. */
static void rebuild_attr(struct fs_audit *audit, struct seen_inode *inode, struct span span)
{
	const struct timespec now = audit->host->now;
	struct claim claim = claim_begin(audit, inode, LICENCE_LOSSY);
	struct fs_attr attr = {
		.mode = guess_type(inode), .atime = now, .mtime = now, .ctime = now
	};
	struct etcd_result target;
	size_t size = 0;

	if (S_ISLNK(attr.mode) &&
	    claim_get(&claim, claim_key(&claim, FS_INODES, FS_TARGET), &target) && target.count)
		fs_parse_bytes(claim.arena, target.kvs, &size);
	attr.mode |= S_ISDIR(attr.mode) || S_ISLNK(attr.mode) ? S_IRWXU : S_IRUSR | S_IWUSR;
	attr.size = size ? size : span.data_end * FS_BLOCK_BYTES;
	attr.blocks = span.blocks;
	attr.reach = howmany(span.end, FS_SEGMENT_BLOCKS);
	attr.xattr_bytes = inode->xattr_bytes_seen;
	/* The reaper takes the name first, so this tells a loss from a deletion during the audit.
	 */
	if (!inode->attr_revision && inode->name)
		claim_if_name_unchanged(&claim, inode->name);
	claim_put_attr(&claim, &attr);
	claim_end(&claim, "its attributes are %s", inode->attr_revision ? "unreadable" : "missing");
}

static void check_sums(struct fs_audit *audit, struct seen_inode *inode, struct span span)
{
	const bool is_trimmed =
		inode->state == FS_TRIMMING &&
		span.end <= howmany(inode->size, FS_SEGMENT_BYTES) * FS_SEGMENT_BLOCKS;
	const bool is_miscounted = inode->state == FS_WHOLE && inode->blocks != span.blocks;
	struct fs_attr attr;
	struct claim claim;

	if (!is_trimmed && !is_miscounted && inode->xattr_bytes == inode->xattr_bytes_seen)
		return;
	claim = claim_begin(audit, inode, LICENCE_MOUNTED);
	claim.finding.is_leftover = is_trimmed && inode->xattr_bytes == inode->xattr_bytes_seen;
	if (claim_get_attr(&claim, &attr)) {
		attr.blocks = span.blocks;
		attr.xattr_bytes = inode->xattr_bytes_seen;
		attr.state = is_trimmed ? FS_WHOLE : attr.state;
		claim_put_attr(&claim, &attr);
	}
	if (claim.finding.is_leftover)
		claim_end(&claim, "a truncation has not been marked as done");
	else
		claim_end(&claim,
			  "it counts %" PRIu64 " blocks and %" PRIu32
			  " bytes of xattrs, but has %" PRIu64 " and %" PRIu32,
			  inode->blocks, inode->xattr_bytes, span.blocks, inode->xattr_bytes_seen);
}

static void check_size(struct fs_audit *audit, struct seen_inode *inode, struct span span)
{
	struct fs_attr attr;
	struct claim claim;

	if (inode->type != S_IFREG || inode->state != FS_WHOLE ||
	    span.data_end <= howmany(inode->size, FS_BLOCK_BYTES) ||
	    span.data_end > inode->reach * FS_SEGMENT_BLOCKS)
		return;
	claim = claim_begin(audit, inode, LICENCE_UNMOUNTED);
	if (claim_get_attr(&claim, &attr)) {
		attr.size = span.data_end * FS_BLOCK_BYTES;
		claim_put_attr(&claim, &attr);
	}
	claim_end(&claim, "it has data up to byte %" PRIu64 ", past its size of %" PRIu64,
		  span.data_end * FS_BLOCK_BYTES, inode->size);
}

static void check_target(struct fs_audit *audit, struct seen_inode *inode)
{
	struct fs_attr attr;
	struct claim claim;

	if (inode->type != S_IFLNK || inode->has_target)
		return;
	claim = claim_begin(audit, inode, LICENCE_LOSSY);
	if (claim_get_attr(&claim, &attr)) {
		attr.mode = S_IFREG;
		attr.size = 0;
		claim_put_attr(&claim, &attr);
	}
	claim_end(&claim, "it is a symbolic link to nothing");
}

void check_inodes(struct fs_audit *audit)
{
	for (struct seen_inode *inode = audit->inodes; inode && audit_goes_on(audit);
	     inode = inode->hh.next) {
		const struct span span = span_of(audit, inode);

		if (!span.is_quiet || !inode_is_quiet(audit, inode) || inode->state == FS_REAPING)
			continue;
		if (inode->type) {
			check_sums(audit, inode, span);
			check_size(audit, inode, span);
			check_target(audit, inode);
		} else if (inode->attr_revision || inode_is_salvageable(inode)) {
			rebuild_attr(audit, inode, span);
		}
	}
}
