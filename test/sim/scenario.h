/* SPDX-License-Identifier: Apache-2.0 */
/* One random life of a cluster. A broken invariant aborts the process and names the seed. */
#ifndef ETLM_TEST_SIM_SCENARIO_H
#define ETLM_TEST_SIM_SCENARIO_H

#include <stdint.h>

/* From this seed on, most of what the nodes do is to lock bytes of files. */
#define FIRST_FILE_SEED 1000000000
/* From this one on, there are always faults, and an operator fences nodes and stops daemons. */
#define FIRST_ORDER_SEED 2000000000

/* Returns a digest of the run, which is the same whenever the seed is. */
uint64_t scenario_run(uint64_t seed);

#endif
