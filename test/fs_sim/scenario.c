// SPDX-License-Identifier: Apache-2.0
#include "fs_sim/scenario.h"

#include "sim/trace.h"

#define SMALL_DISK_BLOCKS (8 * FS_SEGMENT_BLOCKS)
#define DISK_BLOCKS (32 * FS_SEGMENT_BLOCKS)

uint64_t fs_scenario_run(uint64_t seed)
{
	const enum fs_scenario kind = seed % FS_SCENARIOS;
	struct rig_plan plan = { .nodes = 3, .blocks = DISK_BLOCKS };
	struct rig *rig;
	uint64_t digest;

	sim_seed(seed);
	if (kind >= SCENARIO_CROWD) {
		plan.nodes = 2 + sim_below(RIG_NODES - 1);
		plan.blocks = SMALL_DISK_BLOCKS;
		plan.lease_s = 3 + sim_below(8);
	}
	rig = rig_new(&plan);
	for (unsigned i = 0; i < plan.nodes; i++)
		for (enum lane lane = 0; lane < LANES; lane++)
			rig->nodes[i].slowness[lane] = sim_one_in(4) ? sim_below(6) : 0;
	if (kind >= SCENARIO_CROWD)
		storm_run(rig, kind == SCENARIO_STORM);
	else
		model_run(rig, kind == SCENARIO_LOSSY_MODEL);
	expect_clean_end(rig);

	digest = (uint64_t)memory_etcd_revision(rig->etcd) << 32 | sim_below(1U << 31);
	rig_free(rig);
	return digest;
}
