/* SPDX-License-Identifier: Apache-2.0 */
/* A shard's batch as a transaction, and its reply as findings. Both use the batch's arena. */
#ifndef ETLM_ETCD_BATCH_TXN_H
#define ETLM_ETCD_BATCH_TXN_H

#include "etcd/txn.h"
#include "lock/batch.h"

/* Nothing happens behind a barrier, or unless the members are still those of @epoch_revision. */
struct etcd_txn *batch_encode(struct lock_batch *batch, const char *space,
			      const struct node_name *self, int64_t epoch_revision);

/* @result is that of batch_encode()'s transaction, which succeeded. */
void batch_decode(struct lock_batch *batch, const char *space, const struct etcd_result *result);

#endif
