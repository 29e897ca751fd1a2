/* SPDX-License-Identifier: Apache-2.0 */
/* A simulator's command line: it runs a range of seeds, or replays one with a trace. */
#ifndef ETLM_TEST_SIM_SEEDS_H
#define ETLM_TEST_SIM_SEEDS_H

#include <stdint.h>

int seeds_main(int argc, char **argv, uint64_t (*run)(uint64_t seed));

#endif
