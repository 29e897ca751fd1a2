/* SPDX-License-Identifier: GPL-2.0 */
/* The module's end of the netlink link to etlmd. */
#ifndef LOCK_ETCD_LINK_H
#define LOCK_ETCD_LINK_H

#include <linux/types.h>

int link_init(void);
void link_exit(void);

bool link_attached(void);
bool link_await_daemon(unsigned long timeout_jiffies);

/* Some table has records to send. Never sleeps. */
void link_wake(void);

#endif
