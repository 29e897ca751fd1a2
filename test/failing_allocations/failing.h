/* SPDX-License-Identifier: GPL-2.0 */
/* Comes before each of the module's sources, and makes its calls that allocate fail on order. */
#ifndef LOCK_ETCD_FAILING_H
#define LOCK_ETCD_FAILING_H

#define pr_fmt(fmt) KBUILD_MODNAME ": " fmt

#include <linux/slab.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <net/genetlink.h>

/* With __GFP_NOFAIL it tries again until it succeeds, as the kernel does. */
bool allocation_fails(gfp_t flags);

#undef kzalloc
#undef kvzalloc
#define kzalloc(size, flags) (allocation_fails(flags) ? NULL : kcalloc(1, size, flags))
#define kvzalloc(size, flags) (allocation_fails(flags) ? NULL : kvcalloc(1, size, flags))

#define genlmsg_new(size, flags) (allocation_fails(flags) ? NULL : genlmsg_new(size, flags))
#define xa_alloc_cyclic(...) (allocation_fails(0) ? -ENOMEM : xa_alloc_cyclic(__VA_ARGS__))
#define alloc_workqueue(...) (allocation_fails(0) ? NULL : alloc_workqueue(__VA_ARGS__))
#define genl_register_family(family) (allocation_fails(0) ? -ENOMEM : genl_register_family(family))

/* Lets a test hold up an unload at its last moment with a family. */
#define genl_unregister_family(family)                                                             \
	(allocation_fails(__GFP_NOFAIL), genl_unregister_family(family))

#endif
