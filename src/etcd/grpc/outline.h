/* SPDX-License-Identifier: Apache-2.0 */
/*
 * The kinds of a transaction's operations, kept to check its reply by. Callers index the results
 * without counting them, so one that is missing must not get through.
 */
#ifndef ETLM_ETCD_GRPC_OUTLINE_H
#define ETLM_ETCD_GRPC_OUTLINE_H

#include <etcd.pb-c.h>

#include "etcd/txn.h"

size_t outline_size(const struct etcd_txn *txn);
/* Returns the end of what it has written. */
char *outline_write(char *outline, const struct etcd_txn *txn);
bool outline_fits(const char *outline, const Pb__TxnReply *reply);

#endif
