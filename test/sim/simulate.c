// SPDX-License-Identifier: Apache-2.0
/* The simulator of the lock manager, as a program. */
#include "sim/scenario.h"
#include "sim/seeds.h"

int main(int argc, char **argv)
{
	return seeds_main(argc, argv, scenario_run);
}
