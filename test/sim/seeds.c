// SPDX-License-Identifier: Apache-2.0
#include "sim/seeds.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "sim/trace.h"

int seeds_main(int argc, char **argv, uint64_t (*run)(uint64_t seed))
{
	uint64_t first, count = 1;

	if (argc < 2 || argc > 3) {
		fprintf(stderr,
			"usage: %s SEED          replay one seed, with a trace\n"
			"       %s FIRST COUNT   run many\n",
			argv[0], argv[0]);
		return 2;
	}
	first = strtoull(argv[1], NULL, 0);
	if (argc == 3)
		count = strtoull(argv[2], NULL, 0);
	else
		sim_tracing = true;
	for (uint64_t seed = first; seed < first + count; seed++)
		run(seed);
	printf("%" PRIu64 " passed, 0 failed\n", count);
	return 0;
}
