/* SPDX-License-Identifier: Apache-2.0 */
/* Runs a transaction on the store, as etcd 3.4 does. */
#ifndef ETLM_TEST_MODEL_TXN_APPLY_H
#define ETLM_TEST_MODEL_TXN_APPLY_H

#include "etcd/transport.h"
#include "model/keyspace.h"

/* The reply's memory comes from @arena. */
struct etcd_reply txn_apply(struct keyspace *keyspace, const struct etcd_txn *txn,
			    struct arena *arena);

#endif
