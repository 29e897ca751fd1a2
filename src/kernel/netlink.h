/* SPDX-License-Identifier: Apache-2.0 */
/* The link to lock_etcd.ko, over generic netlink. */
#ifndef ETLM_KERNEL_NETLINK_H
#define ETLM_KERNEL_NETLINK_H

#include <uv.h>

#include "kernel/link.h"

/* Attaches as the module's one daemon. If that fails, logs why and returns NULL. */
struct kernel_link *netlink_open(uv_loop_t *loop);

#endif
