/* SPDX-License-Identifier: Apache-2.0 */
/* The groups of tests that every transport must pass. */
#ifndef ETLM_TEST_TRANSPORT_CONFORMANCE_H
#define ETLM_TEST_TRANSPORT_CONFORMANCE_H

#include <check.h>

void add_txn_cases(TCase *tcase);
void add_limit_cases(TCase *tcase);
void add_lease_cases(TCase *tcase);
void add_watch_cases(TCase *tcase);
void add_upkeep_cases(TCase *tcase);

#endif
