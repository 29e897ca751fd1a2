/* SPDX-License-Identifier: Apache-2.0 */
/* A system call as data, so that the simulated kernel and the reference can both answer it. */
#ifndef ETLM_TEST_FS_SIM_CALL_H
#define ETLM_TEST_FS_SIM_CALL_H

#include <sys/stat.h>

#include "fs/engine/fs.h"

#define SIM_FDS 16

enum call_kind {
	/* On .path. No symbolic link is followed. */
	SYS_MAKE,    /* .mode, .rdev */
	SYS_SYMLINK, /* to .other */
	SYS_LINK,    /* .other is the new name */
	SYS_UNLINK,
	SYS_RMDIR,
	SYS_RENAME, /* to .other, with .flags */
	SYS_OPEN,   /* .flags, .mode; as .fd, which is free */
	SYS_LIST,
	SYS_READLINK,

	/* On .path, or if that is NULL on .fd. */
	SYS_STAT,
	SYS_SETATTR,  /* .flags say which of .values */
	SYS_GETXATTR, /* named .other */
	SYS_LISTXATTR,
	SYS_SETXATTR, /* to .bytes, with .flags */
	SYS_REMOVEXATTR,
	SYS_FSYNC,

	/* On .fd. */
	SYS_READ,
	SYS_WRITE,
	SYS_STORE,     /* whole pages, through a mapping; it returns once they are written back */
	SYS_FALLOCATE, /* with .flags */
	SYS_CLOSE,

	SYS_SYNC,
	SYS_STATFS,
	SYS_SCRUB, /* -EUCLEAN if it finds damage */
	SYS_UNMOUNT,
	SYS_KINDS,
};

struct call_entry {
	char name[FS_MAX_NAME_BYTES + 1];
	uint64_t inode;
	uint32_t type;
};

struct call {
	enum call_kind kind;
	struct fs_caller caller;
	const char *path, *other; /* from the root, which is "" */
	int fd, flags;
	uint32_t mode;
	uint64_t rdev, offset;
	const void *bytes;
	size_t size;
	struct stat values;

	/* The answer. */
	int error;
	bool refused;	  /* the error is the kernel's own, from what it had cached */
	struct stat stat; /* also of what has been made or opened */
	struct space_usage usage;
	char *data; /* a listing is call_entries, in order */
	size_t data_size;

	/* The rest is the kernel's. */
	struct vfs *vfs;
	bool done;
	struct fiber_queue waiter;
};

extern const char *const call_names[SYS_KINDS];

/* Adds to .data, and returns where. With NULL @bytes it adds zeros. */
void *call_add_data(struct call *call, const void *bytes, size_t size);
void call_sort_entries(struct call *call);
void call_trace(const struct call *call, char node);
void call_fini(struct call *call);

#endif
