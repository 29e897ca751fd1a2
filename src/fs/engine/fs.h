/* SPDX-License-Identifier: Apache-2.0 */
/*
 * One node's mount of an etlmfs volume, but for the I/O itself. The FUSE adapter and the simulator
 * both drive this. It belongs to the transport's thread.
 *
 * The operations run on fibers and may wait. They return 0 or a negative errno, and leave checks of
 * permission to the kernel. -ESTALE means that the inode is gone or the path to it has changed:
 * the kernel then looks the whole path up again, once.
 */
#ifndef ETLM_FS_ENGINE_FS_H
#define ETLM_FS_ENGINE_FS_H

#include <sys/stat.h>

#include "fs/engine/job.h"
#include "fs/space/space.h"

#define FS_MAX_IO_BYTES (1 << 20)

struct fs_host {
	/* Never ends the job inside this call. */
	void (*start)(struct fs_host *host, struct fs_job *job);
	struct timespec (*wall_clock)(struct fs_host *host);
	/*
	 * Read afresh at each call, on the clock of fs_poll(), which must go on while the machine
	 * sleeps. A lock is trusted by this.
	 */
	uint64_t (*now_ms)(struct fs_host *host);
};

/* The session has registered, and outlives the result. */
struct fs *fs_new(struct session *session, const struct fs_super *super, struct fs_host *host);
/*
 * Does whatever is due. Call it after fs_spawn(), fs_job_end() and the transport's callbacks, and
 * otherwise at the time that it returns; and always just before the session's committer is polled.
 */
uint64_t fs_poll(struct fs *fs, uint64_t now_ms);
/* From now on every operation gives -EIO and no write to the device starts. */
void fs_fail(struct fs *fs);
/* By fs_fail(), or because the node has lost its standing. */
bool fs_has_failed(const struct fs *fs);
/* After a failure, and once all jobs have ended, fs_poll() makes this true. */
bool fs_is_idle(const struct fs *fs);
/* It is idle, and the transport is closed. Files and listings that are still open go with it. */
void fs_free(struct fs *fs);

struct fs_caller {
	uint32_t pid, uid, gid;
};

/* Runs @run on a fiber, from which it may call the operations. */
void fs_spawn(struct fs *fs, const struct fs_caller *caller, void (*run)(void *arg), void *arg);

/* Publishes all that has been written. -EIO if some of it is lost on the way. */
int fs_sync(struct fs *fs);
/*
 * No other operation is under way, or follows. Publishes all, gives up locks and arenas, ends the
 * session, and then fails the file system. -EIO if anything written has been lost.
 */
int fs_close(struct fs *fs);

/* Reply before the fiber next waits: only until then do the times hold. */
struct fs_stat {
	struct stat stat;
	uint32_t attr_ms, entry_ms; /* for how long the kernel may cache each */
};

/* Each of these that finds or makes a name counts as one lookup, until fs_forget(). */
int fs_lookup(struct fs *fs, uint64_t folder, const char *name, struct fs_stat *found);
/* @mode has the type: anything but a symbolic link. */
int fs_make(struct fs *fs, uint64_t folder, const char *name, uint32_t mode, uint64_t rdev,
	    struct fs_stat *made);
int fs_symlink(struct fs *fs, uint64_t folder, const char *name, const char *target,
	       struct fs_stat *made);
int fs_link(struct fs *fs, uint64_t number, uint64_t folder, const char *name,
	    struct fs_stat *linked);
/* On a fiber or off. */
void fs_forget(struct fs *fs, uint64_t number, uint64_t lookups);

int fs_unlink(struct fs *fs, uint64_t folder, const char *name);
int fs_rmdir(struct fs *fs, uint64_t folder, const char *name);
/* @flags is 0, RENAME_NOREPLACE or RENAME_EXCHANGE. */
int fs_rename(struct fs *fs, uint64_t folder, const char *name, uint64_t new_folder,
	      const char *new_name, unsigned flags);

int fs_getattr(struct fs *fs, uint64_t number, struct fs_stat *found);
/*
 * Between fs_getattr() and its reply, unless a job asked. The kernel throws away a reply that a
 * drop has overlapped, and would then seek, read and check permissions as before a peer's change.
 */
void fs_enforce_attrs(struct fs *fs, uint64_t number, struct fs_stat *found);

enum {
	FS_SET_MODE = 1 << 0,
	FS_SET_UID = 1 << 1,
	FS_SET_GID = 1 << 2,
	FS_SET_SIZE = 1 << 3,
	FS_SET_ATIME = 1 << 4, /* a time's tv_nsec may be UTIME_NOW */
	FS_SET_MTIME = 1 << 5,
	FS_SET_BY_PATH = 1 << 6, /* so the kernel would walk it again after -ESTALE */
};

int fs_setattr(struct fs *fs, uint64_t number, unsigned which, const struct stat *values,
	       struct fs_stat *result);
/* The caller frees @target. */
int fs_readlink(struct fs *fs, uint64_t number, char **target);

/* The caller frees @bytes->block, which may be NULL. */
struct fs_bytes {
	void *block;
	const char *bytes;
	size_t size;
};

int fs_getxattr(struct fs *fs, uint64_t number, const char *name, struct fs_bytes *value);
/* Each name ends in a NUL. */
int fs_listxattr(struct fs *fs, uint64_t number, struct fs_bytes *names);
/* @flags is 0, XATTR_CREATE or XATTR_REPLACE. */
int fs_setxattr(struct fs *fs, uint64_t number, const char *name, const void *value, size_t size,
		int flags);
int fs_removexattr(struct fs *fs, uint64_t number, const char *name);

struct fs_file;

/* Heeds the access mode and O_TRUNC. The kernel may keep the pages that it has. */
int fs_open(struct fs *fs, uint64_t number, int flags, struct fs_file **file);
/*
 * fs_make() and fs_open() in one commit. If the name exists: -EEXIST with O_EXCL; otherwise it
 * opens that file, or gives -ESTALE for the kernel to open it with its own checks.
 */
int fs_create(struct fs *fs, uint64_t folder, const char *name, uint32_t mode, int flags,
	      struct fs_stat *made, struct fs_file **file);
/* Short only at the end of the file. */
int fs_read(struct fs_file *file, uint64_t offset, size_t size, struct fs_bytes *data);

#define FS_APPEND UINT64_MAX

/* All or nothing. With an @offset of FS_APPEND, at the end as all nodes see it. */
int fs_write(struct fs_file *file, uint64_t offset, const void *bytes, size_t size);
/* The same for pages that were stored to through a mapping. */
int fs_write_back(struct fs_file *file, uint64_t offset, const void *bytes, size_t size);
/* Starts to drop the kernel's pages, as a recall does. */
void fs_drop_pages(struct fs *fs, uint64_t number);
/* Waits for the drops that have been started. The caller has no page locked. */
void fs_await_pages(struct fs *fs, uint64_t number);
/* @mode is 0, FALLOC_FL_KEEP_SIZE, or that with FALLOC_FL_PUNCH_HOLE. */
int fs_fallocate(struct fs_file *file, int mode, uint64_t offset, uint64_t size);
/* Makes an inode's data and attributes durable. @file is NULL for a folder. */
int fs_fsync(struct fs *fs, uint64_t number, struct fs_file *file);
/* For close(). It and fs_fsync() each report once, with -EIO, that writes have been lost. */
int fs_flush(struct fs_file *file);
/* On a fiber or off. No other call on @file is under way. */
void fs_release(struct fs_file *file);

struct fs_listing;

/*
 * False if there is no room for it, which ends the call. With @known, all of @found is set and it
 * counts as a lookup; without, only the inode's number and type. @next is the offset after it.
 */
typedef bool fs_entry_fn(void *arg, const char *name, const struct fs_stat *found, bool known,
			 uint64_t next);

int fs_opendir(struct fs *fs, uint64_t number, struct fs_listing **listing);
/* No entry at all means the end. Offset 0, once more, starts afresh. */
int fs_readdir(struct fs_listing *listing, uint64_t offset, bool with_attrs, fs_entry_fn *take,
	       void *arg);
/* On a fiber or off. */
void fs_closedir(struct fs_listing *listing);

int fs_statfs(struct fs *fs, struct space_usage *usage);

struct fs_status {
	bool has_session;
	uint64_t inodes, locks, waiting; /* in memory, cached, and waited for */
	uint64_t dirty_bytes;

	/* The rest count from the mount. */
	uint64_t commits, reads; /* of etcd */
	uint64_t lock_requests;	 /* changes that asked for a lock, those of creations aside */
	uint64_t recalls, session_losses, lost_files, checksum_errors;
	uint64_t read_bytes, written_bytes; /* of the device */
};

struct fs_status fs_status(const struct fs *fs);

enum fs_contest { FS_AWAITED, FS_RELEASING, FS_PUBLISHING /* in order to release */ };
typedef void fs_contest_fn(void *arg, const struct fs_lock *lock, enum fs_contest contest);

/* The inode locks that this node waits for, and those that it is giving up. */
void fs_visit_contested(const struct fs *fs, fs_contest_fn *visit, void *arg);

#endif
