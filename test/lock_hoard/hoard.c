// SPDX-License-Identifier: GPL-2.0
/*
 * While it is loaded, it holds the two locks that GFS2 takes for the first stat of a file, for many
 * files. It allocates nothing, so all the memory that they take is the lock manager's.
 */
#include <linux/completion.h>
#include <linux/dlm.h>
#include <linux/module.h>

#define NAME_BYTES 24
#define LVB_BYTES 32
#define TYPE_INODE 2
#define TYPE_IOPEN 5

static char *cluster;
module_param(cluster, charp, 0);
static unsigned long files;
module_param(files, ulong, 0);
static unsigned long spacing = 1;
module_param(spacing, ulong, 0);
MODULE_PARM_DESC(spacing, "Blocks from one inode to the next");

static dlm_lockspace_t *lockspace;
static DECLARE_COMPLETION(answered);
/* One serves all locks, since none is ever converted, unlocked or wanted by a peer. */
static char lvb[LVB_BYTES];
static struct dlm_lksb lksb = { .sb_lvbptr = lvb };

static void hoard_answered(void *arg)
{
	complete(&answered);
}

static void hoard_blocks(void *arg, int mode)
{
}

static int hoard_lock(unsigned int type, unsigned long block, u32 flags)
{
	char name[NAME_BYTES + 1];
	int error;

	snprintf(name, sizeof(name), "%8x%16lx", type, block);
	error = dlm_lock(lockspace, DLM_LOCK_PR, &lksb, flags, name, NAME_BYTES, 0, hoard_answered,
			 NULL, hoard_blocks);
	if (error)
		return error;
	wait_for_completion(&answered);
	return lksb.sb_status;
}

static void hoard_recover_prep(void *arg)
{
}

static void hoard_recover_slot(void *arg, struct dlm_slot *slot)
{
}

static void hoard_recover_done(void *arg, struct dlm_slot *slots, int count, int ours,
			       u32 generation)
{
}

static const struct dlm_lockspace_ops hoard_ops = {
	.recover_prep = hoard_recover_prep,
	.recover_slot = hoard_recover_slot,
	.recover_done = hoard_recover_done,
};

static void hoard_release(void)
{
	dlm_release_lockspace(lockspace, 2);
}

static int __init hoard_init(void)
{
	int ops_result;
	int error = dlm_new_lockspace("hoard", cluster, DLM_LSFL_NEWEXCL, LVB_BYTES, &hoard_ops,
				      NULL, &ops_result, &lockspace);

	if (error)
		return error;
	for (unsigned long file = 0; file < files && !error; file++)
		error = hoard_lock(TYPE_IOPEN, file * spacing, 0)
				?: hoard_lock(TYPE_INODE, file * spacing, DLM_LKF_VALBLK);
	if (error)
		hoard_release();
	return error;
}

module_init(hoard_init);
module_exit(hoard_release);

MODULE_DESCRIPTION("Holds many locks, to measure a lock manager's memory");
MODULE_LICENSE("GPL");
