/* SPDX-License-Identifier: Apache-2.0 */
/* The simulator's dice, and its account of what happened. */
#ifndef ETLM_TEST_SIM_TRACE_H
#define ETLM_TEST_SIM_TRACE_H

#include <stdbool.h>
#include <stdint.h>

/* Starts the dice afresh. A failure names this seed. */
void sim_seed(uint64_t seed);
unsigned sim_below(unsigned bound);

static inline bool sim_one_in(unsigned count)
{
	return sim_below(count) == 0;
}

extern bool sim_tracing;

#define TRACE(...) (sim_tracing ? sim_trace(__VA_ARGS__) : (void)0)
void sim_trace(const char *format, ...) __attribute__((format(printf, 1, 2)));

#define REQUIRE(condition, ...) ((condition) ? (void)0 : sim_fail(__VA_ARGS__))
_Noreturn void sim_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

#endif
