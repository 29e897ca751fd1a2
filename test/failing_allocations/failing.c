// SPDX-License-Identifier: GPL-2.0
/* Picks the allocations that fail. Its parameters are in /sys/module/lock_etcd/parameters. */
#include <linux/delay.h>
#include <linux/module.h>

static DEFINE_SPINLOCK(failing_lock);

static unsigned int fail_at;
module_param(fail_at, uint, 0644);
MODULE_PARM_DESC(fail_at, "The allocation that fails next, counted from 1; 0 for none");
static unsigned int fail_every;
module_param(fail_every, uint, 0644);
MODULE_PARM_DESC(fail_every, "What fail_at becomes after a failure");
static unsigned int failures;
module_param(failures, uint, 0444);

static int leak_set(const char *text, const struct kernel_param *parameter)
{
	return kvzalloc(1, GFP_KERNEL) ? 0 : -ENOMEM;
}

module_param_call(leak, leak_set, NULL, NULL, 0);
MODULE_PARM_DESC(leak, "Leaks a byte, to show that the tests would notice");

static bool attempt_fails(void)
{
	bool fails;

	spin_lock(&failing_lock);
	fails = fail_at && !--fail_at;
	if (fails) {
		fail_at = fail_every;
		failures++;
	}
	spin_unlock(&failing_lock);
	return fails;
}

bool allocation_fails(gfp_t flags)
{
	if (!(flags & __GFP_NOFAIL))
		return attempt_fails();
	while (attempt_fails())
		msleep(1);
	return false;
}
