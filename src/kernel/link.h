/* SPDX-License-Identifier: Apache-2.0 */
/* The way to the kernel's lock tables. It belongs to the loop's thread. */
#ifndef ETLM_KERNEL_LINK_H
#define ETLM_KERNEL_LINK_H

#include <stddef.h>

#define MODULE_FOLDER "/sys/module/lock_etcd"

struct kernel_link {
	/* Set by the user before the loop runs. The records are valid. */
	void (*received)(void *arg, const void *bytes, size_t size);
	/* The two ends may disagree now. Only a new link, with its full report, mends that. */
	void (*broken)(void *arg);
	void *arg;

	/* One message of records. */
	void (*send)(struct kernel_link *link, const void *bytes, size_t size);
	/* Frees the link once the loop has run. */
	void (*close)(struct kernel_link *link);
};

#endif
