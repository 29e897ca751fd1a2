// SPDX-License-Identifier: Apache-2.0
/* The simulator of etlmfs, as a program. */
#include "fs_sim/scenario.h"
#include "sim/seeds.h"

int main(int argc, char **argv)
{
	return seeds_main(argc, argv, fs_scenario_run);
}
