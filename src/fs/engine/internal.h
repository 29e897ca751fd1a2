/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What the engine's files ask of each other. Among them, -EAGAIN means that the inode's lock was
 * lost on the way: leave the gate and start again.
 */
#ifndef ETLM_FS_ENGINE_INTERNAL_H
#define ETLM_FS_ENGINE_INTERNAL_H

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>
#include <utlist.h>

#include "base/log.h"
#include "base/must.h"
#include "fs/engine/state.h"

static inline uint64_t fs_now_ms(const struct fs *fs)
{
	return fs->host->now_ms(fs->host);
}

static inline struct timespec fs_wall_clock(const struct fs *fs)
{
	return fs->host->wall_clock(fs->host);
}

static inline const struct node_name *fs_node(const struct fs *fs)
{
	return &fs->store.session->options->self.node;
}

static inline const char *inode_key(const struct inode *inode, struct arena *arena,
				    const char *table, const char *name)
{
	return fs_row_key(arena, inode->fs->store.prefix, table, inode->number, name);
}

static inline struct etcd_span inode_rows(const struct inode *inode, struct arena *arena,
					  const char *table)
{
	return fs_rows(arena, inode->fs->store.prefix, table, inode->number);
}

/* fs.c */

/* All zeros on a fiber that is the engine's own. */
struct fs_caller fs_caller(void);
/* No gate is held. Frees what can be freed at once, on the device and in etcd. */
int fs_make_room(struct fs *fs);
/* No gate is held. 0, or -ENOSPC if etcd is to take no more. */
int fs_check_room_in_etcd(struct fs *fs);

/* job.c */

void job_start(struct fs *fs, struct fs_job *job);
int job_await(struct fs_job *job);
/* Both of the above. */
int job_run(struct fs *fs, struct fs_job *job);
/* Makes durable the writes that have ended. When they began, so many flushes had ended. */
int device_flush(struct fs *fs, uint64_t flushes_before);

/* Jobs for the pieces of one read or one flight. Starts zeroed but for the first two. */
struct transfer {
	struct fs *fs;
	enum fs_job_kind kind;
	struct transfer_item {
		struct piece *piece;
		void *bytes;
	} * items;
	size_t count;
};

void transfer_add(struct transfer *transfer, struct piece *piece, void *bytes);
/* Ends the transfer. A write sets the sums; a read gives -EBADMSG, and @bad, if one is wrong. */
int transfer_run(struct transfer *transfer, struct piece *bad);

/* Whether the lock on @locked, an inode or a range, is about @inode. */
static inline bool lock_concerns(uint64_t locked, uint64_t inode)
{
	return locked == inode || locked == fs_range_of(inode);
}

/* inode.c */

/* Takes no reference, and may return NULL. */
struct inode *inode_find(const struct fs *fs, uint64_t number);
struct inode *inode_get(struct fs *fs, uint64_t number);
void inode_put(struct inode *inode);
void inode_free(struct inode *inode);
/* Runs @run on a fiber of its own, which gets a reference to put. */
void inode_spawn(struct inode *inode, void (*run)(void *inode));
int inode_run_job(struct inode *inode, enum fs_job_kind kind);
void inode_set_name(struct inode *inode, uint64_t folder, const char *name);
/* From the volume's root, as far as it is known. */
const char *inode_path(const struct inode *inode, struct arena *arena);

/*
 * Takes in its keys in FS_INODES, as of @revision. Without @all, the attributes stay as they are if
 * there are any. -ESTALE if the inode is gone.
 */
int inode_adopt(struct inode *inode, const struct etcd_result *rows, int64_t revision, bool all);
/* Whether attributes that were read at @revision, without the lock, may replace its own. */
bool inode_is_unused(const struct inode *inode, int64_t revision);
/* Reads it without its lock: two GETs, and then their results. */
void inode_request_peek(const struct inode *inode, struct etcd_branch *branch);
int inode_take_peek(struct inode *inode, const struct etcd_result *reads, int64_t revision);
int inode_peek(struct inode *inode);
/* That also answers the request for attributes which the kernel makes next. */
int inode_peek_for_lookup(struct inode *inode);
/* Whether the parts that change without the lock need reading again. */
bool inode_is_behind(const struct inode *inode);
/* For how much longer a folder's times will do. */
uint64_t inode_stamp_ms(const struct inode *inode);

/* A change that needs the exclusive lock, and the attributes to be as published. */
struct change *inode_change(const struct inode *inode);
/* Commits it along with @attr, or with NULL if it deletes the inode. */
int inode_commit(struct inode *inode, struct change *change, const struct fs_attr *attr);

/* lease.c */

void lease_run(void *arg);
void lease_watch(void *arg);
/* Waits until there is a session that the clock proves alive. */
int lease_await(struct fs *fs);
/* etcd has shown that session @id is over. */
void lease_lose(struct fs *fs, int64_t id);
int lease_end(struct fs *fs);

/* news.c */

void news_init(struct fs *fs);
void news_fini(struct fs *fs);
/* As store_read(); but it returns only when the news up to that read has been taken in. */
int news_read_page(void *fs, struct etcd_txn *txn, struct etcd_reply *reply);
/* The same for a few keys, in a call that others may share. */
int news_read(struct fs *fs, const struct etcd_txn *txn, struct etcd_reply *reply);
/* Whether a peer waits for the inode in a mode that conflicts with @mode. */
bool news_has_rival(const struct fs *fs, uint64_t inode, enum fs_mode mode);

enum turn { TURN_UNKNOWN, TURN_LATER, TURN_NOW };

enum turn news_turn(const struct fs *fs, const struct fs_lock *wait);

/* lock.c */

enum {
	ENTER_OPEN = 1 << 0, /* and this node has its reference to the inode */
	ENTER_REAP = 1 << 1, /* even if it is half reaped; nobody is in a hurry */
};

/* On success the gate is held, as @mode says, under a trusted lock of at least that mode. */
int inode_enter(struct inode *inode, enum fs_mode mode, unsigned flags);
void inode_leave(struct inode *inode);
bool lock_is_trusted(const struct inode *inode);
/* The gate is held. Takes the shared lock, or gives -EBUSY. */
int lock_try(struct inode *inode);
/* The lock on @inode may have become free at @revision. */
void locks_take_news(struct fs *fs, uint64_t inode, int64_t revision);

/* The parts of taking a lock, for a creation. The session is trusted. */
struct fs_lock lock_prepare(const struct inode *inode, enum fs_mode mode);
void lock_put_keys(struct inode *inode, struct change *change, const struct fs_lock *lock,
		   unsigned flags);

/* release.c */

void lock_granted(struct inode *inode, const struct fs_lock *lock);
/* It goes soon after its last use, unless the file is opened. */
void lock_keep_briefly(struct inode *inode);
void lock_touch(struct inode *inode);
/* Its key is gone, or goes with the lease. */
void lock_forget(struct inode *inode);
/* Adds the deletion of its key to @branch, a branch of @change. */
void lock_delete_key(const struct inode *inode, struct change *change, struct etcd_branch *branch);
/* Starts to give up the lock, and the reference if the file is not open. */
void lock_release(struct inode *inode);
/* A peer has begun to wait for a lock that is on its way out. */
void release_hurry(struct inode *inode);
void evictor_run(void *arg);
/* Waits until this node has no reference left. */
int references_drop(struct fs *fs);

/* range.c */

bool inode_is_covered(const struct inode *inode);
/* Its attributes are, by its own lock or by its range's. */
bool inode_is_current(const struct inode *inode);
/* Makes those of these inodes current, as far as that is quick. It reorders @numbers. */
void attrs_fetch(struct fs *fs, uint64_t *numbers, size_t count);
/* Gives up the lock of the inode's range, if this node has that. */
void range_release(const struct inode *inode);
/* @inode has changed without the range's being recalled. */
void range_note_change(struct fs *fs, uint64_t inode, int64_t revision);
/* Uncovers the range's inodes, and drops the attributes that the kernel got since that time. */
void range_drop_attrs(const struct inode *range, uint64_t given_since_ms);
/* A fiber for each range that is locked, given that. */
void range_keep(void *arg);
/* Keeps the range for as long as the kernel may have the inode's name, if there is room. */
void range_note_entry(const struct inode *inode);

/* caches.c */

/* Fills @found and notes what the kernel may now cache. */
void caches_give_attrs(struct inode *inode, struct fs_stat *found);
/* The same for a name, which counts as a lookup. */
void caches_give_entry(struct inode *inode, uint64_t folder, const char *name, bool cacheable,
		       struct fs_stat *found);
/* After that, for one of @listed names: du and find read them all before they use the first. */
void caches_prolong_entry(struct inode *inode, size_t listed, struct fs_stat *found);
bool inode_has_other_cached_name(const struct inode *inode, uint64_t folder, const char *name);
void caches_drop_attrs(struct inode *inode);
/* Does not wait. */
void caches_drop_pages(struct inode *inode);
/* A peer has changed the inode, whose attributes are about to become @attr. */
void caches_take_change(struct inode *inode, const struct fs_attr *attr);
/* No gate is held, since dropping a page may take a write. */
void caches_await_pages(struct inode *inode, uint64_t until_ms);
void caches_take_move(struct fs *fs, const struct fs_move *move, int64_t revision);
/* Moves up to @revision may have been missed. */
void caches_doubt(struct fs *fs, int64_t revision);
/* Whether no news has come, and gone unused, about names in @folder since @revision. */
bool caches_may_keep_names(const struct inode *folder, int64_t revision);

/* drops.c; none of these waits. */

void drops_add_attrs(struct inode *inode);
void drops_add_pages(struct inode *inode);
void drops_add_name(struct inode *inode, const struct fs_move *move);

/* upsets.c */

/* The kernel has the inode, whose attributes a peer's change is about to make @attr. */
void upsets_note(struct inode *inode, const struct fs_attr *attr);
bool upsets_are_untold(const struct inode *inode);

/* path.c */

/* -ESTALE if the caller may have come to @inode by a cached name that is no more. */
int path_check(const struct inode *inode);
/* The same for a lookup in @folder. The kernel may have had the name if it was @known. */
int path_check_lookup(const struct inode *folder, const char *name, bool known);
/* The same where no lookup may have come first. It may wait. */
int path_check_cached(const struct inode *inode);
/* For each entry that the kernel is given. Returns @cacheable, unless a second walk forbids it. */
bool path_lets_cache(struct inode *inode, bool cacheable);
/* Whether the caller may be on its second walk, and so would see another -ESTALE. */
bool path_is_walked_again(struct fs *fs);
/* The same, until that walk has held its file. */
bool path_wants_hold(struct fs *fs);
void path_count_hold(struct fs *fs);
/* Passes @error on, from an operation that ends a system call. */
int path_end(struct fs *fs, int error);
/* What a name was last seen to lead to; .inode is 0 for nothing, or no idea. */
struct fs_entry path_guess(const struct fs *fs, uint64_t folder, const char *name);
void path_learn(struct fs *fs, uint64_t folder, const char *name, struct fs_entry entry);
int path_check_name(const char *name);

/* lookup.c */

int lookup_name(struct inode *folder, const char *name, struct inode **found, int64_t *revision);

/* segment.c */

/* The gate is held. Reads the segment's extents if need be, and pins it. */
int segment_get(struct inode *inode, uint64_t index, struct segment **segment);
void segment_pin(struct segment *segment);
void segment_put(struct segment *segment);
/* Segments from @first up to @end. */
struct etcd_span segments_span(const struct inode *inode, struct arena *arena, uint64_t first,
			       uint64_t end);
/* Takes in the result of reading that span, under the lock. */
int segments_adopt(struct inode *inode, const struct etcd_result *rows, uint64_t first,
		   uint64_t end);
/* None of them is pinned. */
void segments_forget(struct inode *inode, uint64_t first, uint64_t end);
int extent_parse(const struct fs *fs, const struct etcd_kv *kv, struct fs_extent *extent);
/* The published pieces of one window. */
size_t segment_pieces(const struct segment *segment, unsigned slot, struct piece **pieces);

/* window.c */

static inline unsigned shape_blocks(struct shape shape)
{
	return __builtin_popcount(shape.data | shape.zeros);
}

static inline uint16_t piece_mask(const struct piece *piece)
{
	return ((1U << piece->count) - 1) << piece->offset % FS_WINDOW_BLOCKS;
}

/* In bytes, from the start of its window. */
static inline size_t piece_start(const struct piece *piece)
{
	return (size_t)(piece->offset % FS_WINDOW_BLOCKS) * FS_BLOCK_BYTES;
}

static inline struct fs_run piece_run(const struct piece *piece)
{
	return (struct fs_run){ piece->block, piece->count };
}

/* The blocks of window number @index that have a byte from @start up to @end. */
uint16_t window_touched(uint64_t index, uint64_t start, uint64_t end);
/* The dirty or else the flying window, or NULL. */
struct window *window_unpublished(const struct segment *segment, unsigned slot);
struct shape window_shape(const struct segment *segment, unsigned slot);
void *blocks_alloc(size_t bytes);
/* Makes a copy of the shape, and with @bytes of the data too, the window's dirty state. */
struct window *window_make_dirty(struct segment *segment, unsigned slot, char *bytes);
void window_give_bytes(struct segment *segment, struct window *window);
/* Takes its blocks, and makes it fly. */
void window_take_off(struct segment *segment, unsigned slot);
void window_land(struct segment *segment, unsigned slot);
/* No flight is under way. The windows of a failed one become dirty again. */
void windows_turn_back(struct inode *inode);
/* None flies. Drops the dirty windows of segments from @first on. */
void windows_discard(struct inode *inode, uint64_t first);

/* read.c */

/* The gate is held. @bytes stands for the whole windows that the range touches. */
int windows_read(struct inode *inode, uint64_t start, uint64_t end, char *bytes);

/* edit.c */

enum edit_kind { EDIT_WRITE, EDIT_PUNCH, EDIT_RESERVE };

/* The gate is held exclusively. All or nothing, for at most a segment's worth of bytes. */
int edit_range(struct inode *inode, enum edit_kind kind, uint64_t start, uint64_t end,
	       const char *bytes);

/* write.c */

/* Runs @step under the exclusive lock, again if that is lost or if room can be made. */
int inode_modify(struct inode *inode, unsigned flags, int (*step)(struct inode *inode, void *arg),
		 void *arg);
/* Its data has changed. */
void inode_mark_modified(struct inode *inode);
/* In a step of inode_modify() that changes data. The kernel may not know of a peer's bits. */
void inode_drop_set_id(struct inode *inode);

/* publish.c */

void inode_mark_dirty(struct inode *inode);
/* The gate is held exclusively for these four. */
void publish_if_large(struct inode *inode);
void publish_await_flight(struct inode *inode);
int publish_all(struct inode *inode);
/* No flight is under way. Drops all that is unpublished; with a @reason, that is a loss. */
void publish_discard(struct inode *inode, const char *reason);
/* The flight has ended. */
void publish_end_flight(struct inode *inode, int error);
/* No gate is held for these. */
int publish_inode(struct inode *inode);
int publish_throttle(struct inode *inode);
void publisher_run(void *arg);

/* flight.c */

/* Publishes all that is dirty, on a fiber of its own. None is flying. */
void flight_launch(struct inode *inode, bool lazy);

/* remap.c */

/* How the extents of one segment change when some of its flying windows land. */
struct remap {
	struct segment *segment;
	unsigned end_slot; /* those before this */
	struct piece *pieces;
	size_t piece_count;
	struct etcd_txn *txn; /* only for the operations in its "then" */
	int64_t blocks;	      /* gained */
	struct remap *next;
};

struct remap *remap_new(struct arena *arena, struct segment *segment, unsigned end_slot);
/* Its operations have been committed, at @revision. */
void remap_apply(const struct remap *remap, int64_t revision);

/* trim.c */

/* The gate is held exclusively for all of these. */
int trim_to_size(struct inode *inode, uint64_t size);
int trim_punch(struct inode *inode, uint64_t start, uint64_t end);
/* Completes a truncation, this node's or a dead one's. */
int trim_finish(struct inode *inode);
/* Deletes the inode with all that it has, its lock included. */
int trim_away(struct inode *inode);

/* reaper.c */

/* The inode has no name. It goes soon, unless it is open somewhere. */
void reaper_add(struct fs *fs, uint64_t inode);
/* Waits while too many are queued. */
int reaper_throttle(struct fs *fs);
int reaper_drain(struct fs *fs);
/* With the orphans that peers have yet to reap. */
int reaper_drain_all(struct fs *fs);
void reaper_run(void *arg);
void sweeper_run(void *arg);
void reaper_fini(struct reaper *reaper);

/* file.c */

/* Counts as open at once. */
struct fs_file *file_new(struct inode *inode, int flags);
/* The rest of opening. */
int file_open(struct fs_file *file, int flags);
/* Keeps the file open for a moment, so that it cannot be reaped. */
int file_hold(struct inode *inode);

/* naming.c */

/* One name that an operation is about, and what is known or guessed of it. */
struct slot {
	struct inode *folder;
	const char *name;
	struct fs_entry entry;
	struct inode *inode; /* NULL if the name is free */
	struct fs_links links;
	int64_t links_revision;
	bool folder_gone, has_children;
};

/* The slot starts with a guess. Call slot_fini() even after a failure. */
int slot_init(struct slot *slot, struct fs *fs, uint64_t folder, const char *name);
void slot_fini(struct slot *slot);
/* Before attempt number @attempt, if that is not the first. */
int slot_read(struct slot *slot, unsigned attempt);
/* The part of that which is about the slot's inode. */
int slot_read_links(struct slot *slot);
/* A change of names. A first attempt, which has read nothing, fails if a folder has moved. */
struct change *naming_change(struct fs *fs, unsigned attempt);
/* Compares the name, and makes it lead to @entry, or with an .inode of 0 to nothing. */
void slot_replace(const struct slot *slot, struct change *change, struct fs_entry entry);
void slot_stamp(const struct slot *slot, struct change *change, struct timespec now);
/* Compares the link count of the slot's inode, and changes it by @step. */
void slot_count(const struct slot *slot, struct change *change, int step, struct timespec now);
/* After the commit, for each of the above. */
void slot_replaced(const struct slot *slot, const struct change *change, struct fs_entry entry,
		   struct timespec now);
void slot_counted(const struct slot *slot, const struct change *change, int step,
		  struct timespec now);

/* access.c */

/* @as_others is of S_IROTH and S_IWOTH. */
bool caller_may(const struct fs_attr *attr, uint32_t as_others);
/* The attributes are current. If the kernel lacks them and they forbid it: -ESTALE, then -EACCES.
 */
int access_check(const struct inode *inode, uint32_t as_others);
/* For a name that is to be removed or replaced. It may wait. */
int access_check_sticky(const struct slot *slot);

#endif
