/* SPDX-License-Identifier: Apache-2.0 */
/*
 * What a mount keeps in memory. Only fibers touch it, and the callbacks that wake them, so nothing
 * changes under a fiber except where it waits.
 */
#ifndef ETLM_FS_ENGINE_STATE_H
#define ETLM_FS_ENGINE_STATE_H

#include <uthash.h>

#include "base/member_list.h"
#include "fs/engine/fs.h"
#include "fs/engine/gate.h"
#include "fs/store/convoy.h"

#define GUESSES 16384

/* What one extent has of one window: the blocks under one checksum. */
struct piece {
	uint64_t block, sum, generation;
	uint16_t offset; /* in blocks, from the start of the segment */
	uint8_t count;
	bool zeros;
	bool first; /* of its extent */
};

/* Which of a window's blocks have data, and which are allocated but unwritten. */
struct shape {
	uint16_t data, zeros;
};

/* Unpublished contents, which replace all pieces of a window. Its blocks are promised, or taken. */
struct window {
	struct shape shape;
	char *bytes; /* valid only in the blocks that have data; may be NULL if none has */
	struct piece pieces[FS_WINDOW_BLOCKS]; /* while it flies */
	unsigned piece_count;
};

struct segment {
	struct inode *inode;
	uint64_t index;
	struct piece *pieces; /* as published, in order */
	size_t piece_count;
	/* A dirty window hides a flying one, which is being published and hides the pieces. */
	struct window *dirty[FS_SEGMENT_WINDOWS], *flying[FS_SEGMENT_WINDOWS];
	unsigned pins; /* its windows, and operations */
	UT_hash_handle hh;
	TAILQ_ENTRY(segment) unpinned, with_dirty;
};

struct inode {
	struct fs *fs;
	uint64_t number;
	UT_hash_handle hh;
	unsigned refs; /* of fibers and open files; the lock, lookups and dirt keep it too */
	/* Held exclusively to change the lock, the attributes or the data. */
	struct gate gate;
	struct fiber_queue changed; /* a flight or a drop has ended */

	/* Current only under a trusted lock. They are of etcd's attr key at .attr_revision. */
	struct fs_attr published;
	int64_t attr_revision; /* 0 if unknown */
	struct segment *segments;
	char *target;
	bool gone;   /* it is being reaped, or has been */
	bool absent; /* it has been */

	/* These change without the lock. Each revision is its key's, or 0 for none. */
	struct fs_links links;
	struct timespec stamp;
	int64_t links_revision, stamp_revision;
	int64_t seen_revision;	  /* at which they were read */
	int64_t named_revision;	  /* at which a peer last changed a name of it */
	int64_t moved_revision;	  /* at which anybody last removed or replaced a name in it */
	int64_t changed_revision; /* of a range: when an inode in it last changed without a recall
				   */
	uint64_t seen_ms;

	/* Its key may exist if .mode is set, and does unless .lock_lost or the lease is. */
	struct fs_lock lock;
	bool lock_lost, releasing;
	struct change *release; /* while that is submitted */
	bool covered;		/* by the lock of its range, in place of one of its own */
	bool unshared;	      /* under this exclusive lock, no peer was found to have a reference */
	bool referenced;      /* this node's key in FS_OPENS may exist */
	bool written;	      /* under this lock, or under the last if there is none */
	unsigned read_singly; /* of a range: inodes, since it was last read whole */
	uint64_t granted_ms, used_ms;
	uint64_t recall_until_ms; /* for which a release waits for mapped pages; or 0 */
	TAILQ_ENTRY(inode) cached, fresh;

	struct fs_attr attr; /* with what is unpublished */
	bool dirty, flying, publishing, awaited;
	int flight_error; /* its windows still fly, until the lock is next checked */
	uint64_t dirty_bytes, dirty_ms;
	TAILQ_HEAD(, segment) dirty_segments;
	TAILQ_ENTRY(inode) unpublished, due;
	/* Any close() may be one whose result nobody reads, so it does not count for fsync(). */
	unsigned losses;
	struct losses_told {
		unsigned by_fsync, by_close;
	} told;

	/* What the kernel may have. */
	uint64_t lookups;
	unsigned opens, writers;
	uint64_t folder; /* with .name, where it was last found */
	char *name;
	bool owner_changed; /* by a peer, since the kernel first saw it */
	bool lost_set_id;   /* in the step of inode_modify() that is under way */
	uint64_t attrs_until_ms, attrs_given_ms, entry_until_ms;
	bool paged, reread; /* since the last drop of pages began */
	bool outdated;	    /* its pages are, and go when it is next opened */
	bool outgrown;	    /* a peer has made it longer than the kernel may know */
	/* The times that it has shrunk, or who may use it has changed, behind the kernel's back. */
	struct {
		unsigned count;
		unsigned access, known; /* the last of the second kind, and that the kernel has */
		bool being_told;
	} upsets;
	unsigned page_drops, name_drops, write_backs;
	bool unnamed_here;
	uint64_t stale_until_ms; /* a path may have led here by a name that is no more */
	uint64_t rewalked_ms;	 /* when a second walk found it, if its name is uncached since */
	/* A lookup has just read the attributes for this process, which will ask for them next. */
	uint32_t peek_pid;
	uint64_t peek_until_ms;
};

struct fs_file {
	struct inode *inode;
	bool writes;
	struct losses_told told;
	struct fs_file *prev, *next;
};

/* The session that all of this node's lock keys are on. */
struct lease {
	int64_t id; /* 0 while there is none */
	uint64_t trusted_until_ms;
	bool wanted;
	struct fiber_queue changed;
};

struct news {
	struct feed feed;
	int64_t revision;     /* all news up to this has been taken in */
	int64_t all_revision; /* at which any lock may have become free */
	struct wait *waits;   /* of all nodes */
	struct fiber_queue arrived;
	struct convoy readers;
};

struct reaper {
	struct orphan *queue;
	size_t queued;
	unsigned running, hurriers;
	struct fiber_queue changed;
};

struct drops {
	struct drop *waiting;
	size_t count; /* with those that have started */
	bool has_fiber;
	struct fiber_queue changed;
};

struct guess {
	uint64_t hash;
	struct fs_entry entry;
};

struct fs {
	struct fs_host *host;
	struct fs_super super;
	struct store store;
	struct convoy peekers; /* who read a few rows of one inode */
	struct space *space;
	struct lease lease;
	struct news news;
	struct reaper reaper;
	struct drops drops;
	struct fs_status status;

	struct inode *inodes;
	struct fs_file *files;
	bool has_closed_files;
	struct fs_listing *listings;
	struct gate numbering;
	uint64_t next_number, end_number;

	/* Inodes with a lock, and those that keep it briefly; by last use. */
	TAILQ_HEAD(, inode) cached, fresh;
	uint64_t holder_serial;
	unsigned releases, range_count;
	struct lock_request *requests;
	struct fiber_queue evictor;

	TAILQ_HEAD(, segment) unpinned;
	size_t unpinned_count;

	/* Inodes that are dirty or flying, and the dirty that no fiber is about to publish. */
	TAILQ_HEAD(, inode) unpublished, due;
	unsigned publishers, publish_hurriers;
	struct fiber_queue publisher, landed;
	uint64_t flushes_started, flushes_ended, flush_failed;
	struct fiber_queue flushed;

	struct guess guesses[GUESSES];
	struct retry *retries;
	size_t retry_count;
	int64_t doubt_revision; /* news up to this was missed */
};

#endif
