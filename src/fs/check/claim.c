// SPDX-License-Identifier: Apache-2.0
/* Proving a finding, repairing it and reporting it. */
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#include "fs/check/internal.h"

#define STEPS_PER_REST 8192
#define MAX_COMPARED_NAMES 100000
#define TEXT_BYTES 2048

bool audit_goes_on(struct fs_audit *audit)
{
	if (!audit->error && audit->host->rest && ++audit->steps % STEPS_PER_REST == 0)
		audit->error = audit->host->rest(audit->host);
	return !audit->error;
}

bool inode_is_quiet(const struct fs_audit *audit, const struct seen_inode *inode)
{
	return inode->is_repaired ||
	       MAX(inode->attr_revision, MAX(inode->links_revision, inode->parent_revision)) <=
		       audit->began;
}

static void claim_if_part_at(struct claim *claim, const struct seen_inode *inode, const char *part,
			     int64_t revision)
{
	etcd_if_written_at(
		claim->txn,
		fs_row_key(claim->arena, claim->audit->prefix, FS_INODES, inode->number, part),
		revision);
}

/* Every change of its extents or xattrs rewrites the attributes, and no number is used twice. */
void claim_if_inode_unchanged(struct claim *claim, const struct seen_inode *inode)
{
	claim_if_part_at(claim, inode, FS_ATTR, inode->attr_revision);
	if (!inode->attr_revision)
		return;
	claim_if_part_at(claim, inode, FS_LINKS, inode->links_revision);
	claim_if_part_at(claim, inode, FS_PARENT, inode->parent_revision);
}

struct claim claim_begin(struct fs_audit *audit, struct seen_inode *inode, enum licence needs)
{
	struct fs_audit_host *host = audit->host;
	struct claim claim = { .audit = audit, .inode = inode, .finding.needs = needs };

	claim.txn = host->begin ? host->begin(host) : etcd_txn_new(arena_new());
	claim.arena = claim.txn->arena;
	if (inode) {
		claim.finding.inode = inode->number;
		claim_if_inode_unchanged(&claim, inode);
		/* What cannot be read may be what makes the rest right. */
		if (inode->is_murky)
			claim.finding.needs = MAX(needs, LICENCE_LOSSY);
	}
	return claim;
}

const char *claim_key(const struct claim *claim, const char *table, const char *name)
{
	return fs_row_key(claim->arena, claim->audit->prefix, table, claim->inode->number, name);
}

void claim_delete(struct claim *claim, const char *key, int64_t revision)
{
	key = arena_copy(claim->arena, key, strlen(key));
	etcd_if_written_at(claim->txn, key, revision);
	etcd_delete(&claim->txn->then, etcd_key(key));
}

bool claim_is_licensed(const struct claim *claim)
{
	return claim->audit->host->licence >= claim->finding.needs && !claim->audit->error;
}

bool claim_get(struct claim *claim, const char *key, struct etcd_result *found)
{
	struct fs_audit *audit = claim->audit;

	if (!claim_is_licensed(claim))
		return false;
	audit->error = audit->host->get(audit->host, claim->arena, key, found);
	return !audit->error;
}

bool claim_get_attr(struct claim *claim, struct fs_attr *attr)
{
	struct etcd_result found;

	if (!claim_get(claim, claim_key(claim, FS_INODES, FS_ATTR), &found))
		return false;
	if (found.count && fs_parse_attr(found.kvs, attr))
		return true;
	claim->finding.needs = LICENCE_NEVER;
	return false;
}

void claim_if_unlocked(struct claim *claim)
{
	const uint64_t locks[] = { claim->inode->number, fs_range_of(claim->inode->number) };

	for (size_t i = 0; i < ARRAY_SIZE(locks) && claim_is_licensed(claim); i++)
		etcd_if_empty(claim->txn,
			      fs_rows(claim->arena, claim->audit->prefix, FS_LOCKS, locks[i]));
}

void claim_put_attr(struct claim *claim, const struct fs_attr *attr)
{
	claim_if_unlocked(claim);
	etcd_put(&claim->txn->then, claim_key(claim, FS_INODES, FS_ATTR),
		 fs_attr_value(claim->arena, attr));
	claim->puts_attr = true;
}

/*
 * A rename can carry a name past the reader, but it always puts one. etcd reads every name to
 * compare them, and commits wait meanwhile, so with too many the claim is made to fail.
 */
static void claim_if_no_name_is_new(struct claim *claim)
{
	const struct fs_audit *audit = claim->audit;

	if (audit->name_count > MAX_COMPARED_NAMES)
		etcd_if_empty(claim->txn, etcd_key(fs_key(claim->arena, audit->prefix, FS_SUPER)));
	else
		etcd_if_unchanged_since(claim->txn, fs_table(claim->arena, audit->prefix, FS_NAMES),
					audit->began);
}

static int64_t claim_settle(struct claim *claim, bool write)
{
	struct fs_audit *audit = claim->audit;
	struct fs_audit_host *host = audit->host;
	int64_t outcome;

	if (!host->finish) {
		arena_free(claim->arena);
		return 1;
	}
	if (claim->counts_names && host->licence <= LICENCE_MOUNTED)
		claim_if_no_name_is_new(claim);
	outcome = host->finish(host, claim->txn, write, claim->finding.inode, claim->runs,
			       claim->run_count);
	if (outcome < 0)
		audit->error = (int)outcome;
	/* That comparison reads every name, so it is not left to fail again and again. */
	audit->names_changed |= claim->counts_names && !outcome && host->licence <= LICENCE_MOUNTED;
	return outcome;
}

int64_t claim_end(struct claim *claim, const char *format, ...)
{
	struct fs_audit_host *host = claim->audit->host;
	const bool write = claim_is_licensed(claim);
	char text[TEXT_BYTES];
	int64_t outcome;
	va_list args;

	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	outcome = claim_settle(claim, write);
	/* With no node at work, only an earlier repair can have overtaken it. */
	if (outcome < 0 || (!outcome && host->licence <= LICENCE_MOUNTED))
		return 0;
	claim->finding.text = text;
	claim->finding.repaired = write && outcome;
	host->found(host, &claim->finding);
	if (!claim->finding.repaired)
		return 0;
	if (claim->puts_attr) {
		claim->inode->attr_revision = outcome;
		claim->inode->is_repaired = true;
	}
	return outcome;
}
