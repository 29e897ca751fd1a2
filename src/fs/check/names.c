// SPDX-License-Identifier: Apache-2.0
/* Checks the tree: names against inodes, link counts, parents, and the way to the root. */
#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>

#include "fs/check/internal.h"

#define LOST_AND_FOUND "lost+found"
#define PATH_DEPTH 64

/* Whether it can hold names, or will once its attributes have been made anew. */
static bool may_be_folder(const struct seen_inode *inode)
{
	return inode->type == S_IFDIR || !inode->type;
}

void count_names(struct fs_audit *audit)
{
	for (size_t i = 0; i < audit->name_count && audit_goes_on(audit); i++) {
		const struct seen_name *name = &audit->names[i];
		struct seen_inode *inode = audit_find(audit, name->inode);

		if (name->inode == FS_ROOT || !may_be_folder(audit_find(audit, name->folder)))
			continue;
		inode->names++;
		if (!inode->name ||
		    (name->folder == inode->parent && inode->name->folder != inode->parent))
			inode->name = name;
	}
}

const char *fs_audit_path(const struct fs_audit *audit, struct arena *arena, uint64_t inode)
{
	const struct seen_inode *seen = audit_find(audit, inode);
	const char *path = "";

	for (unsigned depth = 0; seen && seen->name && depth < PATH_DEPTH; depth++) {
		const char *text = seen->name->text;

		path = arena_printf(arena, "/%s%s", fs_escape(arena, text, strlen(text)), path);
		inode = seen->name->folder;
		seen = audit_find(audit, inode);
	}
	if (inode != FS_ROOT)
		return arena_printf(arena, "#%" PRIu64 "%s", inode, path);
	return *path ? path : "/";
}

static const char *name_key(const struct claim *claim, uint64_t folder, const char *text)
{
	return fs_row_key(claim->arena, claim->audit->prefix, FS_NAMES, folder, text);
}

void claim_if_name_unchanged(struct claim *claim, const struct seen_name *name)
{
	etcd_if_written_at(claim->txn, name_key(claim, name->folder, name->text), name->revision);
}

/* Nodes cache names, so none changes while they work. */
static void drop_name(struct fs_audit *audit, const struct seen_name *name, enum licence needs,
		      bool counts_names, const char *reason)
{
	struct claim claim = claim_begin(audit, audit_find(audit, name->inode), needs);

	claim.counts_names = counts_names;
	claim_if_inode_unchanged(&claim, audit_find(audit, name->folder));
	claim_delete(&claim, name_key(&claim, name->folder, name->text), name->revision);
	audit->names_dropped |=
		claim_end(&claim, "its name \"%s\" in %s %s",
			  fs_escape(claim.arena, name->text, strlen(name->text)),
			  fs_audit_path(audit, claim.arena, name->folder), reason) != 0;
}

static void check_name(struct fs_audit *audit, const struct seen_name *name)
{
	struct seen_inode *inode = audit_find(audit, name->inode);
	const struct seen_inode *folder = audit_find(audit, name->folder);
	struct claim claim;

	if (name->revision > audit->began || !inode_is_quiet(audit, inode) ||
	    !inode_is_quiet(audit, folder))
		return;
	if (!may_be_folder(folder) || (!folder->attr_revision && !inode_is_salvageable(folder))) {
		drop_name(audit, name, LICENCE_LOSSY, false, "is not in a folder");
	} else if ((!inode->attr_revision && !inode_is_salvageable(inode)) ||
		   inode->state == FS_REAPING) {
		drop_name(audit, name, LICENCE_UNMOUNTED, false, "leads to no inode");
	} else if (inode->number == FS_ROOT || (inode->type == S_IFDIR && name != inode->name)) {
		if (!audit->names_changed)
			drop_name(audit, name, LICENCE_UNMOUNTED, true,
				  "is one too many for a folder");
	} else if (inode->type && inode->type != name->type) {
		claim = claim_begin(audit, inode, LICENCE_UNMOUNTED);
		claim_if_name_unchanged(&claim, name);
		etcd_put(&claim.txn->then, name_key(&claim, name->folder, name->text),
			 fs_entry_value(claim.arena,
					(struct fs_entry){ inode->number, inode->type }));
		claim_end(&claim, "one of its names gives the wrong type");
	}
}

/* Gives it @count names, the first of them in @folder. */
static void claim_put_links(struct claim *claim, uint32_t count, uint64_t folder)
{
	const struct fs_links links = { MIN(count, FS_MAX_LINKS), claim->audit->host->now };
	const char *parent = claim_key(claim, FS_INODES, FS_PARENT);
	const char *orphan = claim_key(claim, FS_ORPHANS, "");
	struct etcd_branch *then = &claim->txn->then;

	etcd_put(then, claim_key(claim, FS_INODES, FS_LINKS), fs_links_value(claim->arena, &links));
	if (count && claim->inode->type == S_IFDIR)
		etcd_put(then, parent, fs_number_value(claim->arena, folder));
	else
		etcd_delete(then, etcd_key(parent));
	if (count)
		etcd_delete(then, etcd_key(orphan));
	else
		etcd_put(then, orphan, FS_MARK);
}

static void claim_put_name(struct claim *claim, uint64_t folder, const char *text,
			   struct fs_entry entry)
{
	const char *key = name_key(claim, folder, text);

	etcd_if_written_at(claim->txn, key, 0);
	etcd_put(&claim->txn->then, key, fs_entry_value(claim->arena, entry));
}

static uint64_t make_lost_and_found(struct fs_audit *audit)
{
	const struct timespec now = audit->host->now;
	const struct fs_attr attr = { S_IFDIR | S_IRWXU, .atime = now, .mtime = now, .ctime = now };
	const uint64_t number = audit->next_inode;
	struct claim claim = claim_begin(audit, NULL, LICENCE_UNMOUNTED);
	const char *key = fs_key(claim.arena, audit->prefix, FS_NEXT_INODE);
	struct etcd_branch *then = &claim.txn->then;

	claim.finding.is_leftover = true;
	etcd_if_written_at(claim.txn, key, audit->next_inode_revision);
	etcd_put(then, key, fs_number_value(claim.arena, number + 1));
	etcd_put(then, fs_row_key(claim.arena, audit->prefix, FS_INODES, number, FS_ATTR),
		 fs_attr_value(claim.arena, &attr));
	etcd_put(then, fs_row_key(claim.arena, audit->prefix, FS_INODES, number, FS_PARENT),
		 fs_number_value(claim.arena, FS_ROOT));
	claim_put_name(&claim, FS_ROOT, LOST_AND_FOUND, (struct fs_entry){ number, S_IFDIR });
	return claim_end(&claim, "there is no /" LOST_AND_FOUND) ? number : FS_ROOT;
}

/* The root stands in if something else has that name. */
static uint64_t lost_and_found(struct fs_audit *audit)
{
	if (audit->lost_and_found || audit->host->licence < LICENCE_UNMOUNTED)
		return audit->lost_and_found;
	for (size_t i = 0; i < audit->name_count; i++) {
		const struct seen_name *name = &audit->names[i];
		const struct seen_inode *inode = audit_find(audit, name->inode);

		if (name->folder == FS_ROOT && !strcmp(name->text, LOST_AND_FOUND))
			return audit->lost_and_found =
				       inode->type == S_IFDIR ? name->inode : FS_ROOT;
	}
	return audit->lost_and_found =
		       audit->next_inode > audit->last_inode ? make_lost_and_found(audit) : FS_ROOT;
}

/* With a name, it is in a cycle, and loses that. */
static void rescue(struct fs_audit *audit, struct seen_inode *inode, const char *reason)
{
	const uint64_t folder = lost_and_found(audit);
	struct claim claim = claim_begin(audit, inode, LICENCE_UNMOUNTED);
	const struct seen_name *name = inode->name;

	claim.counts_names = true;
	if (name)
		claim_delete(&claim, name_key(&claim, name->folder, name->text), name->revision);
	if (claim_is_licensed(&claim)) {
		claim_put_name(&claim, folder,
			       arena_printf(claim.arena, "#%" PRIu64, inode->number),
			       (struct fs_entry){ inode->number, inode->type });
		claim_put_links(&claim, 1, folder);
	}
	claim_end(&claim, "%s, and belongs in /" LOST_AND_FOUND, reason);
}

static void check_orphan(struct fs_audit *audit, struct seen_inode *inode)
{
	struct claim claim;

	if (inode->is_orphan && !inode->links && !inode->parent_revision)
		return;
	claim = claim_begin(audit, inode, inode->links ? LICENCE_UNMOUNTED : LICENCE_MOUNTED);
	claim.counts_names = true;
	claim_put_links(&claim, 0, 0);
	claim_end(&claim, "it has been deleted, but is not marked so");
}

static void check_links(struct fs_audit *audit, struct seen_inode *inode)
{
	const bool is_folder = inode->type == S_IFDIR;
	const uint32_t count = is_folder ? 1 : MIN(inode->names, FS_MAX_LINKS);
	const uint64_t folder = inode->name ? inode->name->folder : FS_ROOT;
	const bool is_placed = is_folder ? inode->parent == folder : !inode->parent_revision;
	struct claim claim;

	if (inode->links == count && !inode->is_orphan && is_placed)
		return;
	claim = claim_begin(audit, inode,
			    is_placed && inode->links && !is_folder ? LICENCE_MOUNTED
								    : LICENCE_UNMOUNTED);
	claim.counts_names = true;
	claim_put_links(&claim, count, folder);
	if (inode->links != count)
		claim_end(&claim, "it counts %" PRIu32 " names, but has %" PRIu32, inode->links,
			  count);
	else
		claim_end(&claim, is_placed ? "it has a name, but is marked as deleted"
					    : "its parent is not the folder that it is in");
}

static struct seen_inode *folder_of(const struct fs_audit *audit, const struct seen_inode *inode)
{
	return inode->name ? audit_find(audit, inode->name->folder) : NULL;
}

/* No folder is passed more than twice in all. */
static void check_way(struct fs_audit *audit, struct seen_inode *start)
{
	struct seen_inode *inode = start;

	for (; inode && inode->place == PLACE_UNKNOWN; inode = folder_of(audit, inode))
		inode->place = PLACE_ON_THE_WAY;
	if (inode && inode->place == PLACE_ON_THE_WAY && inode->type &&
	    inode_is_quiet(audit, inode))
		rescue(audit, inode, "it is inside itself");
	for (inode = start; inode && inode->place == PLACE_ON_THE_WAY;
	     inode = folder_of(audit, inode))
		inode->place = PLACE_KNOWN;
}

void check_names(struct fs_audit *audit)
{
	for (size_t i = 0; i < audit->name_count && audit_goes_on(audit); i++)
		check_name(audit, &audit->names[i]);
	for (struct seen_inode *inode = audit->inodes;
	     inode && !audit->names_changed && !audit->names_dropped && audit_goes_on(audit);
	     inode = inode->hh.next) {
		const bool is_dead =
			inode->state == FS_REAPING || (!inode->links && !inode->has_children);

		if (!inode->type || !inode_is_quiet(audit, inode))
			continue;
		if (inode->names && inode->state == FS_REAPING)
			continue;
		if (inode->names || inode->number == FS_ROOT)
			check_links(audit, inode);
		else if (is_dead)
			check_orphan(audit, inode);
		else
			rescue(audit, inode, "it has no name");
		if (inode->type == S_IFDIR && !audit->names_changed)
			check_way(audit, inode);
	}
}
