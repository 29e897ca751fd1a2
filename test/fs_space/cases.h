/* SPDX-License-Identifier: Apache-2.0 */
/* What the tests of arenas, the scrubber and the audit share. They run on the simulator's rig. */
#ifndef ETLM_TEST_FS_SPACE_CASES_H
#define ETLM_TEST_FS_SPACE_CASES_H

#include "fs/check/audit.h"
#include "fs_sim/script.h"

void add_block_map_cases(Suite *suite);
void add_arena_cases(Suite *suite);
void add_tour_cases(Suite *suite);
void add_repair_cases(Suite *suite);

struct space *space_of(const struct rig_node *node);
/* @key follows the volume's prefix. NULL stands for no such key. */
const char *peek(const char *key);
void poke(const char *key, const char *value);

struct scrubbing {
	struct rig_node *node;
	struct space_scrub outcome;
	bool done;
};

void scrub_start(struct scrubbing *scrubbing, struct rig_node *node);
struct space_scrub scrub_await(struct scrubbing *scrubbing);

struct verdict {
	const char *text; /* a line for each finding of damage */
	unsigned damage, repairs;
};

/* One audit through the back door, while nothing else moves. */
struct verdict audit_volume(enum licence licence);

#endif
