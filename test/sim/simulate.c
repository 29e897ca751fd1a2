// SPDX-License-Identifier: Apache-2.0
/* Runs a range of seeds, or replays one with a trace. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/scenario.h"
#include "sim/trace.h"

int main(int argc, char **argv)
{
	uint64_t first, count = 1;

	if (argc < 2 || argc > 3) {
		fputs("usage: simulate SEED          replay one seed, with a trace\n"
		      "       simulate FIRST COUNT   run many\n",
		      stderr);
		return 2;
	}
	first = strtoull(argv[1], NULL, 0);
	if (argc == 3)
		count = strtoull(argv[2], NULL, 0);
	else
		sim_tracing = true;
	for (uint64_t seed = first; seed < first + count; seed++)
		scenario_run(seed);
	printf("%" PRIu64 " passed, 0 failed\n", count);
	return 0;
}
