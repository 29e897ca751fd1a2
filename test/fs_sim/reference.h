/* SPDX-License-Identifier: Apache-2.0 */
/* A file system in memory that every node shares: what POSIX says that each call gives. */
#ifndef ETLM_TEST_FS_SIM_REFERENCE_H
#define ETLM_TEST_FS_SIM_REFERENCE_H

#include "fs_sim/pages.h"
#include "fs_sim/rig.h"

/* A time that is known to lie between two others, until it is seen. */
struct moment {
	struct timespec from, to;
};

/* A name in a folder, or an xattr. */
struct ref_item {
	char *name;
	struct ref_inode *inode;
	char *value;
	size_t size;
};

struct ref_items {
	struct ref_item *list;
	size_t count;
};

struct ref_inode {
	struct stat stat; /* but for the times */
	struct moment atime, mtime, ctime;
	uint64_t names_changed_ms; /* in it */
	bool relinked;		   /* since the caller last cleared this */
	struct ref_inode *parent;  /* of a folder */
	struct ref_items names, xattrs;
	struct pages pages;
	char *target;
	struct ref_inode *next;
};

struct ref_file {
	struct ref_inode *inode;
	int flags;
};

struct reference {
	struct ref_inode *root, *inodes;
	struct ref_file files[RIG_NODES][SIM_FDS];
	/* For the caller to set: when the call ran. */
	struct moment now;
	uint64_t now_ms;
	struct ref_inode *subject; /* of the latest call, if it has one */
};

void reference_init(struct reference *reference, struct moment made);
void reference_fini(struct reference *reference);

/* NULL for none. */
struct ref_item *ref_items_find(const struct ref_items *items, const char *name);

/* Sets .error and .data. A new inode has no number until the caller gives it one. */
void reference_run(struct reference *reference, unsigned node, struct call *call);

#endif
