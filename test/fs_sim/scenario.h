/* SPDX-License-Identifier: Apache-2.0 */
/* One random life of a volume. A broken invariant aborts the process and names the seed. */
#ifndef ETLM_TEST_FS_SIM_SCENARIO_H
#define ETLM_TEST_FS_SIM_SCENARIO_H

#include "fs_sim/rig.h"

/* A seed's remainder tells its kind. */
enum fs_scenario {
	SCENARIO_MODEL,	      /* one call at a time, against the reference */
	SCENARIO_LOSSY_MODEL, /* with lost replies and watches */
	SCENARIO_CROWD,	      /* many calls at once */
	SCENARIO_STORM,	      /* with faults */
	FS_SCENARIOS,
};

/* Returns a digest of the run, which is the same whenever the seed is. */
uint64_t fs_scenario_run(uint64_t seed);

void model_run(struct rig *rig, bool lossy);
void storm_run(struct rig *rig, bool faults);

#define DUEL_ROUNDS 6

extern const unsigned duel_count;

/* Calls that conflict, on a volume of their own. @round says whose commit is late, and which. */
void duel_run(unsigned index, unsigned round);

/* The whole-volume check finds nothing. */
void expect_sound_volume(struct rig *rig);
/* Deletes everything and unmounts. All blocks and keys must come back. */
void expect_clean_end(struct rig *rig);

#endif
