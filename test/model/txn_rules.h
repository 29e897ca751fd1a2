/* SPDX-License-Identifier: Apache-2.0 */
/* What etcd 3.4 refuses in a transaction before it looks at any key. */
#ifndef ETLM_TEST_MODEL_TXN_RULES_H
#define ETLM_TEST_MODEL_TXN_RULES_H

#include "etcd/txn.h"

/* Returns why etcd would refuse @txn, or NULL. */
const char *txn_rules_refusal(const struct etcd_txn *txn);

#endif
