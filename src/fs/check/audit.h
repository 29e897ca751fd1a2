/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The checks of a whole volume's keys, and their repairs, for the scrubber, fsck and the simulator.
 * The keys may come from many revisions: each finding comes with comparisons that hold only if it
 * is true, and those guard its repair as well.
 */
#ifndef ETLM_FS_CHECK_AUDIT_H
#define ETLM_FS_CHECK_AUDIT_H

#include "fs/format/keys.h"

/* Who may make a repair. Each includes those before it. */
enum licence {
	LICENCE_NONE,
	LICENCE_MOUNTED,   /* it is safe while nodes work */
	LICENCE_UNMOUNTED, /* it loses nothing that a file still has */
	LICENCE_LOSSY,
	LICENCE_NEVER,
};

struct finding {
	bool is_leftover; /* of a node's death, and no damage */
	uint64_t inode;	  /* or 0 */
	const char *text;
	enum licence needs;
	bool repaired;
};

struct fs_audit_host {
	enum licence licence;
	struct timespec now;
	/* The finding lives until it returns. */
	void (*found)(struct fs_audit_host *host, const struct finding *finding);

	/* The rest may be NULL, if the keys are from one revision and there is no licence. */

	struct etcd_txn *(*begin)(struct fs_audit_host *host);
	/*
	 * Ends a transaction about an inode, and about the @runs that it
	 * frees or takes. With @write it commits it, else it only makes its comparisons. Returns
	 * the revision if they hold, 0 if they do not, or a negative errno.
	 */
	int64_t (*finish)(struct fs_audit_host *host, struct etcd_txn *txn, bool write,
			  uint64_t inode, const struct fs_run *runs, size_t run_count);
	/* 0 or a negative errno. */
	int (*get)(struct fs_audit_host *host, struct arena *arena, const char *key,
		   struct etcd_result *result);
	/* Called every few milliseconds of work. */
	int (*rest)(struct fs_audit_host *host);
};

struct fs_audit_totals {
	uint64_t inodes, extents, used_blocks;
	bool names_counted; /* false if they changed, or were too many to compare */
};

/* No key will be from a read before revision @began. The strings outlive the result. */
struct fs_audit *fs_audit_new(const char *volume, const struct fs_super *super, int64_t began);
void fs_audit_free(struct fs_audit *audit);

/* Give it all keys under schema_cluster_prefix(), in order. */
void fs_audit_take(struct fs_audit *audit, const struct etcd_kv *kv);
/* Once. Some repairs show what the next audit has to repair. 0, or the host's error. */
int fs_audit_judge(struct fs_audit *audit, struct fs_audit_host *host);

struct fs_audit_totals fs_audit_totals(const struct fs_audit *audit);
/* After fs_audit_judge(). Names are escaped as in keys. Without a way to the root: "#INODE/...". */
const char *fs_audit_path(const struct fs_audit *audit, struct arena *arena, uint64_t inode);

#endif
