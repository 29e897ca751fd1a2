// SPDX-License-Identifier: Apache-2.0
/*
 * Drops from the kernel's caches that nobody waits for. One fiber serves them all, since a doubt
 * can bring more at once than a process may have stacks.
 */
#include "fs/engine/internal.h"

/* For a request to reach us from a walk that used a name just before it was dropped. */
#define WALK_MS 200

struct drop {
	struct fs_job job;
	struct inode *inode;
	struct drop *prev, *next;
	char name[];
};

static void drop_end(struct fs_job *job)
{
	struct drop *drop = (struct drop *)job;
	struct inode *inode = drop->inode;
	struct drops *drops = &inode->fs->drops;

	if (job->kind == FS_JOB_DROP_PAGES) {
		inode->page_drops--;
		fiber_wake(&inode->changed);
	} else if (job->kind == FS_JOB_DROP_NAME) {
		inode->name_drops--;
		inode->stale_until_ms = fs_now_ms(inode->fs) + WALK_MS;
	}
	if (!--drops->count)
		fiber_wake(&drops->changed);
	inode_put(inode);
	free(drop);
}

/* It outlives the last job, so that the file system is not idle before. */
static void drops_run(void *arg)
{
	struct fs *fs = arg;
	struct drops *drops = &fs->drops;

	while (drops->count) {
		struct drop *drop = drops->waiting;

		if (drop) {
			DL_DELETE(drops->waiting, drop);
			job_start(fs, &drop->job);
		} else {
			fiber_wait(&drops->changed, FIBER_FOREVER);
		}
	}
	drops->has_fiber = false;
}

static void drop_add(struct inode *inode, enum fs_job_kind kind, uint64_t number, const char *name)
{
	const size_t name_bytes = strlen(name) + 1;
	struct drop *drop = must_calloc(1, sizeof(*drop) + name_bytes);
	struct fs *fs = inode->fs;

	memcpy(drop->name, name, name_bytes);
	drop->job = (struct fs_job){
		.kind = kind, .inode = number, .name = drop->name, .on_end = drop_end
	};
	drop->inode = inode_get(fs, inode->number);
	DL_APPEND(fs->drops.waiting, drop);
	fs->drops.count++;
	if (!fs->drops.has_fiber)
		fibers_spawn(fs->store.fibers, drops_run, fs);
	fs->drops.has_fiber = true;
	fiber_wake(&fs->drops.changed);
}

void drops_add_attrs(struct inode *inode)
{
	drop_add(inode, FS_JOB_DROP_ATTRS, inode->number, "");
}

void drops_add_pages(struct inode *inode)
{
	inode->page_drops++;
	drop_add(inode, FS_JOB_DROP_PAGES, inode->number, "");
}

void drops_add_name(struct inode *inode, const struct fs_move *move)
{
	inode->name_drops++;
	drop_add(inode, FS_JOB_DROP_NAME, move->folder, move->name);
}
