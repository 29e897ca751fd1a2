// SPDX-License-Identifier: GPL-2.0
/* The functions of dlm.ko that GFS2 calls, defined against the kernel's own declarations. */
#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/fs.h>
#include <linux/module.h>
#include <linux/version.h>
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 3, 0)
#include <linux/filelock.h>
#endif
#include <linux/dlm.h>
#include <linux/dlm_plock.h>

#include "link.h"
#include "posix.h"

/* GFS2 names a lock by its type and number, in hexadecimal, right-aligned in these columns. */
#define TYPE_COLUMNS 8
#define NUMBER_COLUMNS 16

#define KNOWN_FLAGS                                                                                \
	(DLM_LKF_NOQUEUE | DLM_LKF_CONVERT | DLM_LKF_VALBLK | DLM_LKF_QUECVT | DLM_LKF_NOQUEUEBAST)

struct workqueue_struct *etlm_workqueue;

/* A handle is an id, not a pointer: after a withdraw GFS2 goes on using its old one. */
static struct space *space_of(dlm_lockspace_t *handle)
{
	return space_find((unsigned long)handle);
}

int dlm_new_lockspace(const char *name, const char *cluster, uint32_t flags, int lvblen,
		      const struct dlm_lockspace_ops *ops, void *ops_arg, int *ops_result,
		      dlm_lockspace_t **lockspace)
{
	u32 id;
	int error;

	if (lvblen != ETLM_LVB_BYTES || !ops || !ops_result || !cluster) {
		pr_err("cannot create lockspace %s: only GFS2 is supported\n", name);
		return -EOPNOTSUPP;
	}
	if (strlen(name) >= ETLM_SPACE_NAME_BYTES || strlen(cluster) >= ETLM_SPACE_NAME_BYTES)
		return -ENAMETOOLONG;

	*ops_result = 0;
	error = space_join(cluster, name, ops, ops_arg, &id);
	if (!error)
		*lockspace = (dlm_lockspace_t *)(unsigned long)id;
	return error;
}
EXPORT_SYMBOL_GPL(dlm_new_lockspace);

int dlm_release_lockspace(dlm_lockspace_t *lockspace, int force)
{
	struct space *space = space_of(lockspace);

	if (!space)
		return -EINVAL;
	space_leave(space);
	space_put(space);
	return 0;
}
EXPORT_SYMBOL_GPL(dlm_release_lockspace);

static bool parse_columns(const char *text, unsigned int columns, u64 *value)
{
	*value = 0;
	for (unsigned int column = 0; column < columns; column++) {
		int digit = text[column] == ' ' && !*value ? 0 : hex_to_bin(text[column]);

		if (digit < 0)
			return false;
		*value = *value << 4 | digit;
	}
	return true;
}

static bool parse_name(const char *text, unsigned int size, struct etlm_name *name)
{
	return size == TYPE_COLUMNS + NUMBER_COLUMNS &&
	       parse_columns(text, TYPE_COLUMNS, &name->type) &&
	       parse_columns(text + TYPE_COLUMNS, NUMBER_COLUMNS, &name->number);
}

int dlm_lock(dlm_lockspace_t *lockspace, int mode, struct dlm_lksb *lksb, uint32_t flags,
	     const void *name, unsigned int namelen, uint32_t parent_lkid,
	     void (*lockast)(void *astarg), void *astarg, void (*bast)(void *astarg, int mode))
{
	struct table_caller caller = { .lksb = lksb, .ast = lockast, .bast = bast, .arg = astarg };
	struct etlm_name parsed = { 0 };
	struct space *space;
	int error;

	if (!lksb || !lockast || flags & ~KNOWN_FLAGS ||
	    (!(flags & DLM_LKF_CONVERT) && !parse_name(name, namelen, &parsed)))
		return -EINVAL;
	space = space_of(lockspace);
	if (!space)
		return -EINVAL;

	mutex_lock(&space->mutex);
	error = table_lock(&space->table, parsed, mode, flags, &caller);
	space_unlock(space);
	space_put(space);
	return error;
}
EXPORT_SYMBOL_GPL(dlm_lock);

int dlm_unlock(dlm_lockspace_t *lockspace, uint32_t lkid, uint32_t flags, struct dlm_lksb *lksb,
	       void *astarg)
{
	struct space *space = space_of(lockspace);
	int error = 0;

	if (!space)
		return -ENODEV;
	if (flags & DLM_LKF_CANCEL) {
		space_cancel(space, lkid, astarg);
	} else {
		mutex_lock(&space->mutex);
		error = table_unlock(&space->table, lkid, flags, lksb, astarg);
		space_unlock(space);
	}
	space_put(space);
	return error;
}
EXPORT_SYMBOL_GPL(dlm_unlock);

int dlm_posix_lock(dlm_lockspace_t *lockspace, u64 number, struct file *file, int cmd,
		   struct file_lock *fl)
{
	struct space *space = space_of(lockspace);
	int status;

	if (!space)
		return -EINVAL;
	status = posix_set(space, number, file, cmd, fl);
	space_put(space);
	return status;
}
EXPORT_SYMBOL_GPL(dlm_posix_lock);

int dlm_posix_unlock(dlm_lockspace_t *lockspace, u64 number, struct file *file,
		     struct file_lock *fl)
{
	struct space *space = space_of(lockspace);
	int error = posix_unlock(space, number, file, fl);

	if (space)
		space_put(space);
	return error;
}
EXPORT_SYMBOL_GPL(dlm_posix_unlock);

int dlm_posix_get(dlm_lockspace_t *lockspace, u64 number, struct file *file, struct file_lock *fl)
{
	struct space *space = space_of(lockspace);
	int error;

	if (!space)
		return -EINVAL;
	error = posix_test(space, number, file, fl);
	space_put(space);
	return error;
}
EXPORT_SYMBOL_GPL(dlm_posix_get);

#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 6, 0)
int dlm_posix_cancel(dlm_lockspace_t *lockspace, u64 number, struct file *file,
		     struct file_lock *fl)
{
	struct space *space = space_of(lockspace);
	int error;

	if (!space)
		return -EINVAL;
	error = posix_cancel(space, number, file, fl);
	space_put(space);
	return error;
}
EXPORT_SYMBOL_GPL(dlm_posix_cancel);
#endif

static int __init lock_etcd_init(void)
{
	int error;

	etlm_workqueue = alloc_workqueue(KBUILD_MODNAME, WQ_MEM_RECLAIM | WQ_HIGHPRI, 0);
	if (!etlm_workqueue)
		return -ENOMEM;
	posix_init();
	error = link_init();
	if (error)
		destroy_workqueue(etlm_workqueue);
	return error;
}

static void __exit lock_etcd_exit(void)
{
	posix_exit();
	link_exit();
	destroy_workqueue(etlm_workqueue);
}

module_init(lock_etcd_init);
module_exit(lock_etcd_exit);

MODULE_DESCRIPTION("DLM's interface for GFS2, on etcd");
MODULE_LICENSE("GPL");
