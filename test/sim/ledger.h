/* SPDX-License-Identifier: Apache-2.0 */
/* The invariants that take a view of all kernels and of etcd at once. */
#ifndef ETLM_TEST_SIM_LEDGER_H
#define ETLM_TEST_SIM_LEDGER_H

#include "sim/world.h"

struct ledger *ledger_new(const char *volume_name);
void ledger_free(struct ledger *ledger);

/* Call it after every step, so that it sees each revision. */
void ledger_check(struct world *world, unsigned index);

#endif
