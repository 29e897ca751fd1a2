/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Small reads that would wait for etcd at the same time share a call. Each call costs etcd a copy
 * of its latest writes, which is far more than a few keys do.
 */
#ifndef ETLM_FS_STORE_CONVOY_H
#define ETLM_FS_STORE_CONVOY_H

#include "fs/store/store.h"

/* The owner sets the first group. */
struct convoy {
	struct store *store;
	/* As store_read(). It may add to @txn, if the results of the GETs stay in their places. */
	int (*read)(void *arg, struct etcd_txn *txn, struct etcd_reply *reply);
	void *arg;

	struct rider *waiting;
	unsigned under_way;
	struct fiber_queue changed;
};

/* As store_read(), for a few keys and no comparison. It never joins a call that has been sent. */
int convoy_read(struct convoy *convoy, const struct etcd_txn *txn, struct etcd_reply *reply);

#endif
