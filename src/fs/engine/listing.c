// SPDX-License-Identifier: Apache-2.0
/* Listing a folder: names and attributes, by the page. */
#include "fs/engine/internal.h"

#define FIRST_PAGE 2048
#define ATTRS_AT_ONCE 2048
#define DOTS 2

struct listed {
	const char *name;
	struct fs_entry entry;
	int64_t revision; /* at which it was read */
};

/* It keeps all that it has read, so that every offset it has given stays good. */
struct fs_listing {
	struct inode *folder;
	struct gate gate;
	struct arena *arena;
	struct pager pager;
	struct listed *entries;
	size_t count, fetched;
	bool used;
	struct fs_listing *prev, *next;
};

static void listing_add(struct fs_listing *listing, const char *name, struct fs_entry entry,
			int64_t revision)
{
	*APPEND(listing->entries, listing->count) =
		(struct listed){ arena_copy(listing->arena, name, strlen(name)), entry, revision };
}

static int listing_add_page(struct fs_listing *listing, const struct etcd_kv *kvs, size_t count,
			    int64_t revision)
{
	for (size_t i = 0; i < count; i++) {
		char name[FS_MAX_NAME_BYTES + 1];
		struct fs_entry entry;
		uint64_t folder;

		if (!fs_parse_row_key(listing->folder->fs->store.prefix, FS_NAMES, &kvs[i], &folder,
				      name) ||
		    path_check_name(name) || !fs_parse_entry(&kvs[i], &entry))
			return store_damage(&kvs[i]);
		listing_add(listing, name, entry, revision);
	}
	return 0;
}

static void listing_clear(struct fs_listing *listing)
{
	pager_fini(&listing->pager);
	arena_free(listing->arena);
	free(listing->entries);
	listing->arena = NULL;
	listing->entries = NULL;
	listing->count = listing->fetched = 0;
}

static int listing_start(struct fs_listing *listing)
{
	struct inode *folder = listing->folder;
	const struct etcd_result *page, *parent;
	uint64_t above = folder->number;
	struct etcd_reply reply;
	struct etcd_span span;
	struct etcd_txn *txn;
	int error;

	listing_clear(listing);
	listing->arena = arena_new();
	span = inode_rows(folder, listing->arena, FS_NAMES);
	txn = etcd_txn_new(listing->arena);
	etcd_get(&txn->then, span)->limit = FIRST_PAGE;
	etcd_get(&txn->then, etcd_key(inode_key(folder, listing->arena, FS_INODES, FS_PARENT)));
	error = news_read_page(folder->fs, txn, &reply);
	if (error)
		return error;
	page = &reply.result.results[0];
	parent = page + 1;
	if (parent->count && !fs_parse_number(parent->kvs, &above))
		return store_damage(parent->kvs);
	listing_add(listing, ".", (struct fs_entry){ folder->number, S_IFDIR }, 0);
	listing_add(listing, "..", (struct fs_entry){ above, S_IFDIR }, 0);
	if (page->more)
		listing->pager =
			(struct pager){ .span = etcd_span_after(listing->arena, span,
								page->kvs[page->count - 1].key) };
	return listing_add_page(listing, page->kvs, page->count, reply.revision);
}

int fs_opendir(struct fs *fs, uint64_t number, struct fs_listing **listing)
{
	struct fs_listing *opened = must_calloc(1, sizeof(*opened));
	int error;

	opened->folder = inode_get(fs, number);
	DL_APPEND(fs->listings, opened);
	error = listing_start(opened);
	if (!error)
		error = path_check(opened->folder);
	if (error)
		fs_closedir(opened);
	else
		*listing = opened;
	return path_end(fs, error);
}

void fs_closedir(struct fs_listing *listing)
{
	DL_DELETE(listing->folder->fs->listings, listing);
	listing_clear(listing);
	inode_put(listing->folder);
	free(listing);
}

static int listing_reach(struct fs_listing *listing, uint64_t offset)
{
	struct pager *pager = &listing->pager;
	int error = 0;

	while (!error && offset >= listing->count && !pager->ended) {
		error = MIN(pager_next(&listing->folder->fs->store, pager), 0);
		if (!error)
			error = listing_add_page(listing, pager->kvs, pager->count,
						 pager->revision);
	}
	return error;
}

static void listing_fetch_attrs(struct fs_listing *listing, size_t first)
{
	uint64_t numbers[ATTRS_AT_ONCE];
	size_t count = 0;

	for (; count < ATTRS_AT_ONCE && first + count < listing->count; count++)
		numbers[count] = listing->entries[first + count].entry.inode;
	listing->fetched = first + count;
	attrs_fetch(listing->folder->fs, numbers, count);
}

/* False if there was no room. */
static bool listing_give(const struct fs_listing *listing, size_t at, bool with_attrs,
			 fs_entry_fn *take, void *arg)
{
	const struct listed *listed = &listing->entries[at];
	struct inode *folder = listing->folder;
	struct inode *inode =
		with_attrs && at >= DOTS ? inode_find(folder->fs, listed->entry.inode) : NULL;
	struct fs_stat found = { .stat = { .st_ino = listed->entry.inode,
					   .st_mode = listed->entry.type } };

	if (!inode || !inode_is_current(inode) || inode->gone || inode_is_behind(inode) ||
	    !caches_may_keep_names(folder, listed->revision))
		return take(arg, listed->name, &found, false, at + 1);
	caches_give_entry(inode, folder->number, listed->name, true, &found);
	caches_prolong_entry(inode, listing->count, &found);
	if (take(arg, listed->name, &found, true, at + 1))
		return true;
	inode->lookups--;
	return false;
}

int fs_readdir(struct fs_listing *listing, uint64_t offset, bool with_attrs, fs_entry_fn *take,
	       void *arg)
{
	int error = listing->folder->fs->store.failed ? -EIO : 0;
	size_t end;

	gate_enter(&listing->gate, true);
	if (!error && !offset && listing->used)
		error = listing_start(listing);
	listing->used = true;
	if (!error)
		error = listing_reach(listing, offset);
	if (!error && with_attrs && offset < listing->count && offset >= listing->fetched)
		listing_fetch_attrs(listing, MAX(offset, DOTS));

	/* No wait may come between two entries, or the first one's times would not hold. */
	end = with_attrs ? listing->fetched : listing->count;
	while (!error && offset < end && listing_give(listing, offset, with_attrs, take, arg))
		offset++;
	gate_leave(&listing->gate);
	return error;
}
