/* SPDX-License-Identifier: Apache-2.0 */
/* Where a reader is in a span of any length, and how much of it to ask for next. */
#ifndef ETLM_ETCD_PAGING_H
#define ETLM_ETCD_PAGING_H

#include "etcd/txn.h"

struct paging {
	struct etcd_span rest; /* .key is NULL once all is read */
	int64_t limit;
};

struct paging paging_start(struct etcd_span span);
/* Adds the read of the next page. If that is not taken, the next try asks for little. */
void paging_ask(struct paging *paging, struct etcd_branch *branch);
/* @arena gets one key, and outlives the paging. */
void paging_take(struct paging *paging, struct arena *arena, const struct etcd_result *page);

#endif
