/* SPDX-License-Identifier: Apache-2.0 */
/*
 * Scripts for the simulator. A step is "WHO WHAT", then all callbacks that it must cause:
 *
 *   A PR | A try PR | A ask PR (a try with callback) | A unlock
 *   A cancel | A insist (cancels, and stays in that call)
 *   A write X | A reads X (0 for zeros; checks only)
 *   A mount | A unmount | A cut | A heal | A pause | A resume | A crash | A boot
 *   A kill | A start (its daemon) | A fence (by the operator) | wait MILLISECONDS
 *
 * "A+ PR" means the name after the script's own. Callbacks read "A[PR bast:EX] B[EAGAIN]".
 * With SIM_TRACE set in the environment, a script prints all that happens.
 * After each step the cluster settles, but no time passes: nothing may depend on a timer.
 */
#ifndef ETLM_TEST_SIM_SCRIPT_H
#define ETLM_TEST_SIM_SCRIPT_H

#include "sim/world.h"

struct script_step {
	const char *action;
	const char *callbacks; /* NULL for none */
};

/* Three machines that have volume 0 mounted, in slots 1 to 3. */
struct world *script_world(uint64_t seed);
/* Each of them also holds its journal, as after a real mount. */
struct world *script_world_with_journals(uint64_t seed);
/* As "etlm fence confirm A" does, for its first boot. */
void script_confirm_stop_of_a(struct world *world);

/* @steps ends with a NULL action. */
void script_run(struct world *world, struct etlm_name name, const struct script_step *steps);

#define SCRIPT(world, name, ...)                                                                   \
	script_run(world, name, (struct script_step[]){ __VA_ARGS__, { 0 } })

#endif
