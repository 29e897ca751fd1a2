// SPDX-License-Identifier: GPL-2.0
/*
 * Stands in for dlm.ko and grants every request before it returns, to show the most that any lock
 * manager behind this interface could reach. For the benchmark only: it excludes nobody, so a
 * second node that mounts destroys the volume.
 */
#include <linux/fs.h>
#include <linux/module.h>
#include <linux/slab.h>
#include <linux/version.h>
#include <linux/xarray.h>
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
#include <linux/filelock.h>
#endif
#include <linux/dlm.h>
#include <linux/dlm_plock.h>

/* An unlock names only the lock's id. A lockspace is an xarray of these, by id. */
struct grant {
	struct dlm_lksb *lksb;
	void (*ast)(void *arg);
};

int dlm_new_lockspace(const char *name, const char *cluster, uint32_t flags, int lvblen,
		      const struct dlm_lockspace_ops *ops, void *ops_arg, int *ops_result,
		      dlm_lockspace_t **lockspace)
{
	struct dlm_slot only_member = { .nodeid = 1, .slot = 1 };
	struct xarray *grants = kmalloc(sizeof(*grants), GFP_KERNEL);

	if (!grants)
		return -ENOMEM;
	xa_init_flags(grants, XA_FLAGS_ALLOC1);
	*lockspace = grants;
	*ops_result = 0;
	ops->recover_done(ops_arg, &only_member, 1, only_member.slot, 1);
	return 0;
}
EXPORT_SYMBOL_GPL(dlm_new_lockspace);

int dlm_release_lockspace(dlm_lockspace_t *lockspace, int force)
{
	struct grant *grant;
	unsigned long id;

	xa_for_each(lockspace, id, grant)
		kfree(grant);
	xa_destroy(lockspace);
	kfree(lockspace);
	return 0;
}
EXPORT_SYMBOL_GPL(dlm_release_lockspace);

/* With one node, the caller's own copy of a value block is always the latest. */
static void answer(const struct grant *grant, int status, void *arg)
{
	grant->lksb->sb_status = status;
	grant->lksb->sb_flags = 0;
	grant->ast(arg);
}

int dlm_lock(dlm_lockspace_t *lockspace, int mode, struct dlm_lksb *lksb, uint32_t flags,
	     const void *name, unsigned int namelen, uint32_t parent_lkid,
	     void (*lockast)(void *astarg), void *astarg, void (*bast)(void *astarg, int mode))
{
	struct grant grant = { .lksb = lksb, .ast = lockast };

	/* GFS2 goes on calling after it has released the lockspace, and expects these errors. */
	if (!lockspace)
		return -EINVAL;
	if (!(flags & DLM_LKF_CONVERT)) {
		gfp_t gfp = GFP_NOFS | __GFP_NOFAIL;
		struct grant *kept = kmemdup(&grant, sizeof(grant), gfp);
		int error = xa_alloc(lockspace, &lksb->sb_lkid, kept, xa_limit_32b, gfp);

		if (error) {
			kfree(kept);
			return error;
		}
	}
	answer(&grant, 0, astarg);
	return 0;
}
EXPORT_SYMBOL_GPL(dlm_lock);

int dlm_unlock(dlm_lockspace_t *lockspace, uint32_t lkid, uint32_t flags, struct dlm_lksb *lksb,
	       void *astarg)
{
	struct grant *grant;

	if (!lockspace)
		return -ENODEV;
	/* Nothing ever waits, so a cancel always comes too late. */
	if (flags & DLM_LKF_CANCEL)
		return -EBUSY;
	grant = xa_erase(lockspace, lkid);
	if (!grant)
		return -ENOENT;
	answer(grant, -DLM_EUNLOCK, astarg);
	kfree(grant);
	return 0;
}
EXPORT_SYMBOL_GPL(dlm_unlock);

int dlm_posix_lock(dlm_lockspace_t *lockspace, u64 number, struct file *file, int cmd,
		   struct file_lock *fl)
{
	return locks_lock_file_wait(file, fl);
}
EXPORT_SYMBOL_GPL(dlm_posix_lock);

int dlm_posix_unlock(dlm_lockspace_t *lockspace, u64 number, struct file *file,
		     struct file_lock *fl)
{
	return locks_lock_file_wait(file, fl);
}
EXPORT_SYMBOL_GPL(dlm_posix_unlock);

int dlm_posix_get(dlm_lockspace_t *lockspace, u64 number, struct file *file, struct file_lock *fl)
{
	posix_test_lock(file, fl);
	return 0;
}
EXPORT_SYMBOL_GPL(dlm_posix_get);

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 6, 0)
/* Only lockd cancels, and only requests that were answered later. */
int dlm_posix_cancel(dlm_lockspace_t *lockspace, u64 number, struct file *file,
		     struct file_lock *fl)
{
	return -ENOENT;
}
EXPORT_SYMBOL_GPL(dlm_posix_cancel);
#endif

MODULE_DESCRIPTION("DLM's interface for GFS2, granting everything; for benchmarks only");
MODULE_LICENSE("GPL");
