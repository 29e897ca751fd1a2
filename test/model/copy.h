/* SPDX-License-Identifier: Apache-2.0 */
/* Deep copies of etcd's plain data, which stand in for the trip over the wire. */
#ifndef ETLM_TEST_MODEL_COPY_H
#define ETLM_TEST_MODEL_COPY_H

#include "etcd/txn.h"

struct etcd_span copy_span(struct arena *arena, struct etcd_span span);
struct etcd_txn *copy_txn(struct arena *arena, const struct etcd_txn *txn);

#endif
