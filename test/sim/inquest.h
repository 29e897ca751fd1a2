/* SPDX-License-Identifier: Apache-2.0 */
/* The invariants of membership: who may be doomed, by whom, and that the doomed write nothing. */
#ifndef ETLM_TEST_SIM_INQUEST_H
#define ETLM_TEST_SIM_INQUEST_H

#include "sim/world.h"

struct inquest *inquest_new(void);
void inquest_free(struct inquest *inquest);

/* Call it after every step, so that it sees each revision. */
void inquest_check(struct world *world);

#endif
