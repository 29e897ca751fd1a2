// SPDX-License-Identifier: Apache-2.0
/* A peer's changes of size, mode and owner, which the kernel must be made to take in. */
#include "fs/engine/internal.h"

#define REFRESH_MS 5000

void upsets_note(struct inode *inode, const struct fs_attr *attr)
{
	const struct fs_attr *old = &inode->attr;

	inode->owner_changed |= attr->uid != old->uid;
	inode->outgrown |= attr->size > old->size;
	inode->upsets.count += attr->size < old->size;
	if (attr->mode != old->mode || attr->uid != old->uid || attr->gid != old->gid)
		inode->upsets.access = ++inode->upsets.count;
}

bool upsets_are_untold(const struct inode *inode)
{
	return inode->upsets.known < inode->upsets.count;
}

static void refresh_run(void *arg)
{
	struct inode *inode = arg;
	const unsigned count = inode->upsets.count;

	if (!inode_run_job(inode, FS_JOB_REFRESH_ATTRS))
		inode->upsets.known = count;
	inode->upsets.being_told = false;
	fiber_wake(&inode->changed);
	inode_put(inode);
}

/* The caller may hold a lock of the kernel's, so it does not wait for good. */
static void upsets_tell(struct inode *inode)
{
	const struct store *store = &inode->fs->store;
	const uint64_t until_ms = fibers_now_ms(store->fibers) + REFRESH_MS;
	const unsigned count = inode->upsets.count;
	bool has_tried = false;

	while (inode->upsets.known < count && !store->failed &&
	       fibers_now_ms(store->fibers) < until_ms) {
		if (!inode->upsets.being_told) {
			if (has_tried)
				return;
			has_tried = inode->upsets.being_told = true;
			inode_spawn(inode, refresh_run);
		}
		fiber_wait(&inode->changed, until_ms);
	}
}

void fs_enforce_attrs(struct fs *fs, uint64_t number, struct fs_stat *found)
{
	struct inode *inode = inode_get(fs, number);
	const uint64_t size = S_ISREG(found->stat.st_mode) ? found->stat.st_size : 0;
	const bool raises = inode->outgrown && size;
	const bool refreshes = upsets_are_untold(inode);

	if (raises) {
		job_run(fs, &(struct fs_job){
				    .kind = FS_JOB_RAISE_SIZE, .inode = number, .size = size });
		inode->outgrown = inode->attr.size > size;
	}
	upsets_tell(inode);
	/* The lock may have gone meanwhile. */
	if (raises || refreshes)
		found->attr_ms = 0;
	inode_put(inode);
}
